/* SPDX-License-Identifier: MIT */
/*
 * How episodes are found.
 *
 * The findings' rules say what cause each row of each thread has, and causes.c adds those up for each
 * interval. bursts.c marks where a cause stands out, and stalls.c where an event loop stalled.
 * episodes.c joins what happened together, and ranks it. For the costliest, extra.c finds the rows
 * that had more time than around the episode, and words.c describes those.
 */
#ifndef KTAU_EPISODES_INTERNAL_H
#define KTAU_EPISODES_INTERNAL_H

#include "analysis/episodes.h"
#include "analysis/findings/internal.h"
#include "analysis/stretch.h"

/* No less time is worth an episode. */
#define LEAST_EXTRA_NS	(100 * MILLISECOND_NS)
/* A stretch is compared with so many units of time on either side, and needs so many in all. */
#define CONTEXT_UNITS	30
#define LEAST_CONTEXT	6
/* With less than this on one side, it is at the start or the end. */
#define LEAST_SIDE	1.8

/* A cause is an enum finding_kind, or one of these. */
enum {
	CAUSE_PROCESS = FINDING_NR_KINDS,	/* whatever a service's passing processes do */
	CAUSE_STOPPED,
	NR_CAUSES,
};

/* Whether the cause is done to a program, and so is never one of its phases. */
static inline bool cause_is_external(int cause)
{
	return cause == FINDING_CPU_QUOTA || cause == FINDING_NEIGHBOUR || cause == FINDING_INTERRUPTS ||
	       cause == FINDING_MEMORY || cause == CAUSE_STOPPED;
}

static inline bool cause_is_ordinary(int cause)
{
	return cause < FINDING_NR_KINDS && findings_is_ordinary(cause);
}

/* What is alike so many other times within @context_ns is a program's routine. */
static inline bool is_routine(unsigned int others, double context_ns, double unit_ns)
{
	return others >= (context_ns < CONTEXT_UNITS * unit_ns ? 2 : 3);
}

/* Whether a time with @other requests in a second shows what is usual with @rate of them. */
static inline bool is_load_enough(double other, double rate)
{
	return other + FEW_REQUESTS >= (rate + FEW_REQUESTS) / 4;
}

/* A thread, through all its execs. */
struct subject {
	struct thread_facts *facts;
	uint64_t start_ns, end_ns;	/* those of @facts change with each episode */
	bool passing;			/* its process came and went */
	bool counts_ordinary;		/* it has a usual amount of work to do, and no phases */
	GHashTable *sources;		/* cell -> struct source */
	GPtrArray *samples;		/* struct charge; or NULL */
};

/* A row of a thread that has a cause. */
struct source {
	struct charge charge;		/* over the whole run */
	int cause;
	bool counts;			/* towards a burst */
	bool takes_requests;
};

struct stall {
	uint64_t start_ns, end_ns;
	int cause;
	struct charge charge;		/* its main part */
};

/* Each array of numbers has one for each interval. */
struct scan {
	struct rd_recording *rec;
	const GPtrArray *threads;
	struct search *search;
	const struct rd_interval *intervals;
	unsigned int count;
	double unit_ns;			/* the length of a new interval, or else a second */
	struct subject *subjects;	/* by the index of the thread's origin */
	bool is_batch;			/* most of the time is in threads that have phases */
	GArray *stalls;

	double *requests;		/* calls that take in work, which measure the load */
	double *sum_ns[NR_CAUSES];
	double *worst_ns[NR_CAUSES];	/* of the thread that had most */
	double *extra_ns[NR_CAUSES];	/* above 0 where the cause stands out */
};

/* An episode in the making. */
struct candidate {
	unsigned int first, last;	/* its intervals */
	int cause;
	unsigned int causes;		/* a bit for that, and for each that came with it */
	double extra_ns;
	GHashTable *usages;		/* struct subject -> its struct rd_usage within those intervals */
	GHashTable *around;		/* struct source -> its time in some intervals around them */
	double around_ns;		/* the length of those */
};

/* A charge whose time is only what it had beyond the usual. */
struct extra {
	struct charge charge;
	const struct source *source;
	uint64_t whole_ns;		/* with the usual */
};

static inline double span_ns(const struct scan *scan, unsigned int first, unsigned int last)
{
	return MAX(rd_minus(scan->intervals[last].end_ns, scan->intervals[first].start_ns), 1);
}

static inline struct subject *subject_of(const struct scan *scan, const struct rd_thread *thread)
{
	return &scan->subjects[thread->origin->index];
}

/* causes.c */

/* The caller sets the members up to @unit_ns. */
void episodes_load_causes(struct scan *scan);
void episodes_free_causes(struct scan *scan);

/* bursts.c */

void episodes_mark_bursts(struct scan *scan);

/* stalls.c */

/* Set @scan->stalls, and mark those that stand out and are in no burst. */
void episodes_mark_stalls(struct scan *scan);
/* The longest stall with the cause of @c that reaches into it, or NULL. */
const struct stall *episodes_longest_stall(const struct scan *scan, const struct candidate *c);

/* extra.c */

/* Fill in what each of @candidates had, and what was usual around it. */
void episodes_measure(struct scan *scan, const GPtrArray *candidates);
/* Returns its struct extra. From then on the search's threads are as they were within @c. */
GArray *episodes_find_extras(struct scan *scan, const struct candidate *c);

/* words.c */

void episodes_describe(struct scan *scan, const struct candidate *c, struct finding *finding);

#endif /* KTAU_EPISODES_INTERNAL_H */
