/* SPDX-License-Identifier: MIT */
/* What the parts of processes.h share. */
#ifndef KTAU_PROCESSES_INTERNAL_H
#define KTAU_PROCESSES_INTERNAL_H

#include "analysis/processes.h"

/* It starts with its public part, so that a pointer can be converted. */
struct process_priv {
	struct process_node node;
	unsigned int nr_below;		/* descendants, which follow it in processes.nodes */
	uint64_t named_ns;		/* the life of the image that names it */
	uint64_t busiest_ns;		/* the most that one of its threads was not blocked */
	struct rd_usage child_wakers;	/* the culprits of its waits for a child process */
	struct rd_usage wakers;		/* of its polls, sleeps and pipes */
	struct rd_usage pipe_wakers;	/* of its pipes alone */

	/* For chain.c. */
	uint64_t due_ns;		/* that it has been given, and has not yet passed on */
	bool passed_on;
	bool woke_parent;
};

#define process_priv_of(node)	((struct process_priv *)(node))

static inline uint64_t process_life_ns(const struct process_node *node)
{
	return node->end_ns - node->start_ns;
}

/*
 * The process whose thread is the @culprit of a wait of @waiter. NULL if it was not measured, or if
 * the culprit has no id.
 */
struct process_node *processes_find_waker(const struct processes *processes,
					  const struct process_node *waiter,
					  const struct rd_cell *culprit);

/* The last steps of processes_finish(): chain.c and names.c. */
void processes_find_chain(struct processes *processes);
void processes_describe(struct processes *processes, struct rd_recording *rec);

int process_earlier(const void *a, const void *b);

#endif /* KTAU_PROCESSES_INTERNAL_H */
