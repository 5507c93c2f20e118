// SPDX-License-Identifier: MIT
/* A name for the job that a launcher started, on which its ranks agree without talking. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "settings.h"
#include "sys.h"

/* Open MPI's job ids are short and do recur, so part of the job's random key is added. */
static bool pmix_job(char *name)
{
	const char *job = ktau_getenv("PMIX_NAMESPACE");
	const char *key = ktau_getenv("OMPI_MCA_orte_precondition_transports");
	uint32_t hash = 0;

	if (!job)
		return false;
	for (; key && *key; key++)
		hash = hash * 31 + *key;
	snprintf(name, NAME_MAX + 1, hash ? "mpi-%.200s-%08x" : "mpi-%.200s", job, hash);
	return true;
}

/* The arguments of whoever made the socket @fd. Returns their length, or a negative errno value. */
static long peer_command(int fd, char *command, size_t room)
{
	struct ucred peer = {};
	socklen_t size = sizeof(peer);
	char path[32];

	ktau_sys(getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	snprintf(path, sizeof(path), "/proc/%d/cmdline", peer.pid);
	return ktau_read_file(path, command, room);
}

/* MPICH's launcher sets no id. But each of its proxies is told the same address to report to. */
static bool hydra_job(char *name)
{
	static const char option[] = "--control-port";
	const char *fd = ktau_getenv("PMI_FD"), *found;
	char command[1024] = {};

	if (!fd || peer_command(atoi(fd), command, sizeof(command) - 1) < 0)
		return false;
	found = memmem(command, sizeof(command) - 1, option, sizeof(option));
	if (!found)
		return false;
	snprintf(name, NAME_MAX + 1, "mpi-%.200s", found + sizeof(option));
	return true;
}

/* The commands of a batch script or an interactive shell are runs of their own. */
static bool slurm_job(char *name)
{
	const char *job = ktau_getenv("SLURM_JOB_ID"), *step = ktau_getenv("SLURM_STEP_ID");

	if (!job || !step || ktau_getenv("SLURM_PTY_PORT"))
		return false;
	snprintf(name, NAME_MAX + 1, "slurm-%.100s.%.100s", job, step);
	return true;
}

/* Slurm comes last: under mpirun, the ranks of one job can be in different steps. */
bool ktau_job_name(char name[NAME_MAX + 1])
{
	if (!pmix_job(name) && !hydra_job(name) && !slurm_job(name))
		return false;

	for (char *c = name; *c; c++) {
		if (*c == '/' || *c == ':' || *c <= ' ' || *c > '~')
			*c = '-';
	}
	return true;
}
