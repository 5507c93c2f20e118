// SPDX-License-Identifier: MIT
/*
 * Two stores: the launcher's name service, and the run's directory, because srun's PMIx has no such
 * service.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "kvs.h"

/*
 * A PMI server that has no such service may never reply, as MPICH's mpiexec.gforker does not.
 * Those of Hydra, which sets MPI_LOCALRANKID, and of Slurm, which sets PMI_JOBID, have one.
 */
static bool service_replies(void)
{
	return !(getenv("PMI_FD") || getenv("PMI_PORT")) || getenv("MPI_LOCALRANKID") ||
	       getenv("PMI_JOBID");
}

static bool raised;

void kvs_note_error(MPI_Comm *comm, int *code, ...)
{
	raised = true;
}

/* MPICH 5 returns MPI_SUCCESS from a call whose error a handler has seen. */
static bool succeeded(int result)
{
	bool success = result == MPI_SUCCESS && !raised;

	raised = false;
	return success;
}

static bool service_put(const char *name, const char *text)
{
	return service_replies() && succeeded(pmpi.Publish_name(name, MPI_INFO_NULL, text));
}

static bool service_get(const char *name, char text[KVS_VALUE_MAX])
{
	return service_replies() && succeeded(pmpi.Lookup_name(name, MPI_INFO_NULL, text));
}

static void service_remove(const char *name, const char *text)
{
	succeeded(pmpi.Unpublish_name(name, MPI_INFO_NULL, text));
}

/* NFS believes that a name is still absent until its directory is opened again. */
static int open_directory(void)
{
	return open(ktau_run_directory() ?: "", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* A symbolic link appears together with its text. */
static bool directory_put(const char *name, const char *text)
{
	int dir = open_directory();
	bool published = !symlinkat(text, dir, name);

	close(dir);
	return published;
}

static bool directory_get(const char *name, char text[KVS_VALUE_MAX])
{
	int dir = open_directory();
	ssize_t length = readlinkat(dir, name, text, KVS_VALUE_MAX - 1);

	close(dir);
	if (length > 0)
		text[length] = '\0';
	return length > 0;
}

static void directory_remove(const char *name, const char *text)
{
	int dir = open_directory();

	unlinkat(dir, name, 0);
	close(dir);
}

const struct kvs kvs_kinds[NR_KVS] = {
	{ service_put, service_get, service_remove },
	{ directory_put, directory_get, directory_remove },
};
