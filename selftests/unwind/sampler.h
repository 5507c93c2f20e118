/* SPDX-License-Identifier: GPL-2.0 */
/* Samples as the module would take them, and a recording to unwind them into. No module is needed. */
#ifndef KTAU_SAMPLER_H
#define KTAU_SAMPLER_H

#include "reader/stacks.h"
#include "unwind/unwinder.h"

/* For g_free(). It has the maps, one weight of 1 ns, and its thread's id as its container. */
struct ktau_sample *sample_of_caller(void);
/* Likewise of a thread that may be traced. Its weight has the address of any futex that it waits for. */
struct ktau_sample *sample_of_thread(pid_t pid, pid_t tid);

static inline void *sample_table(const struct ktau_sample *sample, const struct ktau_array *table)
{
	return (char *)sample + table->offset;
}

struct scratch_recording {
	char *directory;
	struct rec_writer writer;
	struct unwinder *unwinder;
	struct rd_recording *rec;	/* as of the last recording_samples(), or NULL */
};

void recording_start(struct scratch_recording *r);
/* Finish the unwinder and the file. */
void recording_finish(struct scratch_recording *r);
/* Open the file anew, which need not be finished. For g_array_unref(). */
GArray *recording_samples(struct scratch_recording *r, uint64_t container);
uint64_t recording_lost(const struct scratch_recording *r, const char *cause);
void recording_remove(struct scratch_recording *r);

/* The pid of this process's server, or 0. */
pid_t find_server(void);

#endif /* KTAU_SAMPLER_H */
