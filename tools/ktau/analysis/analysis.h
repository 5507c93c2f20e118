/* SPDX-License-Identifier: MIT */
/* The MPI libraries of a recording whose calls were not measured. */
#ifndef KTAU_JOB_UNWRAPPED_H
#define KTAU_JOB_UNWRAPPED_H

#include "format/job.h"
#include "reader/reader.h"

struct job_unwrapped {
	struct rec_unwrapped mpi;
	unsigned int nr_processes;
};

/* An array of struct job_unwrapped to unref, with one for each library and reason. */
GArray *job_find_unwrapped(struct rd_recording *rec);

/* The reason as a word, and the whole as sentences for g_free(). */
const char *job_unwrapped_reason(const struct job_unwrapped *unwrapped);
char *job_describe_unwrapped(const struct job_unwrapped *unwrapped);

#endif /* KTAU_JOB_UNWRAPPED_H */
