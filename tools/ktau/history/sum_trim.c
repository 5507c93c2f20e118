// SPDX-License-Identifier: MIT
/* Making a sum smaller: its lightest rows give their time to rows that say less. */
#include "sum.h"

static int by_weight(const void *a, const void *b)
{
	return rd_ascending((*(struct row **)b)->weight_ns, (*(struct row **)a)->weight_ns);
}

/* Set @least_ns so that at most @limit rows of each kind have that much. Returns whether any has less. */
static bool find_least(struct sum *sum, unsigned int limit, uint64_t least_ns[ROW_KINDS])
{
	g_autoptr(GPtrArray) ranked = g_ptr_array_new();
	unsigned int counts[ROW_KINDS] = {};
	bool any = false;
	struct row *row;

	rd_for_each(row, sum->rows)
		row->weight_ns = row->excl_ns;
	for (unsigned int i = sum->rows->len; i--; ) {
		struct row *parent;

		row = sum->rows->pdata[i];
		if (row->key.kind != PATH || row->key.link == KTAU_CELL_NONE)
			continue;
		parent = sum->rows->pdata[row->key.link - sum->watch->nr_events];
		parent->weight_ns += row->weight_ns;
	}
	g_ptr_array_extend(ranked, sum->rows, NULL, NULL);
	g_ptr_array_sort(ranked, by_weight);
	rd_for_each(row, ranked) {
		if (counts[row->key.kind]++ == limit) {
			least_ns[row->key.kind] = row->weight_ns + 1;
			any = true;
		}
	}
	return any;
}

/* At first a task loses its id, and a wait its object. The next time, both lose who it was. */
static void generalise(struct sum *sum, struct row *row, bool again)
{
	static const enum ktau_loss causes[ROW_KINDS] = {
		KTAU_LOST_CULPRITS, KTAU_LOST_CULPRITS, KTAU_LOST_WAITS, KTAU_LOST_PATHS,
	};
	struct key *key = &row->key, before = *key;

	if (key->kind == PATH) {
		*key = (struct key){ .kind = PATH, KTAU_CELL_NONE, KTAU_CELL_NONE };
	} else if (key->kind == WAIT) {
		key->number = 0;
		key->object = NULL;
		key->link = again ? sum_unknown_waker(sum) : key->link;
	} else if (again) {
		*key = (struct key){ .kind = key->kind, key->event };
	} else {
		key->number = key->type == KTAU_CULPRIT_TASK ? 0 : key->number;
		return;
	}
	if (!key_equal(key, &before))
		sum->head.lost[causes[key->kind]] += row->calls;
}

static void trim_once(struct sum *sum, unsigned int limit, bool again)
{
	uint64_t least_ns[ROW_KINDS] = {};
	g_autoptr(GPtrArray) old = NULL;
	g_autoptr(GArray) moved = NULL;
	struct row *row;

	if (!find_least(sum, limit, least_ns))
		return;
	old = sum->rows;
	moved = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_hash_table_unref(sum->by_key);
	sum_start_rows(sum);
	rd_for_each(row, old) {
		uint32_t cell;

		if (row->key.kind == WAIT || row->key.kind == PATH)
			row->key.link = sum_moved_cell(sum, moved, row->key.link);
		if (row->weight_ns < least_ns[row->key.kind])
			generalise(sum, row, again);
		cell = sum_add_row(sum, row);
		g_array_append_val(moved, cell);
	}
	for (unsigned int i = 0; sum->moved && i < sum->moved->len; i++) {
		uint32_t *cell = &g_array_index(sum->moved, uint32_t, i);

		*cell = sum_moved_cell(sum, moved, *cell);
	}
	sum->moved = sum->moved ?: g_array_ref(moved);
}

/* The rows that say less need room too, and must not push others out at each trim. */
void sum_trim(struct sum *sum, unsigned int limit)
{
	sum->limit = limit;
	trim_once(sum, limit, false);
	trim_once(sum, limit + limit / 2, true);
	sum_keep_longest(sum->slow, MIN(limit / 4, MAX_CALLS));
	sum_keep_longest(sum->stalls, MIN(limit / 4, MAX_CALLS));
}
