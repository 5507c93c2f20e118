// SPDX-License-Identifier: MIT
/* The least, mean and most time of each region and cause across the ranks. */
#include <string.h>

#include "internal.h"

/* The least parts of its time that a sleeper is blocked, and without a CPU for any reason. */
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

static const uint8_t causes_of_builtins[KTAU_EV_FAULT + 1] = {
	[KTAU_EV_USER] = JOB_USER,
	[KTAU_EV_BLOCKED] = REC_NOISE_BLOCKED,
	[KTAU_EV_RUNNABLE] = REC_NOISE_RUNNABLE,
	[KTAU_EV_PREEMPTED] = REC_NOISE_PREEMPTED,
	[KTAU_EV_IRQ] = REC_NOISE_IRQ,
	[KTAU_EV_SOFTIRQ] = REC_NOISE_SOFTIRQ,
	[KTAU_EV_FAULT] = REC_NOISE_FAULT,
};

unsigned int job_cause_of(const struct rd_cell *event)
{
	return event->kind == RD_BUILTIN ? causes_of_builtins[event->id] : REC_NOISE_CALLS;
}

void job_causes_add(const struct rd_usage *usage, uint64_t ns[JOB_CAUSES])
{
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		if (RD_KIND(row->cell->kind) & RD_EVENTS)
			ns[job_cause_of(row->cell)] += row->excl_ns;
	}
}

static bool starts_or_ends_mpi(const struct rd_region *region)
{
	static const char *const names[] = { "MPI_Init", "MPI_Init_thread", "MPI_Finalize", NULL };

	return !region->root && g_strv_contains(names, region->name);
}

uint64_t job_causes_of(const struct rd_profile *profile, uint64_t ns[JOB_CAUSES])
{
	uint64_t total_ns = 0;

	memset(ns, 0, JOB_CAUSES * sizeof(*ns));
	for (uint32_t i = 0; i < profile->nr_regions; i++) {
		if (starts_or_ends_mpi(&profile->regions[i]))
			continue;
		job_causes_add(&profile->regions[i].self, ns);
		total_ns += profile->regions[i].excl_ns;
	}
	return total_ns;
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
struct tally {
	struct job_region region;
	const struct job_rank *rank;
	uint64_t incl_ns;
	uint64_t causes_ns[JOB_CAUSES];
};

static void settle(struct tally *tally)
{
	if (!tally->rank)
		return;
	spread_add(&tally->region.incl, tally->rank, tally->incl_ns);
	for (int i = 0; tally->rank->thread->watch && i < JOB_CAUSES; i++)
		spread_add(&tally->region.causes[i], tally->rank, tally->causes_ns[i]);
	*tally = (struct tally){ .region = tally->region };
}

/* @tallies is by name, and for the root by NULL. */
static void add_region(struct job *job, GHashTable *tallies, const struct job_rank *rank,
		       const struct rd_region *region)
{
	void *key = region->root ? NULL : (void *)region->name;
	struct tally *tally = g_hash_table_lookup(tallies, key);

	if (!tally) {
		tally = g_new0(struct tally, 1);
		tally->region.name = region->name;
		tally->region.root = region->root;
		g_hash_table_insert(tallies, key, tally);
		g_ptr_array_add(job->regions, tally);
	}
	if (tally->rank != rank)
		settle(tally);
	tally->rank = rank;
	tally->incl_ns += region->incl_ns;
	job_causes_add(&region->usage, tally->causes_ns);
}

static bool only_slept(const struct rd_profile *profile, const uint64_t *ns)
{
	uint64_t queued_ns = ns[REC_NOISE_RUNNABLE] + ns[REC_NOISE_PREEMPTED];
	uint64_t life_ns = profile->regions[0].incl_ns;

	return profile->nr_regions == 1 && !profile->nr_values && !profile->nr_marks &&
	       ns[REC_NOISE_BLOCKED] > ASLEEP * life_ns &&
	       ns[REC_NOISE_BLOCKED] + queued_ns > OFF_CPU * life_ns;
}

static void judge_other_thread(struct job *job, const struct rd_profile *profile, const uint64_t *ns)
{
	if (only_slept(profile, ns)) {
		g_hash_table_add(job->sleepers, (void *)profile->thread);
	} else if (ns[REC_NOISE_PREEMPTED] > job->worker_ns) {
		job->worker = profile->thread;
		job->worker_ns = ns[REC_NOISE_PREEMPTED];
	}
}

void job_drop_sleepers(const struct job *job, GPtrArray *threads)
{
	struct rd_thread *thread;
	unsigned int kept = 0;

	/* The report on a lone process has no section in which to say so. */
	if (job->ranks->len == 1)
		return;
	rd_for_each(thread, threads) {
		if (!g_hash_table_contains(job->sleepers, thread))
			threads->pdata[kept++] = thread;
	}
	g_ptr_array_set_size(threads, kept);
}

/* The other threads' roots are left out: a library's helpers sleep in theirs all the time. */
static void add_thread(struct job *job, GHashTable *tallies, const struct job_rank *rank,
		       const struct rd_thread *thread)
{
	struct rd_profile *profile = rd_profile_load_totals(job->rec, thread);
	uint64_t ns[JOB_CAUSES];

	for (uint32_t i = thread != rank->thread; i < profile->nr_regions; i++)
		add_region(job, tallies, rank, &profile->regions[i]);
	job_causes_of(profile, ns);
	if (thread != rank->thread)
		judge_other_thread(job, profile, ns);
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
	g_autoptr(GHashTable) tallies = g_hash_table_new(NULL, NULL);
	const struct rd_thread *thread;
	const struct job_rank *rank;
	struct tally *tally;

	job_for_each_rank(rank, job) {
		rd_for_each(thread, rank->process->threads)
			add_thread(job, tallies, rank, thread);
	}
	rd_for_each(tally, job->regions) {
		settle(tally);
		spread_end(&tally->region.incl, job->ranks->len);
		for (int i = 0; i < JOB_CAUSES; i++)
			spread_end(&tally->region.causes[i], job->nr_with_kernel);
	}
	for (int i = 0; i < JOB_CAUSES; i++)
		spread_end(&job->causes[i], job->nr_with_kernel);
	g_ptr_array_sort(job->regions, longest_first);
}
