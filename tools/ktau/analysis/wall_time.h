/* SPDX-License-Identifier: MIT */
/*
 * All of the threads' wall time as one tree. From the root outwards it has the program, its regions,
 * the program's frames, the kernel's events, and under blocked the wait. Time that has no stack
 * hangs straight under its region.
 */
#ifndef KTAU_ANALYSIS_WALL_TIME_H
#define KTAU_ANALYSIS_WALL_TIME_H

#include "tree.h"

/* Keep idle waits even if there is other time. */
#define WALL_TIME_IDLE	(1U << 0)
/* Each line of a function is a node of its own. */
#define WALL_TIME_LINES	(1U << 1)

struct wall_time {
	struct tree *tree;		/* for tree_free() */
	const struct tree_node *first;	/* program, or NULL; walk on with tree_next() */
	uint64_t total_ns;		/* in the tree */
	uint64_t left_out_ns;		/* of idle waits */
};

/* Of @threads, or of all threads if that is NULL. @on_progress is called after each, if given. */
struct wall_time wall_time_load(struct rd_recording *rec, const GPtrArray *threads,
				unsigned int flags,
				void (*on_progress)(unsigned int done, unsigned int total));

/* Add one thread to @tree; its idle waits only with WALL_TIME_IDLE. */
void wall_time_add(struct tree *tree, struct rd_recording *rec, const struct rd_profile *profile,
		   unsigned int flags);

#endif /* KTAU_ANALYSIS_WALL_TIME_H */
