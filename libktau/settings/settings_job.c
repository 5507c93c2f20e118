// SPDX-License-Identifier: MIT
/* A name for the job that a launcher started, on which its ranks agree without talking. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/sys.h"
#include "settings.h"

#define COMMAND_MAX	1024

/* Open MPI 4's job ids are short and do recur, so part of the job's random key is added. */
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

/* The arguments of whoever made the socket PMI_FD: that is the launcher nearest to this process. */
static bool pmi_server_command(char command[COMMAND_MAX])
{
	const char *fd = ktau_getenv("PMI_FD");
	struct ucred peer = {};
	socklen_t size = sizeof(peer);
	char path[32];

	if (!fd)
		return false;
	ktau_sys(getsockopt, atoi(fd), SOL_SOCKET, SO_PEERCRED, &peer, &size);
	snprintf(path, sizeof(path), "/proc/%d/cmdline", peer.pid);
	memset(command, 0, COMMAND_MAX);
	return ktau_read_file(path, command, COMMAND_MAX - 1) >= 0;
}

/* MPICH's launcher sets no job id, but all of its proxies are given the same control address. */
static bool hydra_job(char *name)
{
	static const char option[] = "--control-port";
	char command[COMMAND_MAX];
	const char *found;

	if (!pmi_server_command(command))
		return false;
	found = memmem(command, sizeof(command) - 1, option, sizeof(option));
	if (!found)
		return false;
	snprintf(name, NAME_MAX + 1, "mpi-%.200s", found + sizeof(option));
	return true;
}

static bool intel_job(char *name)
{
	const char *job = ktau_getenv("I_MPI_HYDRA_UUID");

	if (job)
		snprintf(name, NAME_MAX + 1, "mpi-%.200s", job);
	return job;
}

/*
 * An id is unique only within its instance, so those of the enclosing ones come first. Each starts
 * with U+0192 or with "f", as the locale allows. A batch script has none.
 */
static bool flux_job(char *name)
{
	const char *job = ktau_getenv("FLUX_JOB_ID"), *path = ktau_getenv("FLUX_JOB_ID_PATH");
	char *end = name + NAME_MAX;

	if (!job || !ktau_getenv("FLUX_TASK_RANK"))
		return false;
	name = stpcpy(name, "flux-");
	for (job = path ? path + (*path == '/') : job; *job && name < end; job++) {
		if (!strncmp(job, "\xc6\x92", 2)) {
			*name++ = 'f';
			job++;
		} else {
			*name++ = *job == '/' ? '.' : *job;
		}
	}
	*name = '\0';
	return true;
}

/* Flux is often started by another launcher, whose variables all of its jobs then inherit. */
static bool flux_shell_job(char *name)
{
	char command[COMMAND_MAX];

	return pmi_server_command(command) && strstr(command, "flux-shell") && flux_job(name);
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

/* Slurm's plug-in for Cray MPICH sets the same variables, with JOB.STEP as the id. */
static bool pals_job(char *name)
{
	const char *job = ktau_getenv("PALS_APID");

	if (!job || (strchr(job, '.') && ktau_getenv("SLURM_STEP_ID")))
		return false;
	snprintf(name, NAME_MAX + 1, "pals-%.200s", job);
	return true;
}

/*
 * The first that applies counts. An mpirun may start its helpers through any of those after it,
 * so that the ranks of one job inherit the variables of different steps.
 */
static const struct launcher {
	bool (*name_job)(char *name);
	const char *rank;
} launchers[] = {
	{ flux_shell_job, "FLUX_TASK_RANK" },
	{ hydra_job, "PMI_RANK" },
	{ intel_job, "PMI_RANK" },
	{ pmix_job, "PMIX_RANK" },
	{ flux_job, "FLUX_TASK_RANK" },
	{ pals_job, "PALS_RANKID" },
	{ slurm_job, "SLURM_PROCID" },
	{}
};

static const struct launcher *find_launcher(char *name)
{
	const struct launcher *launcher = launchers;

	while (launcher->name_job && !launcher->name_job(name))
		launcher++;
	return launcher->name_job ? launcher : NULL;
}

bool ktau_job_name(char name[NAME_MAX + 1])
{
	if (!find_launcher(name))
		return false;

	for (char *c = name; *c; c++) {
		if (*c == '/' || *c == ':' || *c <= ' ' || *c > '~')
			*c = '-';
	}
	return true;
}

const char *ktau_job_rank(void)
{
	char name[NAME_MAX + 1];
	const struct launcher *launcher = find_launcher(name);

	return launcher ? ktau_getenv(launcher->rank) : ktau_getenv("PMI_RANK");
}
