/* SPDX-License-Identifier: MIT */
/* A recording as a parallel job: how its ranks differ, and which of them held it back. */
#ifndef KTAU_JOB_H
#define KTAU_JOB_H

#include "format/job.h"
#include "reader/profile.h"

/* Below this part of the job's time a cause is not worth naming. */
#define JOB_NOTABLE	0.01

/* The classes of enum rec_noise, and then the thread's own code. */
#define JOB_USER	REC_NOISE_MAX
#define JOB_CAUSES	(JOB_USER + 1)

extern const char *const job_cause_names[JOB_CAUSES];

/* The cause that an event belongs to. */
unsigned int job_cause_of(const struct rd_cell *event);

/* Ranks are compared without such regions. */
bool job_starts_or_ends_mpi(const struct rd_region *region);

struct job_rank {
	int32_t number;
	const char *host;
	struct rd_process *process;
	const struct rd_thread *thread;		/* the one that started MPI, or the main one */
	const struct rd_blob *arrivals;		/* or NULL */
	uint64_t worker_ns;			/* the longest that another thread was preempted */
	unsigned int nr_offsets;		/* times that its clock was measured: 0, 1 or 2 */
	struct rec_offset offsets[2];
};

/* One figure across the ranks. A rank that lacks it counts as 0. */
struct job_spread {
	uint64_t min_ns;
	uint64_t max_ns;
	double mean_ns;
	int32_t max_rank;
	unsigned int count;	/* of the ranks that have it */
};

struct job_region {
	const char *name;
	bool root;
	struct job_spread incl;
	struct job_spread causes[JOB_CAUSES];
};

/* How much sooner the job would have ended without something. */
struct job_delay {
	const struct job_rank *rank;	/* for a cause on all ranks, the worst one */
	const char *cause;		/* an event */
	const char *culprit;		/* or NULL */
	uint64_t delay_ns;
};

/* A rank that came last to a collective. The three parts add up to its lag behind the mean. */
struct job_late_rank {
	const char *collective;
	const struct job_rank *rank;
	double times;
	double kernel_ns;
	double own_ns;
	double waiting_ns;		/* for others, in earlier MPI calls */
};

struct job_collective {
	const char *name;
	double calls;
	double late_ns;
	GPtrArray *late_ranks;		/* struct job_late_rank, latest first */
};

enum job_clock_state {
	JOB_CLOCK_SHARED,	/* not measured, but all ranks have one module's clock */
	JOB_CLOCK_MEASURED,
	JOB_CLOCK_START_ONLY,	/* so drift is not corrected */
	JOB_CLOCK_WALL,		/* not measured: nodes are lined up by their wall clocks */
};

struct job_clock {
	enum job_clock_state state;
	uint64_t error_ns;		/* between any two ranks */
	uint64_t max_offset_ns;		/* from the first rank's clock */
	double max_drift;
};

/*
 * The caller of job_analyse() owns it, and only reads it afterwards. It points into @rec, so call
 * job_free() before rd_close().
 */
struct job {
	struct rd_recording *rec;
	GArray *ranks;			/* struct job_rank, by number */
	bool ambiguous;			/* several MPI processes have one rank */
	struct job_clock clock;

	/* From job_analyse(). */
	unsigned int nr_hosts;
	unsigned int size;		/* of MPI_COMM_WORLD, or 0 if no rank has arrivals */
	unsigned int nr_analysed;	/* ranks that have arrivals */
	unsigned int nr_with_kernel;
	unsigned int nr_steps;		/* in which all analysed ranks can be compared */
	bool sampled;			/* figures on collectives are from a sample of them */
	uint64_t span_ns;		/* from MPI_Init() to the last collective */
	uint64_t noise_ns;		/* the delay by all causes on all ranks */
	uint64_t uneven_ns;		/* the delay by unequal steps, beyond that of @imbalance */
	struct job_spread causes[JOB_CAUSES];
	GPtrArray *regions;		/* struct job_region, longest first */
	GPtrArray *collectives;		/* struct job_collective, most delayed first */
	GArray *stragglers;		/* struct job_delay, worst first: a cause on one rank */
	GArray *imbalance;		/* likewise: more work than the mean, on one rank */
	GArray *noise;			/* likewise: a cause on all ranks */

	/* Of the ranks' other threads. */
	GHashTable *idle_threads;		/* struct rd_thread: those that only slept */
	const struct rd_thread *worker;	/* the one that was preempted longest, or NULL */
	uint64_t worker_ns;
};

#define job_for_each_rank(rank, job) \
	for ((rank) = (void *)(job)->ranks->data; \
	     (rank) < (struct job_rank *)(job)->ranks->data + (job)->ranks->len; (rank)++)

static inline bool job_lacks_kernel_time(const struct job *job)
{
	return job->nr_with_kernel < job->ranks->len;
}

/* Whether there is anything on which to compare the ranks. */
static inline bool job_is_ranked(const struct job *job)
{
	return job->nr_analysed > 1 && job->nr_steps;
}

static inline double job_late_rank_ns(const struct job_late_rank *late_rank)
{
	return late_rank->kernel_ns + late_rank->own_ns + late_rank->waiting_ns;
}

/* Put the ranks of @rec on one clock. Call it before reading any timeline. */
void job_align(struct rd_recording *rec);

/* NULL if no process has a rank. */
struct job *job_analyse(struct rd_recording *rec);
void job_free(struct job *job);

/* Remove the job's idle threads from @threads, since their time would dwarf the program's. */
void job_drop_idle_threads(const struct job *job, GPtrArray *threads);

/* One sentence on how far the ranks' times can be compared, for g_free(). */
char *job_describe_clock(const struct job *job);

#endif /* KTAU_JOB_H */
