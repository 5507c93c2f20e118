/* SPDX-License-Identifier: MIT */
/* The tree of processes, and the chain of them that set the length of a build or a pipeline. */
#ifndef KTAU_ANALYSIS_PROCESSES_H
#define KTAU_ANALYSIS_PROCESSES_H

#include "reader/profile.h"

/* Why the process before it in the chain had to wait for this one. */
enum process_link {
	PROCESS_FIRST,
	PROCESS_CHILD,
	PROCESS_PIPE,
};

/* A process from its fork to its exit, through all its execs. */
struct process_node {
	unsigned int index;			/* in processes.nodes */
	const struct rd_process *process;	/* the image that names it, mostly the last */
	const char *description;		/* "cc1 slow.c": short, but of any bytes */
	struct process_node *parent;		/* NULL if that was not measured */
	GPtrArray *children;			/* struct process_node, by start */
	unsigned int depth;
	unsigned int nr_threads;
	const struct rd_summed *summed;		/* NULL unless it stands for many that have ended */
	uint64_t start_ns, end_ns;		/* on the time line */
	uint64_t total_ns;			/* summed over its threads, like the next two */
	uint64_t cpu_ns;
	uint64_t idle_ns;

	uint64_t chain_ns;			/* its own part of the chain; 0 if it is not on it */
	enum process_link link;
	const struct process_node *waiter;	/* that waited for it on the chain, or NULL */
};

struct processes {
	GPtrArray *nodes;	/* struct process_node: each is followed by all below it, by start */
	GPtrArray *chain;	/* those with a @chain_ns, by start; empty unless there are several */
	uint64_t chain_ns;	/* their sum, which is the life of the first */
};

/* struct summary has one already. Add the profile of each thread, and then finish once. */
struct processes *processes_new(struct rd_recording *rec);
void processes_add(struct processes *processes, const struct rd_profile *profile);
void processes_finish(struct processes *processes);
void processes_free(struct processes *processes);

/* The node of any image of a process; NULL if none of its threads was added. */
const struct process_node *processes_find(const struct processes *processes,
					  const struct rd_process *process);
/* "cc1 slow.c [4242]", or "12 ended threads of cc1". It lasts until rd_close(). */
const char *process_text(struct rd_recording *rec, const struct process_node *node);
/* The arguments with spaces between, or else the program; for g_free(). */
char *process_command(const struct rd_process *process);

#endif /* KTAU_ANALYSIS_PROCESSES_H */
