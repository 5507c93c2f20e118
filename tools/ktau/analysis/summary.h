/* SPDX-License-Identifier: MIT */
/* Profiles summed over threads. Only one thread's profile is in memory at a time. */
#ifndef KTAU_REPORT_SUMMARY_H
#define KTAU_REPORT_SUMMARY_H

#include "cost.h"
#include "processes.h"
#include "tree.h"

/* The regions of one name, or the roots of one program. */
struct summary_region {
	struct rd_region sum;
	unsigned int nr_threads;
	GHashTable *execing;		/* the origins of those that have several entries; or NULL */
	uint64_t absent_ns;		/* of sum.incl_ns, in threads without kernel data */
	uint64_t absent_self_ns;	/* likewise of sum.excl_ns */
	uint64_t idle_self_ns;		/* of sum.excl_ns, in idle waits */
	uint64_t rank_ns;		/* sum.incl_ns; a root's is without its idle time */
};

/* Five parts that add up to the time that has kernel data. */
struct summary_shares {
	uint64_t user_ns;
	uint64_t kernel_ns;
	uint64_t blocked_ns;
	uint64_t queued_ns;		/* runnable, preempted or throttled */
	uint64_t spinning_ns;		/* waiting awake, which the others then lack */
	uint64_t idle_spinning_ns;	/* of that */
};

struct summary_thread {
	const struct rd_thread *thread;
	uint64_t ns;
	struct summary_shares shares;
	uint64_t idle_ns;		/* of shares.blocked_ns and shares.spinning_ns */
	bool idle;			/* it did next to nothing, beside the busiest thread too */
};

/*
 * The caller of summary_new() owns it. It points into @rec, so call summary_free() before
 * rd_close().
 */
struct summary {
	struct rd_recording *rec;
	GPtrArray *regions;		/* struct summary_region: roots first; by time */
	GArray *threads;		/* struct summary_thread, the busiest first */
	struct rd_usage usage;		/* of all threads */
	uint64_t total_ns;		/* likewise */
	uint64_t idle_ns;		/* of that, in idle waits */
	struct cost cost;
	uint64_t start_ns, end_ns;	/* on the time line */
	unsigned int nr_absent;		/* threads without kernel data */
	unsigned int nr_idle;		/* idle threads, which come last in @threads */

	struct processes *processes;
	GPtrArray *latencies;		/* struct rd_syscall_latency, in no order */
	struct rd_call *stalls;		/* the longest of all threads, longest first */
	uint32_t nr_stalls;

	GPtrArray *values;		/* struct rd_value; a path is part of the name */
	GPtrArray *marks;		/* struct rd_mark, with stamps on the time line */
	GPtrArray *traffic;		/* struct rec_traffic */

	struct tree *tree;		/* if asked for */
	const struct tree_node *first_program;
};

/* Sum @threads, or all threads if that is NULL. @on_progress is called after each one. */
struct summary *summary_new(struct rd_recording *rec, const GPtrArray *threads, bool with_tree,
			    void (*on_progress)(unsigned int done, unsigned int total));
void summary_free(struct summary *summary);

/* How long the calls of @syscall took in all threads; NULL if that was not recorded. */
const struct rd_latency *summary_latency(const struct summary *summary,
					 const struct rd_cell *syscall);

struct summary_shares summary_shares(const struct rd_usage *usage);
/* Take out @idle_ns, which is all of their idle time or 0. */
struct summary_shares summary_less_idle(struct summary_shares shares, uint64_t idle_ns);
/* Returns the names from the outermost region to @node, joined by " => ", for g_free(). */
char *summary_path(const struct rd_node *node);

#endif /* KTAU_REPORT_SUMMARY_H */
