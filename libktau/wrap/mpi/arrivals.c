// SPDX-License-Identifier: MIT
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "arrivals.h"
#include "base/hash.h"
#include "call.h"
#include "fault_cost.h"
#include "format/causes.h"
#include "reservoir.h"

#define MAX_NAMES	64
#define FIRST_SHARES	256
/* A job that is killed keeps what it last saved: at this age, and at each doubling of it. */
#define FIRST_SAVE_NS	2000000000ULL

/* Running totals of the thread, as of the end of a collective. */
struct totals {
	uint64_t now_ns;
	uint64_t waited_ns;
	uint64_t noise_ns[REC_NOISE_MAX];	/* as in rec_arrival.before_ns */
};

/* The start of the interval that leads up to a collective. */
struct interval_start {
	struct totals totals;
	float during_ns[REC_NOISE_FORCED];
};

struct rank_set {
	uint64_t key;
	uint32_t ranks;
	uint64_t nr_collectives;
	struct interval_start any;
	struct interval_start synchronized;
};

/* The length of one MPI call, and the noise within it. */
struct call_time {
	uint64_t ns;
	uint64_t noise_ns[REC_NOISE_MAX];
};

static WRAP_TLS bool is_main_thread;
static void *rank_sets;
static struct rank_set *whole_job;
static struct rec_arrivals head;
static struct reservoir reservoirs[REC_SAMPLE_KINDS];
static struct totals totals;
static uint64_t next_save_ns;

static const char *names[MAX_NAMES];
static uint16_t nr_names;
static struct rec_noise_cell *cells;	/* by cell */
static size_t nr_cells;
static struct ktau_share *shares;
static size_t shares_room;

/* Make *@array hold @count items. The new ones are zero. */
static bool enlarge(void *array, size_t *room, size_t count, size_t size)
{
	char *larger;

	ktau_own_begin();
	larger = reallocarray(*(void **)array, count, size);
	if (larger) {
		memset(larger + *room * size, 0, (count - *room) * size);
		*(void **)array = larger;
		*room = count;
	} else {
		ktau_lose("mpi_noise", 1);
	}
	ktau_own_end();
	return larger;
}

/* Sort the first @count shares into classes, and add them to the totals of their cells. */
static void add_shares(size_t count, bool in_mpi, uint64_t *noise_ns)
{
	struct ktau_reading gains[KTAU_EV_FIRST_SYSCALL] = {};
	uint64_t not_calls;

	for (const struct ktau_share *share = shares; share < shares + count; share++) {
		size_t cell = share->cell;

		if (cell < KTAU_EV_FIRST_SYSCALL)
			gains[cell] = share->gain;
		else if (cell < nr_cells || enlarge(&cells, &nr_cells, 2 * cell, sizeof(*cells)))
			*(in_mpi ? &cells[cell].in_mpi_ns : &cells[cell].excl_ns) += share->gain.excl_ns;
	}
	not_calls = gains[KTAU_EV_IRQ].excl_ns + gains[KTAU_EV_SOFTIRQ].excl_ns +
		    gains[KTAU_EV_FAULT].excl_ns;
	noise_ns[REC_NOISE_PREEMPTED] += wrap_pushed_off_ns(gains);
	noise_ns[REC_NOISE_IRQ] += gains[KTAU_EV_IRQ].excl_ns;
	noise_ns[REC_NOISE_SOFTIRQ] += gains[KTAU_EV_SOFTIRQ].excl_ns;
	noise_ns[REC_NOISE_FAULT] += gains[KTAU_EV_FAULT].excl_ns + fault_cost_of(gains);
	noise_ns[REC_NOISE_BLOCKED] += gains[KTAU_EV_BLOCKED].excl_ns;
	noise_ns[REC_NOISE_RUNNABLE] += gains[KTAU_EV_RUNNABLE].excl_ns;
	noise_ns[REC_NOISE_CALLS] += MAX(gains[KTAU_EV_SUM_KERNEL].excl_ns, not_calls) - not_calls;
}

/* Bring the totals up to now, as if no time had been spent in MPI. */
static void take_lap(void)
{
	uint64_t now_ns;
	size_t count;

	do {
		count = ktau_lap_shares(&now_ns, shares, shares_room);
		if (count)
			add_shares(count, false, totals.noise_ns);
	} while (count == shares_room);
	/* It is 0 in a thread that could not be recorded. */
	totals.now_ns = MAX(totals.now_ns, now_ns);
}

/* Correct the totals for a call that has @count shares: all but its forced noise was waiting. */
static void correct_totals(struct call_time *call, size_t count)
{
	add_shares(MIN(count, shares_room), true, call->noise_ns);
	for (int i = 0; i < REC_NOISE_FORCED; i++)
		totals.waited_ns -= call->noise_ns[i];
	for (int i = REC_NOISE_FORCED; i < REC_NOISE_MAX; i++)
		totals.noise_ns[i] -= call->noise_ns[i];

	/* The built-in events come first, so only the weights of some names were cut. */
	if (count > shares_room / 2)
		enlarge(&shares, &shares_room, 2 * count, sizeof(*shares));
}

static void take_call(struct call_time *call)
{
	size_t count = ktau_call_shares(&call->ns, shares, shares_room);

	totals.waited_ns += call->ns;
	if (count)
		correct_totals(call, count);
}

void arrivals_waited(void)
{
	if (is_main_thread)
		take_call(&(struct call_time){});
}

void arrivals_leave(ktau_region_t region)
{
	size_t count;
	uint64_t ns;

	if (!is_main_thread)
		return ktau_leave(region);
	count = ktau_leave_shares(region, &ns, shares, shares_room);
	totals.waited_ns += ns;
	if (count)
		correct_totals(&(struct call_time){}, count);
}

static uint16_t name_index(const char *name)
{
	uint16_t i = 0;

	while (i < nr_names && names[i] != name)
		i++;
	if (i == nr_names && i < MAX_NAMES)
		names[nr_names++] = name;
	return i;
}

/* The two readings are a moment apart, so a difference may be just below zero. */
static float gain(uint64_t now, uint64_t then)
{
	return MAX((int64_t)(now - then), 0);
}

static void describe(struct rec_arrival *arrival, const struct interval_start *from,
		     const struct call_time *call)
{
	uint64_t waited_ns = totals.waited_ns - call->ns;

	arrival->start_ns = from->totals.now_ns;
	arrival->enter_ns = totals.now_ns - MIN(call->ns, totals.now_ns - arrival->start_ns);
	arrival->exit_ns = totals.now_ns;
	for (int i = 0; i < REC_NOISE_MAX; i++) {
		uint64_t during_ns = i < REC_NOISE_FORCED ? call->noise_ns[i] : 0;

		arrival->before_ns[i] =
			gain(totals.noise_ns[i] - during_ns, from->totals.noise_ns[i]);
		waited_ns += during_ns;
	}
	for (int i = 0; i < REC_NOISE_FORCED; i++)
		arrival->during_ns[i] = call->noise_ns[i];
	arrival->waited_ns = gain(waited_ns, from->totals.waited_ns);
	memcpy(arrival->carried_ns, from->during_ns, sizeof(arrival->carried_ns));
}

static void offer(struct rank_set *rank_set, const char *name, bool synchronizes,
		  const struct call_time *call)
{
	bool step = synchronizes && rank_set == whole_job;
	const struct interval_start *from = synchronizes ? &rank_set->synchronized : &rank_set->any;
	uint64_t id = rank_set->key + rank_set->nr_collectives++;
	struct rec_arrival *arrival;

	arrival = reservoir_offer(&reservoirs[step ? REC_SAMPLE_STEPS : REC_SAMPLE_OTHERS], id,
				  totals.now_ns - from->totals.now_ns);
	if (!arrival)
		return;

	arrival->id = id;
	arrival->ranks = rank_set->ranks;
	arrival->name = name_index(name);
	arrival->flags = synchronizes ? REC_ARRIVAL_SYNCHRONIZES : 0;
	describe(arrival, from, call);
}

void arrivals_collective(struct rank_set *rank_set, const char *name, bool synchronizes)
{
	struct call_time call = {};

	if (!is_main_thread)
		return;
	take_call(&call);
	take_lap();

	/*
	 * The interval before a set's first collective starts at the whole job's last collective.
	 */
	if (!rank_set->nr_collectives)
		rank_set->synchronized = rank_set->any = whole_job->any;
	offer(rank_set, name, synchronizes, &call);

	rank_set->any.totals = totals;
	for (int i = 0; i < REC_NOISE_FORCED; i++)
		rank_set->any.during_ns[i] = call.noise_ns[i];
	if (synchronizes)
		rank_set->synchronized = rank_set->any;
	if (totals.now_ns >= next_save_ns)
		arrivals_save();
}

static int compare_rank_sets(const void *left, const void *right)
{
	const struct rank_set *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key);
}

struct rank_set *arrivals_rank_set(const int *ranks, int count)
{
	struct rank_set *fresh, **node;

	if (count < 2 && head.ranks > 1)
		return NULL;
	fresh = calloc(1, sizeof(*fresh));
	if (!fresh)
		return NULL;
	fresh->ranks = count;
	for (int i = 0; i < count; i++)
		fresh->key += hash_mix(ranks ? ranks[i] : i);
	node = tsearch(fresh, &rank_sets, compare_rank_sets);
	if (!node || *node != fresh)
		free(fresh);
	return node ? *node : NULL;
}

void arrivals_start(int world_size)
{
	head.ranks = world_size;
	whole_job = arrivals_rank_set(NULL, world_size);
	is_main_thread = whole_job && enlarge(&shares, &shares_room, FIRST_SHARES, sizeof(*shares));
	for (int kind = 0; kind < REC_SAMPLE_KINDS; kind++)
		is_main_thread &= reservoir_init(&reservoirs[kind],
						 reservoir_room(kind, world_size));
	if (!is_main_thread) {
		ktau_lose("mpi_noise", 1);
		return;
	}

	fault_cost_measure();
	take_lap();
	if (cells)
		memset(cells, 0, nr_cells * sizeof(*cells));
	whole_job->any.totals = totals;
	head.start_ns = totals.now_ns;
	next_save_ns = head.start_ns + FIRST_SAVE_NS;
}

/* Start @table at the end of the blob; every row is a multiple of 8 bytes. */
static void begin_table(FILE *blob, struct ktau_array *table, size_t stride)
{
	*table = (struct ktau_array){ .offset = ftell(blob), .stride = stride };
}

static void add_rows(FILE *blob, struct ktau_array *table, const void *rows, size_t count)
{
	table->count += fwrite(rows, table->stride, count, blob);
}

static void write_tables(FILE *blob)
{
	begin_table(blob, &head.names, REC_CALL_NAME_MAX);
	for (int i = 0; i < nr_names; i++) {
		char name[REC_CALL_NAME_MAX] = {};

		snprintf(name, sizeof(name), "%s", names[i]);
		add_rows(blob, &head.names, name, 1);
	}

	begin_table(blob, &head.cells, sizeof(*cells));
	for (size_t i = 0; i < nr_cells; i++) {
		cells[i].cell = i;
		if (cells[i].excl_ns)
			add_rows(blob, &head.cells, &cells[i], 1);
	}

	for (int kind = 0; kind < REC_SAMPLE_KINDS; kind++) {
		struct rec_arrival_sample *sample = &head.samples[kind];

		sample->seen = reservoirs[kind].seen;
		sample->threshold = reservoirs[kind].threshold;
		begin_table(blob, &sample->arrivals, sizeof(struct rec_arrival));
		add_rows(blob, &sample->arrivals, reservoirs[kind].arrivals,
			 reservoirs[kind].count);
	}
}

static bool write_blob(char **data, size_t *size)
{
	FILE *blob = open_memstream(data, size);
	bool failed;

	if (!blob)
		return false;
	fwrite(&head, sizeof(head), 1, blob);
	write_tables(blob);
	failed = ferror(blob);
	if (fclose(blob) || failed)
		return false;
	memcpy(*data, &head, sizeof(head));
	return true;
}

void arrivals_save(void)
{
	char *data = NULL;
	size_t size;

	if (!is_main_thread)
		return;
	ktau_own_begin();
	head.end_ns = totals.now_ns;
	next_save_ns = head.end_ns + MAX(head.end_ns - head.start_ns, FIRST_SAVE_NS);
	if (!write_blob(&data, &size) || ktau_blob(REC_BLOB_ARRIVALS, data, size, 0) == -E2BIG)
		ktau_lose("mpi_noise", 1);
	free(data);
	ktau_own_end();
}
