// SPDX-License-Identifier: MIT
#include "internal.h"
#include "replay.h"

#define VALUES	(REC_VALUE_NUM + 1)

/* The counts of an event or a sum that has a series. */
struct counter {
	uint32_t cell;
	uint32_t nr_open;
	uint64_t opened_ns;
	uint64_t counts[VALUES];
	uint64_t given[VALUES];
	bool listed;
};

struct rd_replay {
	const struct rd_events *events;
	uint64_t now_ns;
	GHashTable *counters;	/* by cell; only those that occurred */
	GPtrArray *changed;
};

struct rd_replay *rd_replay_new(const struct rd_events *events, uint64_t start_ns)
{
	struct rd_replay *replay = g_new(struct rd_replay, 1);

	*replay = (struct rd_replay){
		events, start_ns, g_hash_table_new_full(rd_hash_pointer, NULL, NULL, g_free),
		g_ptr_array_new()
	};
	return replay;
}

void rd_replay_free(struct rd_replay *replay)
{
	if (!replay)
		return;
	g_hash_table_unref(replay->counters);
	g_ptr_array_unref(replay->changed);
	g_free(replay);
}

static bool has_series(const struct rd_replay *replay, uint32_t cell, enum rec_value value)
{
	return cell < replay->events->nr_cells && replay->events->series_of[cell][value] >= 0;
}

/* Mark the counter of @cell as changed and return it, or return NULL if @cell has no series. */
static struct counter *change(struct rd_replay *replay, uint32_t cell)
{
	struct counter *counter;

	if (!has_series(replay, cell, REC_VALUE_EXCL) &&
	    !has_series(replay, cell, REC_VALUE_INCL) &&
	    !has_series(replay, cell, REC_VALUE_NUM))
		return NULL;
	counter = g_hash_table_lookup(replay->counters, GUINT_TO_POINTER(cell));
	if (!counter) {
		counter = g_new0(struct counter, 1);
		counter->cell = cell;
		g_hash_table_insert(replay->counters, GUINT_TO_POINTER(cell), counter);
	}
	if (!counter->listed)
		g_ptr_array_add(replay->changed, counter);
	counter->listed = true;
	return counter;
}

/* The counters of an event and of its sums, up to a NULL. */
struct group {
	struct counter *members[4];
};

static struct group group_of(struct rd_replay *replay, uint32_t cell)
{
	uint32_t cells[] = { cell, KTAU_CELL_NONE, KTAU_CELL_NONE };
	struct group group = {};
	size_t count = 0;

	if (cell != KTAU_CELL_NONE && rd_is_off_cpu(replay->events->cells[cell]))
		cells[1] = KTAU_EV_SUM_SCHEDULE;
	else if (cell != KTAU_EV_USER && cell != KTAU_CELL_NONE)
		cells[1] = KTAU_EV_SUM_KERNEL;
	if (cell != KTAU_CELL_NONE && replay->events->cells[cell]->kind == RD_SYSCALL)
		cells[2] = KTAU_EV_SUM_SYSCALL;
	for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
		group.members[count] = change(replay, cells[i]);
		count += !!group.members[count];
	}
	return group;
}

void rd_replay_advance(struct rd_replay *replay, uint32_t cell, uint64_t now_ns)
{
	struct group group = group_of(replay, cell);

	for (struct counter **counter = group.members; *counter; counter++) {
		(*counter)->counts[REC_VALUE_EXCL] += now_ns - replay->now_ns;
		if (cell == KTAU_EV_USER)
			(*counter)->counts[REC_VALUE_INCL] += now_ns - replay->now_ns;
	}
	replay->now_ns = now_ns;
}

void rd_replay_enter(struct rd_replay *replay, uint32_t cell)
{
	struct group group = group_of(replay, cell);

	for (struct counter **counter = group.members; *counter; counter++) {
		if (!(*counter)->nr_open++)
			(*counter)->opened_ns = replay->now_ns;
	}
}

void rd_replay_leave(struct rd_replay *replay, uint32_t cell, bool completed)
{
	struct group group = group_of(replay, cell);

	for (struct counter **counter = group.members; *counter; counter++) {
		(*counter)->counts[REC_VALUE_NUM] += completed;
		if (!--(*counter)->nr_open)
			(*counter)->counts[REC_VALUE_INCL] +=
				replay->now_ns - (*counter)->opened_ns;
	}
}

bool rd_replay_correct(struct rd_replay *replay, const struct rd_total *reading)
{
	struct counter *counter = change(replay, reading->cell);
	bool differs = counter->given[reading->value] != reading->count;

	counter->counts[reading->value] = reading->count;
	counter->given[reading->value] = reading->count;
	return differs;
}

bool rd_replay_next(struct rd_replay *replay, struct rd_total *total)
{
	for (; replay->changed->len; g_ptr_array_set_size(replay->changed,
							  replay->changed->len - 1)) {
		struct counter *counter = replay->changed->pdata[replay->changed->len - 1];

		for (enum rec_value value = 0; value < VALUES; value++) {
			if (counter->counts[value] == counter->given[value] ||
			    !has_series(replay, counter->cell, value))
				continue;
			counter->given[value] = counter->counts[value];
			*total = (struct rd_total){ counter->cell, value, counter->counts[value] };
			return true;
		}
		counter->listed = false;
	}
	return false;
}
