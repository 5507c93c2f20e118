// SPDX-License-Identifier: MIT
/*
 * Who came last to each collective, and why.
 *
 * A rank's lateness is its lead over the mean of the others. As much of it as the rank had more
 * noise than they is the kernel's; then as much as it waited longer in earlier MPI calls is
 * other ranks'; the rest is its own work.
 */
#include "internal.h"

/* One rank's way to a collective, or the sum of several. */
struct way {
	double enter_ns;
	double start_ns;
	double noise_ns;
	double waited_ns;
};

struct meeting {
	uint64_t id;
	const char *name;	/* NULL if the ranks disagree */
	uint32_t ranks;
	uint32_t seen;
	uint64_t origin_ns;	/* of the times in the ways */
	double chance;
	const struct job_rank *last;
	double carried_ns;	/* into the way of the last */
	struct way way;		/* likewise */
	struct way sum;
};

struct job_latecomers {
	struct job *job;
	GHashTable *meetings;
};

struct job_latecomers *job_latecomers_begin(struct job *job)
{
	struct job_latecomers *latecomers = g_new(struct job_latecomers, 1);

	latecomers->job = job;
	latecomers->meetings = g_hash_table_new_full(job_hash_id, g_int64_equal, g_free, NULL);
	return latecomers;
}

/* Without one clock, the end of a collective that synchronizes is the best common instant. */
static double when(const struct job *job, const struct meeting *meeting,
		   const struct job_rank *rank, const struct rec_arrival *arrival, uint64_t ns)
{
	if (job->clock.state == JOB_CLOCK_WALL && arrival->flags & REC_ARRIVAL_SYNCHRONIZES)
		return -(double)(arrival->exit_ns - ns);
	return (int64_t)(rd_time(rank->process, ns) - meeting->origin_ns);
}

static void attend(const struct job *job, struct meeting *meeting, const struct job_rank *rank,
		   const struct rec_arrival *arrival)
{
	struct way way = {
		.enter_ns = when(job, meeting, rank, arrival, arrival->enter_ns),
		.start_ns = when(job, meeting, rank, arrival, arrival->start_ns),
		.noise_ns = job_sum(arrival->before_ns, REC_NOISE_MAX),
		.waited_ns = arrival->waited_ns,
	};

	if (!meeting->seen++ || way.enter_ns > meeting->way.enter_ns) {
		meeting->last = rank;
		meeting->way = way;
		meeting->carried_ns = job_sum(arrival->carried_ns, REC_NOISE_FORCED);
	}
	meeting->sum.enter_ns += way.enter_ns;
	meeting->sum.start_ns += way.start_ns;
	meeting->sum.noise_ns += way.noise_ns;
	meeting->sum.waited_ns += way.waited_ns;
}

static struct meeting *meeting_of(struct job_latecomers *latecomers, const struct job_rank *rank,
				  const struct rec_arrival *arrival, const char *name)
{
	struct meeting *meeting = g_hash_table_lookup(latecomers->meetings, &arrival->id);

	if (!meeting) {
		meeting = g_new(struct meeting, 1);
		*meeting = (struct meeting){
			.id = arrival->id,
			.name = name,
			.ranks = arrival->ranks,
			.origin_ns = rd_time(rank->process, arrival->enter_ns),
			.chance = 1,
		};
		g_hash_table_add(latecomers->meetings, meeting);
	}
	if (meeting->name != name)
		meeting->name = NULL;
	return meeting;
}

void job_latecomers_add(struct job_latecomers *latecomers, const struct job_rank *rank,
			const struct rec_arrivals *all)
{
	const char **names = g_new(const char *, all->names.count);
	const struct rec_arrival *arrival;

	for (uint32_t i = 0; i < all->names.count; i++)
		names[i] = rd_intern(latecomers->job->rec, job_row(all, &all->names, i));
	for (int kind = 0; kind < REC_SAMPLE_KINDS; kind++) {
		const struct rec_arrival_sample *sample = &all->samples[kind];

		job_for_each_row(arrival, all, &sample->arrivals) {
			struct meeting *meeting =
				meeting_of(latecomers, rank, arrival, names[arrival->name]);

			meeting->chance = MIN(meeting->chance, job_arrival_chance(sample, arrival));
			attend(latecomers->job, meeting, rank, arrival);
		}
	}
	g_free(names);
}

/* How much more of a figure the last rank had than the mean of the others. */
#define lead(meeting, figure) \
	MAX(((meeting)->way.figure * (meeting)->seen - (meeting)->sum.figure) / ((meeting)->seen - 1), 0)

static void blame(const struct meeting *meeting, struct job_latecomer *latecomer)
{
	double late_ns = lead(meeting, enter_ns), late_start_ns = lead(meeting, start_ns);
	double carried_ns = MIN(meeting->carried_ns, late_start_ns);
	double kernel_ns = MIN(lead(meeting, noise_ns) + carried_ns, late_ns);
	double waiting_ns = MIN(lead(meeting, waited_ns) + late_start_ns - carried_ns,
				late_ns - kernel_ns);

	latecomer->times += 1 / meeting->chance;
	latecomer->kernel_ns += kernel_ns / meeting->chance;
	latecomer->waiting_ns += waiting_ns / meeting->chance;
	latecomer->own_ns += (late_ns - kernel_ns - waiting_ns) / meeting->chance;
}

static guint hash_latecomer(const void *key)
{
	const struct job_latecomer *latecomer = key;

	return g_direct_hash(latecomer->collective) * 31 + latecomer->rank->number;
}

static gboolean same_latecomer(const void *left, const void *right)
{
	const struct job_latecomer *a = left, *b = right;

	return a->collective == b->collective && a->rank == b->rank;
}

static struct job_collective *collective_of(struct job *job, GHashTable *by_name, const char *name)
{
	struct job_collective *collective = g_hash_table_lookup(by_name, name);

	if (!collective) {
		collective = g_new0(struct job_collective, 1);
		collective->name = name;
		collective->latecomers = g_ptr_array_new_with_free_func(g_free);
		g_hash_table_insert(by_name, (void *)name, collective);
		g_ptr_array_add(job->collectives, collective);
	}
	return collective;
}

static struct job_latecomer *latecomer_of(struct job_collective *collective, GHashTable *known,
					  const struct job_rank *rank)
{
	struct job_latecomer key = { .collective = collective->name, .rank = rank };
	struct job_latecomer *latecomer = g_hash_table_lookup(known, &key);

	if (!latecomer) {
		latecomer = g_memdup(&key, sizeof(key));
		g_hash_table_add(known, latecomer);
		g_ptr_array_add(collective->latecomers, latecomer);
	}
	return latecomer;
}

static int latest_first(const void *left, const void *right)
{
	const struct job_latecomer *const *a = left, *const *b = right;

	return rd_descending(job_whole(job_latecomer_ns(*a)), job_whole(job_latecomer_ns(*b))) ?:
	       rd_descending((*b)->rank->number, (*a)->rank->number);
}

static int most_delayed_first(const void *left, const void *right)
{
	const struct job_collective *const *a = left, *const *b = right;

	return rd_descending(job_whole((*a)->late_ns), job_whole((*b)->late_ns)) ?:
	       g_strcmp0((*a)->name, (*b)->name);
}

/* Where some ranks were not traced, the whole job's collectives are judged among the others. */
static bool is_complete(const struct job *job, const struct meeting *meeting)
{
	return meeting->name && meeting->seen > 1 &&
	       meeting->seen == MIN(meeting->ranks, job->nr_analysed);
}

void job_latecomers_end(struct job_latecomers *latecomers)
{
	g_autoptr(GHashTable) known = g_hash_table_new(hash_latecomer, same_latecomer);
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
	struct job *job = latecomers->job;
	struct job_collective *collective;
	struct job_latecomer *latecomer;
	struct meeting *meeting;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, latecomers->meetings);
	while (g_hash_table_iter_next(&iter, (void **)&meeting, NULL)) {
		if (!is_complete(job, meeting))
			continue;
		collective = collective_of(job, by_name, meeting->name);
		blame(meeting, latecomer_of(collective, known, meeting->last));
	}
	rd_for_each(collective, job->collectives) {
		g_ptr_array_sort(collective->latecomers, latest_first);
		rd_for_each(latecomer, collective->latecomers) {
			collective->calls += latecomer->times;
			collective->late_ns += job_latecomer_ns(latecomer);
		}
	}
	g_ptr_array_sort(job->collectives, most_delayed_first);
	g_hash_table_unref(latecomers->meetings);
	g_free(latecomers);
}
