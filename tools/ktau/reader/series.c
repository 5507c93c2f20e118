// SPDX-License-Identifier: MIT
#include "internal.h"
#include "series.h"

#define VALUES	(REC_VALUE_NUM + 1)

/* Of an event or a sum that has a series. */
struct tally {
	uint32_t cell;
	uint32_t nr_open;
	uint64_t opened_ns;
	uint64_t counts[VALUES];
	uint64_t given[VALUES];
	bool listed;
};

struct rd_follower {
	const struct rd_events *events;
	uint64_t now_ns;
	GHashTable *tallies;	/* by cell; only those that occurred */
	GPtrArray *changed;
};

struct rd_follower *rd_follower_new(const struct rd_events *events, uint64_t start_ns)
{
	struct rd_follower *f = g_new(struct rd_follower, 1);

	*f = (struct rd_follower){
		events, start_ns, g_hash_table_new_full(rd_hash_pointer, NULL, NULL, g_free),
		g_ptr_array_new()
	};
	return f;
}

void rd_follower_free(struct rd_follower *f)
{
	if (!f)
		return;
	g_hash_table_unref(f->tallies);
	g_ptr_array_unref(f->changed);
	g_free(f);
}

static bool has_series(const struct rd_follower *f, uint32_t cell, enum rec_value value)
{
	return cell < f->events->nr_cells && f->events->series_of[cell][value] >= 0;
}

/* The tally of @cell, which is about to change; NULL if it has no series. */
static struct tally *change(struct rd_follower *f, uint32_t cell)
{
	struct tally *tally;

	if (!has_series(f, cell, REC_VALUE_EXCL) && !has_series(f, cell, REC_VALUE_INCL) &&
	    !has_series(f, cell, REC_VALUE_NUM))
		return NULL;
	tally = g_hash_table_lookup(f->tallies, GUINT_TO_POINTER(cell));
	if (!tally) {
		tally = g_new0(struct tally, 1);
		tally->cell = cell;
		g_hash_table_insert(f->tallies, GUINT_TO_POINTER(cell), tally);
	}
	if (!tally->listed)
		g_ptr_array_add(f->changed, tally);
	tally->listed = true;
	return tally;
}

/* The tallies of an event and of its sums, up to a NULL. */
struct group {
	struct tally *members[4];
};

static struct group group_of(struct rd_follower *f, uint32_t cell)
{
	uint32_t cells[] = { cell, KTAU_CELL_NONE, KTAU_CELL_NONE };
	struct group group = {};
	size_t count = 0;

	if (cell >= KTAU_EV_BLOCKED && cell <= KTAU_EV_PREEMPTED)
		cells[1] = KTAU_EV_SUM_SCHEDULE;
	else if (cell != KTAU_EV_USER && cell != KTAU_CELL_NONE)
		cells[1] = KTAU_EV_SUM_KERNEL;
	if (cell != KTAU_CELL_NONE && f->events->cells[cell]->kind == RD_SYSCALL)
		cells[2] = KTAU_EV_SUM_SYSCALL;
	for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
		group.members[count] = change(f, cells[i]);
		count += !!group.members[count];
	}
	return group;
}

void rd_follower_spend(struct rd_follower *f, uint32_t cell, uint64_t now_ns)
{
	struct group group = group_of(f, cell);

	for (struct tally **tally = group.members; *tally; tally++) {
		(*tally)->counts[REC_VALUE_EXCL] += now_ns - f->now_ns;
		if (cell == KTAU_EV_USER)
			(*tally)->counts[REC_VALUE_INCL] += now_ns - f->now_ns;
	}
	f->now_ns = now_ns;
}

void rd_follower_enter(struct rd_follower *f, uint32_t cell)
{
	struct group group = group_of(f, cell);

	for (struct tally **tally = group.members; *tally; tally++) {
		if (!(*tally)->nr_open++)
			(*tally)->opened_ns = f->now_ns;
	}
}

void rd_follower_leave(struct rd_follower *f, uint32_t cell, bool completed)
{
	struct group group = group_of(f, cell);

	for (struct tally **tally = group.members; *tally; tally++) {
		(*tally)->counts[REC_VALUE_NUM] += completed;
		if (!--(*tally)->nr_open)
			(*tally)->counts[REC_VALUE_INCL] += f->now_ns - (*tally)->opened_ns;
	}
}

bool rd_follower_correct(struct rd_follower *f, const struct rd_total *reading)
{
	struct tally *tally = change(f, reading->cell);
	bool news = tally->given[reading->value] != reading->count;

	tally->counts[reading->value] = reading->count;
	tally->given[reading->value] = reading->count;
	return news;
}

bool rd_follower_next(struct rd_follower *f, struct rd_total *total)
{
	for (; f->changed->len; g_ptr_array_set_size(f->changed, f->changed->len - 1)) {
		struct tally *tally = f->changed->pdata[f->changed->len - 1];

		for (enum rec_value value = 0; value < VALUES; value++) {
			if (tally->counts[value] == tally->given[value] ||
			    !has_series(f, tally->cell, value))
				continue;
			tally->given[value] = tally->counts[value];
			*total = (struct rd_total){ tally->cell, value, tally->counts[value] };
			return true;
		}
		tally->listed = false;
	}
	return false;
}
