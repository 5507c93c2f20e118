/* SPDX-License-Identifier: MIT */
/* What the parts of the classic API share. Errors are negative errno values. */
#ifndef KTAU_CLASSIC_H
#define KTAU_CLASSIC_H

#include <stddef.h>
#include <stdint.h>

#include <linux/ktau.h>
#include <linux/ktau/ktau_proc_external.h>

/* ticks.c */

/* Ticks of the cycle counter in a nanosecond, times 2^32. It stays the same for the process. */
uint64_t ktau_tick_rate(const struct ktau_clock *clock);

static inline uint64_t ktau_ticks(uint64_t ns, uint64_t rate)
{
	return (__uint128_t)ns * rate >> 32;
}

/* watches.c */

/* Call @visit for each watch with threads that the caller may join, until that fails. */
int ktau_each_watch(int (*visit)(void *context, uint64_t watch), void *context);

/* entries.c */

/*
 * Add @count entries, times @sign, to those of @task, which start as zeros or come
 * from here. They end up sorted, one for each index, with an end mark after them.
 */
int ktau_entries_add(ktau_output *task, const o_ent *entries, size_t count, int sign);

void ktau_tasks_free(ktau_output *tasks, size_t count);

/* history.c */

/* Sees a thread's totals, and whether it was measured just now. */
typedef void ktau_task_visitor(void *context, const ktau_output *task, int alive);

/* Take new snapshots, and visit in order of id each thread that this process has ever seen. */
int ktau_history_visit(ktau_task_visitor *visit, void *context);

#endif /* KTAU_CLASSIC_H */
