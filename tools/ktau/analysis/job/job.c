// SPDX-License-Identifier: MIT
/* Finds a recording's ranks, and ranks what held them back. */
#include <math.h>
#include <string.h>

#include "internal.h"

/* A rank is not worth naming if it has less than this part of what the worst has. */
#define COMPARABLE	0.1
#define MAX_DELAYS	1000

/*
 * Equal work never takes quite equal time. A rank's work counts as more than the mean if it is more
 * by LARGE_EXCESS, or by STEADY_EXCESS and in too many steps for that to be chance. Without kernel
 * time, work holds the rank's noise too, and must differ by more.
 */
#define LEAST_EXCESS_NS		1e6
#define STEADY_EXCESS		0.025
#define STEADY_SIGMAS		4
#define LARGE_EXCESS		0.1
#define WITHOUT_KERNEL		2

static const struct rd_blob *last_arrivals(const struct rd_process *process)
{
	for (unsigned int i = process->blobs->len; i--; ) {
		const struct rd_blob *blob = &g_array_index(process->blobs, struct rd_blob, i);

		if (!strcmp(blob->type, REC_BLOB_ARRIVALS))
			return blob;
	}
	return NULL;
}

/* A rank's children and wrapper scripts may have its number too: those that used MPI come first. */
static int by_number(const void *left, const void *right)
{
	const struct job_rank *a = left, *b = right;

	if (a->number != b->number)
		return a->number < b->number ? -1 : 1;
	return !a->process->blobs->len - !b->process->blobs->len;
}

static void keep_one_of_each(struct job *job)
{
	struct job_rank *ranks = (void *)job->ranks->data, *rank;
	unsigned int kept = 0;

	job_for_each_rank(rank, job) {
		if (!kept || ranks[kept - 1].number != rank->number)
			ranks[kept++] = *rank;
		else if (rank->arrivals && !ranks[kept - 1].arrivals)
			ranks[kept - 1] = *rank;
		else if (rank->arrivals)
			job->ambiguous = true;
	}
	g_array_set_size(job->ranks, kept);
}

static struct job *job_find(struct rd_recording *rec)
{
	struct job *job = g_new0(struct job, 1);
	struct rd_process *process;

	job->rec = rec;
	job->ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank));
	job->regions = g_ptr_array_new_with_free_func(g_free);
	job->collectives = g_ptr_array_new();
	job->stragglers = g_array_new(FALSE, FALSE, sizeof(struct job_delay));
	job->imbalance = g_array_new(FALSE, FALSE, sizeof(struct job_delay));
	job->noise = g_array_new(FALSE, FALSE, sizeof(struct job_delay));
	job->idle_threads = g_hash_table_new(NULL, NULL);

	rd_for_each(process, rec->processes) {
		struct job_rank rank = {
			.number = process->rank,
			.host = process->source->host,
			.process = process,
			.arrivals = last_arrivals(process),
		};

		if (process->rank < 0 || !process->threads->len)
			continue;
		rank.thread = rank.arrivals && rank.arrivals->thread ? rank.arrivals->thread :
								       process->threads->pdata[0];
		if (!rank.thread->absent)
			g_array_append_val(job->ranks, rank);
	}
	if (!job->ranks->len) {
		job_free(job);
		return NULL;
	}
	g_array_sort(job->ranks, by_number);
	keep_one_of_each(job);
	return job;
}

void job_free(struct job *job)
{
	struct job_collective *collective;

	if (!job)
		return;
	rd_for_each(collective, job->collectives) {
		g_ptr_array_unref(collective->late_ranks);
		g_free(collective);
	}
	g_ptr_array_unref(job->collectives);
	g_ptr_array_unref(job->regions);
	g_array_unref(job->stragglers);
	g_array_unref(job->imbalance);
	g_array_unref(job->noise);
	g_hash_table_unref(job->idle_threads);
	g_array_unref(job->ranks);
	g_free(job);
}

void job_align(struct rd_recording *rec)
{
	struct job *job = job_find(rec);

	if (job)
		job_find_clocks(job, true);
	job_free(job);
}

/* A delay whose cause is known only by its class, and has no name yet. */
struct finding {
	struct job_delay delay;
	unsigned int cause;
};

static int worst_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return rd_descending(a->delay.delay_ns, b->delay.delay_ns);
}

static void add_finding(GArray *findings, const struct job_rank *rank, unsigned int cause,
			double ns)
{
	struct finding finding = { { .rank = rank, .delay_ns = rd_round(ns) }, cause };

	if (finding.delay.delay_ns)
		g_array_append_val(findings, finding);
}

/* Move the worst @findings to @delays, with names. */
static void list_worst(struct job *job, GArray *findings, GArray *delays)
{
	g_array_sort(findings, worst_first);
	for (unsigned int i = 0; i < MIN(findings->len, MAX_DELAYS); i++) {
		struct finding *finding = &g_array_index(findings, struct finding, i);

		finding->delay.cause = job_cause_names[finding->cause];
		if (finding->cause != JOB_USER)
			job_name_cause(job, finding->cause, &finding->delay);
		g_array_append_val(delays, finding->delay);
	}
	g_array_set_size(findings, 0);
}

static double imbalance_of(const struct job *job, const struct job_gains *gains,
			   const struct job_rank_gains *gain)
{
	double mean_ns = gains->mean_work * (job_lacks_kernel_time(job) ? WITHOUT_KERNEL : 1);
	bool steady = gain->extra_work > STEADY_SIGMAS * sqrt(gain->extra_work_squares);

	if (gain->extra_work < MAX(LEAST_EXCESS_NS, (steady ? STEADY_EXCESS : LARGE_EXCESS) * mean_ns))
		return 0;
	return MIN(gain->busiest, gain->extra_work);
}

static double gain_of(const struct job *job, const struct job_gains *gains,
		      const struct job_rank *rank, unsigned int cause)
{
	const struct job_rank_gains *gain = &gains->by_rank[job_rank_index(job, rank)];

	return cause == JOB_USER ? imbalance_of(job, gains, gain) : gain->excess[cause];
}

static void find_ranks(struct job *job, const struct job_gains *gains, unsigned int cause,
		       GArray *findings)
{
	const struct job_rank *rank;
	double sum = 0, most = 0;

	job_for_each_rank(rank, job) {
		sum += gain_of(job, gains, rank, cause);
		most = MAX(most, gain_of(job, gains, rank, cause));
	}
	if (sum < JOB_NOTABLE * job->span_ns)
		return;
	job_for_each_rank(rank, job) {
		if (gain_of(job, gains, rank, cause) >= COMPARABLE * most)
			add_finding(findings, rank, cause, gain_of(job, gains, rank, cause));
	}
}

static const struct job_rank *noisiest(const struct job *job, const struct job_gains *gains,
				       enum rec_noise cause)
{
	unsigned int worst = 0;

	for (unsigned int i = 0; i < job->ranks->len; i++) {
		const struct job_rank_gains *a = &gains->by_rank[i], *b = &gains->by_rank[worst];

		/* Noise that two ranks have in the same steps is the fault of neither alone. */
		if (a->noise[cause] > b->noise[cause] ||
		    (a->noise[cause] == b->noise[cause] && a->suffered[cause] > b->suffered[cause]))
			worst = i;
	}
	return &g_array_index(job->ranks, struct job_rank, worst);
}

static uint64_t uneven_ns(const struct job *job, const struct job_gains *gains)
{
	double ns = 0;

	for (unsigned int i = 0; i < job->ranks->len; i++)
		ns += gains->by_rank[i].busiest - imbalance_of(job, gains, &gains->by_rank[i]);
	return rd_round(ns);
}

/* A rank that spins while one of its other threads is preempted only seems to work. */
static void discount_workers(const struct job *job, struct job_gains *gains)
{
	const struct job_rank *rank;
	double mean_ns = 0;

	job_for_each_rank(rank, job)
		mean_ns += (double)rank->worker_ns / job->ranks->len;
	job_for_each_rank(rank, job) {
		struct job_rank_gains *gain = &gains->by_rank[job_rank_index(job, rank)];
		double ns = MAX(rank->worker_ns - mean_ns, 0);

		gain->extra_work -= ns;
		gain->busiest -= MIN(ns, gain->busiest);
	}
}

static void list_delays(struct job *job, const struct job_gains *gains)
{
	g_autoptr(GArray) findings = g_array_new(FALSE, FALSE, sizeof(struct finding));

	job->nr_steps = gains->nr_steps;
	job->noise_ns = rd_round(gains->all);
	for (unsigned int cause = 0; cause < REC_NOISE_MAX; cause++)
		find_ranks(job, gains, cause, findings);
	list_worst(job, findings, job->stragglers);

	find_ranks(job, gains, JOB_USER, findings);
	list_worst(job, findings, job->imbalance);
	job->uneven_ns = uneven_ns(job, gains);

	for (unsigned int cause = 0; cause < REC_NOISE_MAX; cause++)
		add_finding(findings, noisiest(job, gains, cause), cause, gains->by_cause[cause]);
	list_worst(job, findings, job->noise);
}

static void find_delays(struct job *job)
{
	struct job_gains gains = { .by_rank = g_new0(struct job_rank_gains, job->ranks->len) };
	struct job_lateness *lateness = job_lateness_begin(job);
	struct job_steps *steps = job_steps_begin(job);
	struct job_rank *rank;

	job_for_each_rank(rank, job) {
		g_autofree struct rec_arrivals *all = job_arrivals_load(job, rank);
		uint64_t span_ns;

		if (!all) {
			rank->arrivals = NULL;
			continue;
		}
		span_ns = all->end_ns - all->start_ns;
		job->span_ns = job->nr_analysed++ ? MIN(job->span_ns, span_ns) : span_ns;
		job->size = MAX(job->size, all->ranks);
		for (int kind = 0; kind < REC_SAMPLE_KINDS; kind++)
			job->sampled |= all->samples[kind].threshold > 0;
		job_lateness_add(lateness, rank, all);
		job_steps_add(steps, rank, all);
	}
	job_lateness_end(lateness);
	job_steps_end(steps, &gains);
	discount_workers(job, &gains);
	list_delays(job, &gains);
	g_free(gains.by_rank);
}

struct job *job_analyse(struct rd_recording *rec)
{
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
	struct job *job = job_find(rec);
	const struct job_rank *rank;

	if (!job)
		return NULL;
	job_for_each_rank(rank, job) {
		g_hash_table_add(hosts, (void *)rank->host);
		job->nr_with_kernel += !!rank->thread->watch;
	}
	job->nr_hosts = g_hash_table_size(hosts);
	job_find_clocks(job, false);
	job_find_spread(job);
	/* The arrivals at collectives are those of the whole run. */
	if (!job->ambiguous && !rec->partial)
		find_delays(job);
	return job;
}
