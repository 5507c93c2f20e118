// SPDX-License-Identifier: MIT
/*
 * Which rank came last to each collective, and why.
 *
 * A rank's lateness is how long after the mean of the others it arrived. That is split in order:
 * first the noise that it had beyond their mean, which is the kernel's part; then its extra waiting
 * in earlier MPI calls, which is due to other ranks. The rest is its own work.
 */
#include "internal.h"

/* One rank's times before a collective, or the sum of those of several ranks. */
struct timing {
	double enter_ns;
	double start_ns;
	double noise_ns;
	double waited_ns;
};

/* One call of a collective, as all of its ranks saw it. */
struct instance {
	uint64_t id;
	const char *name;	/* NULL if the ranks disagree */
	uint32_t ranks;
	uint32_t seen;
	uint64_t origin_ns;	/* the times in @timing and @sum count from here */
	double chance;
	const struct job_rank *last;
	double carried_ns;	/* noise that @last carried over from the call before */
	struct timing timing;		/* of @last */
	struct timing sum;
};

struct job_lateness {
	struct job *job;
	GHashTable *instances;
};

struct job_lateness *job_lateness_begin(struct job *job)
{
	struct job_lateness *lateness = g_new(struct job_lateness, 1);

	lateness->job = job;
	lateness->instances = g_hash_table_new_full(job_hash_id, g_int64_equal, g_free, NULL);
	return lateness;
}

/* Without one clock, the end of a collective that synchronizes is the best common instant. */
static double common_time(const struct job *job, const struct instance *instance,
			  const struct job_rank *rank, const struct rec_arrival *arrival,
			  uint64_t ns)
{
	if (job->clock.state == JOB_CLOCK_WALL && arrival->flags & REC_ARRIVAL_SYNCHRONIZES)
		return -(double)(arrival->exit_ns - ns);
	return (int64_t)(rd_time(rank->process, ns) - instance->origin_ns);
}

/* The wall clocks of two hosts may differ by more than any rank is late. */
static bool has_common_time(const struct job *job, const struct rec_arrival *arrival)
{
	return job->clock.state != JOB_CLOCK_WALL || job->nr_hosts == 1 ||
	       arrival->flags & REC_ARRIVAL_SYNCHRONIZES;
}

static void add_arrival(const struct job *job, struct instance *instance,
			const struct job_rank *rank, const struct rec_arrival *arrival)
{
	struct timing timing = {
		.enter_ns = common_time(job, instance, rank, arrival, arrival->enter_ns),
		.start_ns = common_time(job, instance, rank, arrival, arrival->start_ns),
		.noise_ns = job_sum(arrival->before_ns, REC_NOISE_MAX),
		.waited_ns = arrival->waited_ns,
	};

	if (!instance->seen++ || timing.enter_ns > instance->timing.enter_ns) {
		instance->last = rank;
		instance->timing = timing;
		instance->carried_ns = job_sum(arrival->carried_ns, REC_NOISE_FORCED);
	}
	instance->sum.enter_ns += timing.enter_ns;
	instance->sum.start_ns += timing.start_ns;
	instance->sum.noise_ns += timing.noise_ns;
	instance->sum.waited_ns += timing.waited_ns;
}

static struct instance *instance_of(struct job_lateness *lateness, const struct job_rank *rank,
				    const struct rec_arrival *arrival, const char *name)
{
	struct instance *instance = g_hash_table_lookup(lateness->instances, &arrival->id);

	if (!instance) {
		instance = g_new(struct instance, 1);
		*instance = (struct instance){
			.id = arrival->id,
			.name = name,
			.ranks = arrival->ranks,
			.origin_ns = rd_time(rank->process, arrival->enter_ns),
			.chance = 1,
		};
		g_hash_table_add(lateness->instances, instance);
	}
	if (instance->name != name)
		instance->name = NULL;
	return instance;
}

void job_lateness_add(struct job_lateness *lateness, const struct job_rank *rank,
		      const struct rec_arrivals *all)
{
	const char **names = g_new(const char *, all->names.count);
	const struct rec_arrival *arrival;

	for (uint32_t i = 0; i < all->names.count; i++)
		names[i] = rd_intern(lateness->job->rec, rd_row_at(all, &all->names, i));
	for (int kind = 0; kind < REC_SAMPLE_KINDS; kind++) {
		const struct rec_arrival_sample *sample = &all->samples[kind];

		rd_each_row(arrival, all, sample->arrivals) {
			struct instance *instance;

			if (!has_common_time(lateness->job, arrival))
				continue;
			instance = instance_of(lateness, rank, arrival, names[arrival->name]);
			instance->chance = MIN(instance->chance,
					       job_arrival_chance(sample, arrival));
			add_arrival(lateness->job, instance, rank, arrival);
		}
	}
	g_free(names);
}

/* How much more of a figure the last rank had than the mean of the others. */
#define excess_of_last(instance, figure) \
	MAX(((instance)->timing.figure * (instance)->seen - (instance)->sum.figure) / \
	    ((instance)->seen - 1), 0)

static void split_lateness(const struct instance *instance, struct job_late_rank *late_rank)
{
	double late_ns = excess_of_last(instance, enter_ns);
	double late_start_ns = excess_of_last(instance, start_ns);
	double carried_ns = MIN(instance->carried_ns, late_start_ns);
	double kernel_ns = MIN(excess_of_last(instance, noise_ns) + carried_ns, late_ns);
	double waiting_ns = MIN(excess_of_last(instance, waited_ns) + late_start_ns - carried_ns,
				late_ns - kernel_ns);

	late_rank->times += 1 / instance->chance;
	late_rank->kernel_ns += kernel_ns / instance->chance;
	late_rank->waiting_ns += waiting_ns / instance->chance;
	late_rank->own_ns += (late_ns - kernel_ns - waiting_ns) / instance->chance;
}

static guint hash_late_rank(const void *key)
{
	const struct job_late_rank *late_rank = key;

	return g_direct_hash(late_rank->collective) * 31 + late_rank->rank->number;
}

static gboolean same_late_rank(const void *left, const void *right)
{
	const struct job_late_rank *a = left, *b = right;

	return a->collective == b->collective && a->rank == b->rank;
}

static struct job_collective *collective_of(struct job *job, GHashTable *by_name, const char *name)
{
	struct job_collective *collective = g_hash_table_lookup(by_name, name);

	if (!collective) {
		collective = g_new0(struct job_collective, 1);
		collective->name = name;
		collective->late_ranks = g_ptr_array_new_with_free_func(g_free);
		g_hash_table_insert(by_name, (void *)name, collective);
		g_ptr_array_add(job->collectives, collective);
	}
	return collective;
}

static struct job_late_rank *late_rank_of(struct job_collective *collective, GHashTable *known,
					  const struct job_rank *rank)
{
	struct job_late_rank key = { .collective = collective->name, .rank = rank };
	struct job_late_rank *late_rank = g_hash_table_lookup(known, &key);

	if (!late_rank) {
		late_rank = g_memdup(&key, sizeof(key));
		g_hash_table_add(known, late_rank);
		g_ptr_array_add(collective->late_ranks, late_rank);
	}
	return late_rank;
}

static int latest_first(const void *left, const void *right)
{
	const struct job_late_rank *const *a = left, *const *b = right;

	return rd_descending(rd_round(job_late_rank_ns(*a)), rd_round(job_late_rank_ns(*b))) ?:
	       rd_descending((*b)->rank->number, (*a)->rank->number);
}

static int most_delayed_first(const void *left, const void *right)
{
	const struct job_collective *const *a = left, *const *b = right;

	return rd_descending(rd_round((*a)->late_ns), rd_round((*b)->late_ns)) ?:
	       g_strcmp0((*a)->name, (*b)->name);
}

/* If some ranks were not traced, a collective of the whole job is analysed among the others. */
static bool is_complete(const struct job *job, const struct instance *instance)
{
	return instance->name && instance->seen > 1 &&
	       instance->seen == MIN(instance->ranks, job->nr_analysed);
}

void job_lateness_end(struct job_lateness *lateness)
{
	g_autoptr(GHashTable) known = g_hash_table_new(hash_late_rank, same_late_rank);
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
	struct job *job = lateness->job;
	struct job_collective *collective;
	struct job_late_rank *late_rank;
	struct instance *instance;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, lateness->instances);
	while (g_hash_table_iter_next(&iter, (void **)&instance, NULL)) {
		if (!is_complete(job, instance))
			continue;
		collective = collective_of(job, by_name, instance->name);
		split_lateness(instance, late_rank_of(collective, known, instance->last));
	}
	rd_for_each(collective, job->collectives) {
		g_ptr_array_sort(collective->late_ranks, latest_first);
		rd_for_each(late_rank, collective->late_ranks) {
			collective->calls += late_rank->times;
			collective->late_ns += job_late_rank_ns(late_rank);
		}
	}
	g_ptr_array_sort(job->collectives, most_delayed_first);
	g_hash_table_unref(lateness->instances);
	g_free(lateness);
}
