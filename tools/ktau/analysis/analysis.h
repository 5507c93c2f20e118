/* SPDX-License-Identifier: MIT */
/* The small analyses. The others have headers of their own. Nothing in this folder prints. */
#ifndef KTAU_ANALYSIS_H
#define KTAU_ANALYSIS_H

#include "format/job.h"
#include "reader/reader.h"

/* unwrapped.c: the MPI libraries of a recording whose calls were not measured. */

struct job_unwrapped {
	struct rec_unwrapped mpi;
	unsigned int nr_processes;
};

/* An array of struct job_unwrapped to unref, with one for each library and reason. */
GArray *job_find_unwrapped(struct rd_recording *rec);

/* The first returns the reason as one word. The second returns sentences, for g_free(). */
const char *job_unwrapped_reason(const struct job_unwrapped *unwrapped);
char *job_describe_unwrapped(const struct job_unwrapped *unwrapped);

/* demangle.c: the name that the source has for @symbol, or else a copy of it; for g_free(). */
char *demangle(const char *symbol);

/* function_names.c */

/* Give the regions of compiled functions the names that their source has, with namesakes apart. */
void name_functions(struct rd_recording *rec);

/* Whether any call of an instrumented function reached libktau, be it filtered out. */
bool has_functions(const struct rd_recording *rec);

#endif /* KTAU_ANALYSIS_H */
