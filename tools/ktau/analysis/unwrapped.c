// SPDX-License-Identifier: MIT
#include <string.h>

#include "analysis.h"

static const struct {
	const char *word, *explanation;
} reasons[REC_UNWRAPPED_REASONS] = {
	[REC_UNWRAPPED_UNKNOWN] = {
		"unknown",
		"is an MPI that KTAU does not know. It knows Open MPI, MPICH, Intel MPI and the MPI 5 ABI",
	},
	[REC_UNWRAPPED_NO_BACK_END] = {
		"no_back_end",
		"needs a back end that this KTAU lacks. Install the package ktau-openmpi or ktau-mpich, or build KTAU with MPICC set to this MPI's mpicc",
	},
	[REC_UNWRAPPED_NO_CALLS] = {
		"no_calls",
		"was loaded, but no call to it came through KTAU. Calls that dlsym() finds in the library's own handle never do",
	},
};

static void count(GArray *all, const struct rec_unwrapped *mpi)
{
	struct job_unwrapped fresh = { *mpi, 1 };

	for (unsigned int i = 0; i < all->len; i++) {
		struct job_unwrapped *known = &g_array_index(all, struct job_unwrapped, i);

		if (known->mpi.reason == mpi->reason && !strcmp(known->mpi.library, mpi->library)) {
			known->nr_processes++;
			return;
		}
	}
	g_array_append_val(all, fresh);
}

static void add(GArray *all, struct rd_recording *rec, const struct rd_blob *blob, bool has_ranks)
{
	size_t size;
	g_autofree struct rec_unwrapped *mpi = rd_blob_load(rec, blob, &size);

	if (size < sizeof(*mpi) || mpi->reason >= REC_UNWRAPPED_REASONS)
		return;
	/* If other processes were measured as ranks, this one is a helper that merely links MPI. */
	if (has_ranks && mpi->reason == REC_UNWRAPPED_NO_CALLS)
		return;
	mpi->library[sizeof(mpi->library) - 1] = '\0';
	count(all, mpi);
}

GArray *job_find_unwrapped(struct rd_recording *rec)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct job_unwrapped));
	const struct rd_process *process;
	const struct rd_blob *blob;
	bool has_ranks = false;

	rd_for_each(process, rec->processes)
		has_ranks |= process->rank >= 0;
	rd_for_each(process, rec->processes) {
		rd_each_blob(blob, process, REC_BLOB_UNWRAPPED)
			add(all, rec, blob, has_ranks);
	}
	return all;
}

const char *job_unwrapped_reason(const struct job_unwrapped *unwrapped)
{
	return reasons[unwrapped->mpi.reason].word;
}

char *job_describe_unwrapped(const struct job_unwrapped *unwrapped)
{
	return g_strdup_printf("MPI ran unwrapped in %u process%s, so its calls, messages and ranks are missing: %s %s.",
			       unwrapped->nr_processes, unwrapped->nr_processes == 1 ? "" : "es",
			       unwrapped->mpi.library, reasons[unwrapped->mpi.reason].explanation);
}
