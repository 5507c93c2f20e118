/* SPDX-License-Identifier: MIT */
/* Where the threads of OpenMP waited, and what it would gain to balance their work. */
#ifndef KTAU_ANALYSIS_OPENMP_H
#define KTAU_ANALYSIS_OPENMP_H

#include "reader/openmp.h"

/* openmp_runtimes.c */

struct openmp_runtime {
	const char *library;
	enum omp_use use;
	unsigned int nr_processes;
};

/* An array of struct openmp_runtime to unref, with one for each library and use. */
GArray *openmp_find_runtimes(struct rd_recording *rec);
/* "ompt", "wrapped", "other_tool"...: the "use" of the JSON. */
const char *openmp_use_word(enum omp_use use);
/* Sentences on why a runtime was not measured, for g_free(); or NULL if it was. */
char *openmp_describe_unseen(const struct openmp_runtime *runtime);

/* openmp.c */

/* The three times add up to the thread's life. A primary thread works outside regions too. */
struct openmp_thread {
	const struct rd_thread *thread;
	uint64_t work_ns;
	uint64_t wait_ns;
	uint64_t idle_ns;
};

enum openmp_cause {
	OPENMP_MORE_WORK,
	OPENMP_MPI_CALLS,	/* its extra work was in those */
	OPENMP_KERNEL_WORK,	/* or in system calls, faults and sleeps */
	OPENMP_STOLEN,		/* others had its CPU */
};

/* One team's imbalance at one barrier. Both gains are 0 unless they stand out from chance. */
struct openmp_imbalance {
	const struct rd_thread *primary;
	unsigned int size;
	uint64_t work_gain_ns;		/* from equal work */
	uint64_t stolen_gain_ns;	/* from giving the slowest thread its CPU back */

	/* The rest is about the greater of the two. */
	enum openmp_cause cause;
	bool varies;			/* no one thread was the slowest */
	unsigned int number;		/* of the slowest, within the team */
	const struct rd_thread *slowest;	/* or NULL */
	double ratio;			/* of its work to the mean */
	const struct rd_cell *blamed;	/* a culprit, a wait or an event; or NULL */
	uint64_t blamed_ns;
};

/* A construct at which threads wait, summed over all of them. */
struct openmp_wait {
	const char *name;		/* of its region */
	const struct rd_construct *construct;
	uint64_t calls;
	uint64_t wait_ns;
	uint64_t pure_ns;		/* of that, all but what the kernel took for other ends */
	uint64_t gain_ns;		/* by how much the run would be shorter without imbalance */
	double nr_held;			/* threads that this held up */
	uint64_t rank_lead_ns;		/* by how much it put one rank behind the mean */
	struct openmp_imbalance worst;	/* if there is a gain */
	GArray *teams;			/* the analysis's own */
};

/* It points into the recording. */
struct openmp {
	GArray *threads;		/* struct openmp_thread: those that entered a construct */
	GPtrArray *waits;		/* struct openmp_wait, the longest first */
	uint64_t work_ns, wait_ns, idle_ns;
	uint64_t span_ns;		/* from the first of those threads' start to the last end */
};

/* NULL if none of @threads entered a construct. */
struct openmp *openmp_analyse(struct rd_recording *rec, const GPtrArray *threads);
void openmp_free(struct openmp *openmp);

/* "more-work", "stolen"...: the "cause" of the JSON. */
const char *openmp_cause_word(enum openmp_cause cause);

/*
 * openmp_teams.c: judge the @count figures of one barrier's node in the profile of a primary thread.
 * A gain of @least_ns or less counts as none.
 */
struct openmp_imbalance openmp_judge(struct rd_recording *rec, const struct rd_profile *primary,
				     const struct rd_figure *figures, size_t count, double least_ns);

#endif /* KTAU_ANALYSIS_OPENMP_H */
