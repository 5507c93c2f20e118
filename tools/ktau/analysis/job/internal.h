/* SPDX-License-Identifier: MIT */
/* The steps of job_analyse(). Each reads one rank at a time, so memory does not grow with them. */
#ifndef KTAU_JOB_INTERNAL_H
#define KTAU_JOB_INTERNAL_H

#include "analysis/job.h"

static inline unsigned int job_rank_index(const struct job *job, const struct job_rank *rank)
{
	return rank - (const struct job_rank *)job->ranks->data;
}

/* spread.c */
void job_find_spread(struct job *job);

/* clocks.c: read the ranks' offsets and fill in the job's clock; @apply corrects the recording. */
void job_find_clocks(struct job *job, bool apply);

/* arrivals.c */

/* For g_free(), with every table checked; NULL if the rank has none, or they are damaged. */
struct rec_arrivals *job_arrivals_load(struct job *job, const struct job_rank *rank);

/* The chance that this rank kept @arrival in its @sample. */
double job_arrival_chance(const struct rec_arrival_sample *sample,
			  const struct rec_arrival *arrival);

static inline double job_sum(const float *ns, unsigned int count)
{
	double sum = 0;

	while (count--)
		sum += ns[count];
	return sum;
}

/* Hash an arrival's id. g_int64_hash() would drop its upper half. */
static inline unsigned int job_hash_id(const void *id)
{
	return *(const uint64_t *)id * 0x9e3779b97f4a7c15 >> 32;
}

/* Name the event and the culprit behind most of the class @noise on the rank of @delay. */
void job_name_cause(struct job *job, enum rec_noise noise, struct job_delay *delay);

/* late_ranks.c */

struct job_lateness;

struct job_lateness *job_lateness_begin(struct job *job);
void job_lateness_add(struct job_lateness *lateness, const struct job_rank *rank,
		      const struct rec_arrivals *all);
/* Fill in the job's collectives, and free the rest. */
void job_lateness_end(struct job_lateness *lateness);

/* steps.c */

/* What the job would have gained, in nanoseconds. Arrays are by the rank's index. */
struct job_gains {
	double all;
	unsigned int nr_steps;		/* that all ranks have recorded */
	double mean_work;		/* of a rank */
	double by_cause[REC_NOISE_MAX];
	struct job_rank_gains {
		double noise[REC_NOISE_MAX];
		double excess[REC_NOISE_MAX];	/* the part that other ranks do not also have */
		double busiest;			/* its work above the mean, where it had most */
		double extra_work;		/* the same in all steps, so it may be below 0 */
		double extra_work_squares;	/* the sum of the squares of those terms */
		double suffered[REC_NOISE_MAX];	/* all its noise, whatever that cost */
	} *by_rank;
};

struct job_steps;

struct job_steps *job_steps_begin(struct job *job);
void job_steps_add(struct job_steps *steps, const struct job_rank *rank,
		   const struct rec_arrivals *all);
/* Read the ranks a second time, fill in @gains, and free the rest. */
void job_steps_end(struct job_steps *steps, struct job_gains *gains);

#endif /* KTAU_JOB_INTERNAL_H */
