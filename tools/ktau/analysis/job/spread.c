// SPDX-License-Identifier: MIT
/* The least, mean and most time of each region and cause across the ranks. */
#include <string.h>

#include "internal.h"

/*
 * An idle thread is blocked, and off the CPU for any reason, for at least these parts of its time.
 */
#define ASLEEP		0.9
#define OFF_CPU		0.99

const char *const job_cause_names[JOB_CAUSES] = {
	[REC_NOISE_PREEMPTED] = "preempted",
	[REC_NOISE_IRQ] = "irq",
	[REC_NOISE_SOFTIRQ] = "softirq",
	[REC_NOISE_FAULT] = "fault",
	[REC_NOISE_BLOCKED] = "blocked",
	[REC_NOISE_RUNNABLE] = "runnable",
	[REC_NOISE_CALLS] = "syscall",
	[JOB_USER] = "user",
};

static const uint8_t causes_of_builtins[RD_NR_BUILTINS] = {
	[KTAU_EV_USER] = JOB_USER,
	[KTAU_EV_BLOCKED] = REC_NOISE_BLOCKED,
	[KTAU_EV_RUNNABLE] = REC_NOISE_RUNNABLE,
	[KTAU_EV_PREEMPTED] = REC_NOISE_PREEMPTED,
	[KTAU_EV_IRQ] = REC_NOISE_IRQ,
	[KTAU_EV_SOFTIRQ] = REC_NOISE_SOFTIRQ,
	[KTAU_EV_FAULT] = REC_NOISE_FAULT,
	[RD_ENTRY] = JOB_USER,
	[RD_EXTRA(THROTTLED)] = REC_NOISE_PREEMPTED,
	[RD_EXTRA(TASK_WORK)] = REC_NOISE_CALLS,
	[RD_EXTRA(SIGNAL)] = REC_NOISE_CALLS,
	[RD_EXTRA(RECLAIM)] = REC_NOISE_CALLS,
	[RD_EXTRA(WORKER)] = REC_NOISE_CALLS,
};

unsigned int job_cause_of(const struct rd_cell *event)
{
	return event->kind == RD_BUILTIN ? causes_of_builtins[event->id] : REC_NOISE_CALLS;
}

static void add_causes(const struct rd_usage *usage, uint64_t ns[JOB_CAUSES])
{
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		if (RD_KIND(row->cell->kind) & RD_EVENTS)
			ns[job_cause_of(row->cell)] += row->excl_ns;
	}
}

bool job_starts_or_ends_mpi(const struct rd_region *region)
{
	static const char *const names[] = { "MPI_Init", "MPI_Init_thread", "MPI_Finalize", NULL };

	return !region->root && g_strv_contains(names, region->name);
}

/* The causes of a thread's time, but for starting and ending MPI. */
static void causes_of(const struct rd_profile *profile, uint64_t ns[JOB_CAUSES])
{
	memset(ns, 0, JOB_CAUSES * sizeof(*ns));
	for (uint32_t i = 0; i < profile->nr_regions; i++) {
		if (!job_starts_or_ends_mpi(&profile->regions[i]))
			add_causes(&profile->regions[i].self, ns);
	}
}

/* Until spread_end(), the mean is a sum. */
static void spread_add(struct job_spread *spread, const struct job_rank *rank, uint64_t ns)
{
	if (!spread->count || ns > spread->max_ns) {
		spread->max_ns = ns;
		spread->max_rank = rank->number;
	}
	spread->min_ns = spread->count++ ? MIN(spread->min_ns, ns) : ns;
	spread->mean_ns += ns;
}

static void spread_end(struct job_spread *spread, unsigned int nr_ranks)
{
	if (spread->count < nr_ranks)
		spread->min_ns = 0;
	spread->mean_ns /= MAX(nr_ranks, 1);
}

/* A region, with what the current rank's threads have had of it so far. */
struct region_sum {
	struct job_region region;
	const struct job_rank *rank;
	uint64_t incl_ns;
	uint64_t causes_ns[JOB_CAUSES];
};

static void finish_rank(struct region_sum *region_sum)
{
	if (!region_sum->rank)
		return;
	spread_add(&region_sum->region.incl, region_sum->rank, region_sum->incl_ns);
	for (int i = 0; region_sum->rank->thread->watch && i < JOB_CAUSES; i++)
		spread_add(&region_sum->region.causes[i], region_sum->rank,
			   region_sum->causes_ns[i]);
	*region_sum = (struct region_sum){ .region = region_sum->region };
}

/* @sums is by name, and for the root by NULL. */
static void add_region(struct job *job, GHashTable *sums, const struct job_rank *rank,
		       const struct rd_region *region)
{
	void *key = region->root ? NULL : (void *)region->name;
	struct region_sum *region_sum = g_hash_table_lookup(sums, key);

	if (!region_sum) {
		region_sum = g_new0(struct region_sum, 1);
		region_sum->region.name = region->name;
		region_sum->region.root = region->root;
		g_hash_table_insert(sums, key, region_sum);
		g_ptr_array_add(job->regions, region_sum);
	}
	if (region_sum->rank != rank)
		finish_rank(region_sum);
	region_sum->rank = rank;
	region_sum->incl_ns += region->incl_ns;
	add_causes(&region->usage, region_sum->causes_ns);
}

static bool only_slept(const struct rd_profile *profile, const uint64_t *ns)
{
	uint64_t queued_ns = ns[REC_NOISE_RUNNABLE] + ns[REC_NOISE_PREEMPTED];
	uint64_t life_ns = profile->regions[0].incl_ns;

	return profile->nr_regions == 1 && !profile->nr_values && !profile->nr_marks &&
	       ns[REC_NOISE_BLOCKED] > ASLEEP * life_ns &&
	       ns[REC_NOISE_BLOCKED] + queued_ns > OFF_CPU * life_ns;
}

static void classify_other_thread(struct job *job, struct job_rank *rank,
				  const struct rd_profile *profile, const uint64_t *ns)
{
	if (only_slept(profile, ns)) {
		g_hash_table_add(job->idle_threads, (void *)profile->thread);
		return;
	}
	rank->worker_ns = MAX(rank->worker_ns, ns[REC_NOISE_PREEMPTED]);
	if (ns[REC_NOISE_PREEMPTED] > job->worker_ns) {
		job->worker = profile->thread;
		job->worker_ns = ns[REC_NOISE_PREEMPTED];
	}
}

void job_drop_idle_threads(const struct job *job, GPtrArray *threads)
{
	struct rd_thread *thread;
	unsigned int kept = 0;

	/* The report on a lone process has no section in which to say so. */
	if (job->ranks->len == 1)
		return;
	rd_for_each(thread, threads) {
		if (!g_hash_table_contains(job->idle_threads, thread))
			threads->pdata[kept++] = thread;
	}
	g_ptr_array_set_size(threads, kept);
}

/* The other threads' roots are left out: a library's helpers sleep in theirs all the time. */
static void add_thread(struct job *job, GHashTable *sums, struct job_rank *rank,
		       const struct rd_thread *thread)
{
	struct rd_profile *profile = rd_profile_load_totals(job->rec, thread);
	uint64_t ns[JOB_CAUSES];

	for (uint32_t i = thread != rank->thread; i < profile->nr_regions; i++)
		add_region(job, sums, rank, &profile->regions[i]);
	causes_of(profile, ns);
	if (thread != rank->thread)
		classify_other_thread(job, rank, profile, ns);
	for (int i = 0; thread == rank->thread && thread->watch && i < JOB_CAUSES; i++)
		spread_add(&job->causes[i], rank, ns[i]);
	rd_profile_free(profile);
}

static int longest_first(const void *left, const void *right)
{
	const struct job_region *const *a = left, *const *b = right;

	return rd_descending((*a)->incl.max_ns, (*b)->incl.max_ns);
}

void job_find_spread(struct job *job)
{
	g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
	const struct rd_thread *thread;
	struct region_sum *region_sum;
	struct job_rank *rank;

	job_for_each_rank(rank, job) {
		rd_for_each(thread, rank->process->threads) {
			if (!thread->absent)
				add_thread(job, sums, rank, thread);
		}
	}
	rd_for_each(region_sum, job->regions) {
		finish_rank(region_sum);
		spread_end(&region_sum->region.incl, job->ranks->len);
		for (int i = 0; i < JOB_CAUSES; i++)
			spread_end(&region_sum->region.causes[i], job->nr_with_kernel);
	}
	for (int i = 0; i < JOB_CAUSES; i++)
		spread_end(&job->causes[i], job->nr_with_kernel);
	g_ptr_array_sort(job->regions, longest_first);
}
