// SPDX-License-Identifier: MIT
/* Decides at the first call whether the program's MPI is wrapped, and loads its back end. */
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dispatch.h"
#include "format/job.h"
#include "library.h"

/* A soname stands for an ABI. Intel MPI, MVAPICH and Cray MPICH have that of MPICH. */
static const struct flavour {
	const char *name;
	const char *soname;	/* a pattern */
} flavours[] = {
	{ "openmpi", "libmpi.so.40" },
	{ "mpich", "libmpich.so.12" },
	{ "mpich", "libmpi.so.12" },
	{ "mpich", "libmpi_@(cray|gnu|intel|nvidia|amd|aocc)?(_+([0-9])).so.12" },
	{ "abi", "libmpi_abi.so.1" },
	{}
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool called, wrapped;

/* The call that this thread is preparing, for start(). */
static WRAP_TLS struct {
	const char *name;
	const void *caller;
} first;

struct mpi_hooks mpi_hooks = { .leave_waited = ktau_leave };
WRAP_TLS bool mpi_inside;

static void record_unwrapped(const struct dl_phdr_info *library, enum rec_unwrapped_reason reason)
{
	struct rec_unwrapped blob = { .reason = reason };

	snprintf(blob.library, sizeof(blob.library), "%s",
		 *library->dlpi_name ? library->dlpi_name : program_invocation_name);
	ktau_blob(REC_BLOB_UNWRAPPED, &blob, sizeof(blob), 0);
}

static bool leave_unwrapped(const struct dl_phdr_info *library, enum rec_unwrapped_reason reason)
{
	record_unwrapped(library, reason);
	ktau_lose("unseen_mpi", 1);
	return false;
}

static typeof(ktau_mpi_attach) *load_back_end(const struct flavour *flavour)
{
	char path[PATH_MAX];
	const char *slash;
	void *back_end;
	Dl_info self;

	dladdr(&once, &self);
	slash = strrchr(self.dli_fname, '/');
	snprintf(path, sizeof(path), "%.*sktau/mpi-%s.so",
		 slash ? (int)(slash + 1 - self.dli_fname) : 0, self.dli_fname, flavour->name);
	back_end = dlopen(path, RTLD_NOW);
	return back_end ? dlsym(back_end, "ktau_mpi_attach") : NULL;
}

static bool wrap(const struct dl_phdr_info *library)
{
	const struct flavour *flavour = flavours;
	typeof(ktau_mpi_attach) *attach;

	while (flavour->name && fnmatch(flavour->soname, object_soname(library), FNM_EXTMATCH))
		flavour++;
	if (!flavour->name)
		return leave_unwrapped(library, REC_UNWRAPPED_UNKNOWN);
	if (!(ktau_status() & KTAU_STATUS_RECORDS))
		return true;

	attach = load_back_end(flavour);
	if (!attach)
		return leave_unwrapped(library, REC_UNWRAPPED_NO_BACK_END);
	return attach(&mpi_hooks, library_import) ||
	       leave_unwrapped(library, REC_UNWRAPPED_UNKNOWN);
}

static void start(void)
{
	struct dl_phdr_info library;

	called = true;
	if (!library_choose(first.name, first.caller, &library))
		return;
	mpi_unexport_absent();
	wrapped = wrap(&library);
}

/* A program that takes its calls from dlsym() on the MPI's own handle never comes here. */
static __attribute__((destructor)) void notice_bypass(void)
{
	struct dl_phdr_info library;

	if (!called && ktau_status() & KTAU_STATUS_RECORDS &&
	    library_defining("MPI_Init", &library))
		record_unwrapped(&library, REC_UNWRAPPED_NO_CALLS);
}

static mpi_target find_next(const struct mpi_call *call, enum mpi_layer layer, const void *caller)
{
	char name[MPI_NAME_MAX];
	mpi_target next;

	mpi_name(name, call, layer);
	first.name = name;
	first.caller = caller;
	pthread_once(&once, start);
	first.name = NULL;
	next = library_next(name, caller);
	if (!next) {
		/* The loader would have ended the program with this status. */
		fprintf(stderr, "ktau: the program calls %s, which none of its libraries has\n",
			name);
		_exit(127);
	}
	/* Clear the error, so that the program's next dlerror() does not report it. */
	dlerror();
	return next;
}

bool mpi_prepare(struct mpi_invocation *in, enum mpi_layer layer, const void *caller)
{
	struct mpi_call *call = in->call;
	int saved_errno = errno;

	in->next = load_acquire(&call->unwrapped[layer]);
	if (in->next)
		return false;

	ktau_own_begin();
	in->next = find_next(call, layer, caller);
	if (wrapped) {
		uatomic_set(&call->region, ktau_region(call->name));
		ktau_region_group(call->region, "MPI");
	}
	store_release(wrapped ? &call->next[layer] : &call->unwrapped[layer], in->next);
	ktau_own_end();
	errno = saved_errno;
	return wrapped;
}

int mpi_pass(struct mpi_invocation *in)
{
	return mpi_proceed(in);
}
