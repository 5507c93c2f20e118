// SPDX-License-Identifier: MIT
/* Finds the program's MPI, and the back end that was built for it. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dispatch.h"

static const struct flavour {
	const char *name;
	const char *soname;
} flavours[] = {
	{ "openmpi", "libmpi.so.40" },
	{ "mpich", "libmpich.so.12" },
	{ "mpich", "libmpi.so.12" },
	{}
};

static pthread_once_t chosen = PTHREAD_ONCE_INIT;
static void *library;		/* the program's MPI, if it is a known one */

struct mpi_hooks mpi_hooks = { .leave_waited = ktau_leave };
__thread bool mpi_inside FAST_TLS;

static void load_back_end(const struct flavour *flavour)
{
	typeof(ktau_mpi_attach) *attach;
	char path[PATH_MAX];
	const char *slash;
	void *back_end;
	Dl_info self;

	dladdr(&chosen, &self);
	slash = strrchr(self.dli_fname, '/');
	snprintf(path, sizeof(path), "%.*sktau/mpi-%s.so",
		 slash ? (int)(slash + 1 - self.dli_fname) : 0, self.dli_fname, flavour->name);
	back_end = dlopen(path, RTLD_NOW);
	attach = back_end ? dlsym(back_end, "ktau_mpi_attach") : NULL;
	if (attach)
		attach(&mpi_hooks);
	else
		fprintf(stderr, "ktau: %s; to record ranks and messages, build KTAU with %s installed\n",
			dlerror(), flavour->name);
}

static void choose_flavour(void)
{
	const struct flavour *flavour;

	for (flavour = flavours; flavour->name; flavour++) {
		library = dlopen(flavour->soname, RTLD_LAZY | RTLD_NOLOAD);
		if (library)
			break;
	}
	if (!(ktau_status() & KTAU_STATUS_RECORDS))
		return;
	if (library)
		load_back_end(flavour);
	else
		fputs("ktau: this MPI is not Open MPI or MPICH, so its calls are only regions\n",
		      stderr);
}

/* RTLD_NEXT misses an MPI that came with a plug-in, as it does in Python. */
static mpi_target find_next(const char *name)
{
	void *next = dlsym(RTLD_NEXT, name);

	if (!next && library)
		next = dlsym(library, name);
	if (!next) {
		fprintf(stderr, "ktau: no MPI library with %s is loaded after libktau-mpi\n", name);
		abort();
	}
	return next;
}

mpi_target mpi_prepare(struct mpi_call *call, enum mpi_layer layer)
{
	int saved_errno = errno;
	mpi_target next;
	char name[64];

	ktau_own_begin();
	pthread_once(&chosen, choose_flavour);
	snprintf(name, sizeof(name), "%s%s", layer == LAYER_PMPI ? "P" : "", call->name);
	next = find_next(name);
	__atomic_store_n(&call->region, ktau_region(call->name), __ATOMIC_RELAXED);
	ktau_region_group(call->region, "MPI");
	__atomic_store_n(&call->next[layer], next, __ATOMIC_RELEASE);
	ktau_own_end();
	errno = saved_errno;
	return next;
}

int mpi_pass(struct mpi_invocation *in)
{
	return mpi_proceed(in);
}
