// SPDX-License-Identifier: MIT
/*
 * How much sooner a job would have ended without its noise.
 *
 * Collectives that synchronize all ranks cut the job into steps, and a step takes as long as its
 * most demanding rank. A rank's demand is its own work and its noise. Its waiting in MPI calls is
 * not, since that shrinks when others are quicker; so a rank that only passed a delay on is not
 * blamed. Taking noise away gains what the greatest demand then falls by.
 *
 * Noise within the collective itself counts in two ways: as far as it kept every rank inside, and
 * as far as it made the rank start the next step after the others.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

struct step {
	uint64_t id;
	unsigned int seen;
	double chance;		/* of being in the sample */

	/* These are set by the first pass over the ranks. */
	uint64_t start_ns;	/* the earliest */
	double shortest_ns;	/* that a rank spent in the collective */
	double quietest_ns;	/* likewise, without its noise */
	double waited_ns;	/* the least that a rank waited before it */
	double total_work_ns;
	unsigned int noisiest;	/* the rank with most noise in it */
	float inside_noise_ns[REC_NOISE_FORCED];

	/* These are set by the second pass. */
	unsigned int slowest;
	double demand_ns;
	double noise_ns[REC_NOISE_MAX];
	double floor_ns;			/* of the slowest: see floor_of() */
	double second_ns;			/* the highest floor of the others */
	double without_ns[REC_NOISE_MAX];	/* the highest, with that cause gone everywhere */
	unsigned int busiest;
	double work_ns;				/* the greatest, with all causes gone */
};

struct job_steps {
	struct job *job;
	GHashTable *steps;
	double (*rates)[REC_NOISE_MAX];	/* by rank: noise for each nanosecond of exposure */
};

struct job_steps *job_steps_begin(struct job *job)
{
	struct job_steps *steps = g_new(struct job_steps, 1);

	steps->job = job;
	steps->steps = g_hash_table_new_full(job_hash_id, g_int64_equal, g_free, NULL);
	steps->rates = g_malloc0_n(job->ranks->len, sizeof(*steps->rates));
	return steps;
}

static double work_of(const struct rec_arrival *a)
{
	double ns = a->enter_ns - a->start_ns;

	return MAX(ns - a->waited_ns - job_sum(a->before_ns, REC_NOISE_MAX), 0);
}

static struct step *step_of(struct job_steps *steps, uint64_t id)
{
	struct step *step = g_hash_table_lookup(steps->steps, &id);

	if (!step) {
		step = g_new(struct step, 1);
		*step = (struct step){
			.id = id,
			.chance = 1,
			.start_ns = UINT64_MAX,
			.shortest_ns = INFINITY,
			.quietest_ns = INFINITY,
			.waited_ns = INFINITY,
		};
		g_hash_table_add(steps->steps, step);
	}
	return step;
}

static void add_arrival(struct step *step, unsigned int rank, const struct rec_arrival *a)
{
	double noise_ns = job_sum(a->during_ns, REC_NOISE_FORCED);
	double inside_ns = a->exit_ns - a->enter_ns;

	step->seen++;
	step->total_work_ns += work_of(a);
	step->waited_ns = MIN(step->waited_ns, a->waited_ns);
	step->shortest_ns = MIN(step->shortest_ns, inside_ns);
	step->quietest_ns = MIN(step->quietest_ns, MAX(inside_ns - noise_ns, 0));
	if (noise_ns > job_sum(step->inside_noise_ns, REC_NOISE_FORCED)) {
		step->noisiest = rank;
		memcpy(step->inside_noise_ns, a->during_ns, sizeof(step->inside_noise_ns));
	}
}

/* Preemptions and interrupts grow with elapsed time. All other noise grows with work. */
static bool grows_with_time(enum rec_noise cause)
{
	return cause == REC_NOISE_PREEMPTED || cause == REC_NOISE_IRQ || cause == REC_NOISE_SOFTIRQ;
}

void job_steps_add(struct job_steps *steps, const struct job_rank *rank,
		   const struct rec_arrivals *all)
{
	const struct rec_arrival_sample *sample = &all->samples[REC_SAMPLE_STEPS];
	unsigned int index = job_rank_index(steps->job, rank);
	double *rates = steps->rates[index], time_ns = 1, work_ns = 1;
	const struct rec_arrival *a;

	rd_each_row(a, all, sample->arrivals) {
		double chance = job_arrival_chance(sample, a), weight = 1 / chance;
		struct step *step = step_of(steps, a->id);

		step->chance = MIN(step->chance, chance);
		step->start_ns = MIN(step->start_ns, rd_time(rank->process, a->start_ns));
		add_arrival(step, index, a);

		time_ns += weight * (a->exit_ns - a->start_ns);
		work_ns += weight * work_of(a);
		for (int i = 0; i < REC_NOISE_MAX; i++)
			rates[i] += weight * (a->before_ns[i] +
					      (i < REC_NOISE_FORCED ? a->during_ns[i] : 0));
	}
	for (int i = 0; i < REC_NOISE_MAX; i++)
		rates[i] /= grows_with_time(i) ? time_ns : work_ns;
}

/* The part of the noise in the previous collective that delayed this rank's start. */
static double carried_part(const struct job *job, const struct step *step,
			   const struct job_rank *rank, const struct rec_arrival *a)
{
	double carried_ns = job_sum(a->carried_ns, REC_NOISE_FORCED);
	uint64_t late_ns = rd_minus(rd_time(rank->process, a->start_ns), step->start_ns);

	if (job->clock.state == JOB_CLOCK_WALL || !carried_ns)
		return 0;
	return MIN(rd_minus(late_ns, job->clock.error_ns) / carried_ns, 1);
}

/*
 * Returns what a rank would demand if the slowest rank were quicker. It would wait less, and so
 * miss the noise of that time. Fills in @kept_ns with the noise that it would still have.
 */
static double floor_of(const struct step *step, const struct rec_arrival *a, const double *noise_ns,
		       double *kept_ns)
{
	double floor_ns = work_of(a);
	double kept = (floor_ns + step->waited_ns + 1) / (floor_ns + a->waited_ns + 1);

	for (int i = 0; i < REC_NOISE_MAX; i++) {
		kept_ns[i] = noise_ns[i] * (grows_with_time(i) ? kept : 1);
		floor_ns += kept_ns[i];
	}
	return floor_ns;
}

static void add_demand(const struct job *job, struct step *step, const struct job_rank *rank,
		       const struct rec_arrival *a)
{
	double part = carried_part(job, step, rank, a), noise_ns[REC_NOISE_MAX];
	double work_ns = work_of(a), demand_ns = work_ns, kept_ns[REC_NOISE_MAX], floor_ns;

	for (int i = 0; i < REC_NOISE_MAX; i++) {
		noise_ns[i] = a->before_ns[i] + (i < REC_NOISE_FORCED ? part * a->carried_ns[i] : 0);
		demand_ns += noise_ns[i];
	}
	floor_ns = floor_of(step, a, noise_ns, kept_ns);
	for (int i = 0; i < REC_NOISE_MAX; i++)
		step->without_ns[i] = MAX(step->without_ns[i], floor_ns - kept_ns[i]);

	step->second_ns = MAX(step->second_ns,
			      demand_ns > step->demand_ns ? step->floor_ns : floor_ns);
	if (demand_ns > step->demand_ns) {
		step->slowest = job_rank_index(job, rank);
		step->demand_ns = demand_ns;
		step->floor_ns = floor_ns;
		memcpy(step->noise_ns, noise_ns, sizeof(noise_ns));
	}
	if (work_ns > step->work_ns) {
		step->busiest = job_rank_index(job, rank);
		step->work_ns = work_ns;
	}
}

static void compare_with_mean(const struct step *step, const struct rec_arrival *a,
			      struct job_rank_gains *gains)
{
	double extra_ns = (work_of(a) - step->total_work_ns / step->seen) / step->chance;

	gains->extra_work += extra_ns;
	gains->extra_work_squares += extra_ns * extra_ns;
	for (int i = 0; i < REC_NOISE_MAX; i++)
		gains->suffered[i] += a->before_ns[i] / step->chance;
}

static void add_rank_demand(struct job_steps *steps, const struct job_rank *rank,
			    struct job_rank_gains *gains)
{
	g_autofree struct rec_arrivals *all = job_arrivals_load(steps->job, rank);
	const struct rec_arrival *a;

	if (!all)
		return;
	rd_each_row(a, all, all->samples[REC_SAMPLE_STEPS].arrivals) {
		struct step *step = step_of(steps, a->id);

		if (step->seen != steps->job->nr_analysed)
			continue;
		add_demand(steps->job, step, rank, a);
		compare_with_mean(step, a, gains);
	}
}

static int ascending(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/*
 * Replace each rate by the part of it that exceeds the lower quartile. Rates are compared, not
 * totals, because a rank with more work has more ticks and faults through no fault of the kernel.
 */
static void find_excess(struct job_steps *steps, enum rec_noise cause)
{
	const struct job *job = steps->job;
	g_autofree double *sorted = g_new0(double, job->ranks->len);
	const struct job_rank *rank;
	unsigned int count = 0;
	double usual;

	job_for_each_rank(rank, job) {
		if (rank->arrivals && rank->thread->watch)
			sorted[count++] = steps->rates[job_rank_index(job, rank)][cause];
	}
	qsort(sorted, count, sizeof(*sorted), ascending);
	usual = count > 1 ? sorted[(count - 1) / 4] : 0;
	for (unsigned int i = 0; i < job->ranks->len; i++) {
		double *rate = &steps->rates[i][cause];

		*rate = *rate > usual ? 1 - usual / *rate : 0;
	}
}

static void charge(const struct job_steps *steps, const struct step *step, struct job_gains *gains,
		   unsigned int rank, enum rec_noise cause, double noise_ns, double limit_ns)
{
	double excess_ns = noise_ns * steps->rates[rank][cause];

	gains->by_rank[rank].noise[cause] += MIN(noise_ns, limit_ns) / step->chance;
	gains->by_rank[rank].excess[cause] += MIN(excess_ns, limit_ns) / step->chance;
}

static void add_gains(const struct job_steps *steps, const struct step *step,
		      struct job_gains *gains)
{
	double inside_noise_ns = job_sum(step->inside_noise_ns, REC_NOISE_FORCED);
	double common_delay_ns = MIN(step->shortest_ns - step->quietest_ns, inside_noise_ns);

	for (int i = 0; i < REC_NOISE_MAX; i++) {
		charge(steps, step, gains, step->slowest, i, step->noise_ns[i],
		       step->demand_ns - step->second_ns);
		gains->by_cause[i] +=
			MIN(step->noise_ns[i],
			    step->demand_ns - step->without_ns[i]) / step->chance;
	}
	for (int i = 0; common_delay_ns > 0 && i < REC_NOISE_FORCED; i++) {
		double ns = common_delay_ns * step->inside_noise_ns[i] / inside_noise_ns;

		charge(steps, step, gains, step->noisiest, i, ns, ns);
		gains->by_cause[i] += ns / step->chance;
	}
	gains->all += (step->demand_ns - step->work_ns + common_delay_ns) / step->chance;
	gains->by_rank[step->busiest].busiest +=
		(step->work_ns - step->total_work_ns / step->seen) / step->chance;
	gains->mean_work += step->total_work_ns / step->seen / step->chance;
	gains->nr_steps++;
}

void job_steps_end(struct job_steps *steps, struct job_gains *gains)
{
	const struct job_rank *rank;
	GHashTableIter iter;
	struct step *step;

	job_for_each_rank(rank, steps->job)
		add_rank_demand(steps, rank, &gains->by_rank[job_rank_index(steps->job, rank)]);
	for (int i = 0; i < REC_NOISE_MAX; i++)
		find_excess(steps, i);

	g_hash_table_iter_init(&iter, steps->steps);
	while (g_hash_table_iter_next(&iter, (void **)&step, NULL)) {
		if (step->seen && step->seen == steps->job->nr_analysed)
			add_gains(steps, step, gains);
	}
	g_hash_table_unref(steps->steps);
	g_free(steps->rates);
	g_free(steps);
}
