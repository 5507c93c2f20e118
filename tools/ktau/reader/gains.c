// SPDX-License-Identifier: MIT
/* What threads gained in each interval, as rows of the recording's cells. */
#include <stdlib.h>

#include "history.h"
#include "waits.h"

struct visit {
	struct rd_reader *r;
	bool *wanted;		/* by the index of a thread */
	unsigned int flags;
	struct rd_stretch chosen;
	void (*visit)(void *context, const struct rd_gain *gain);
	void *context;
	GArray *whole;		/* struct rd_row: those of a piece */
	GArray *part;		/* and their shares of one interval */
};

struct sums {
	GArray *usages;
	unsigned int first;
};

static int by_number(const void *a, const void *b)
{
	return rd_ascending(((const struct rd_meaning *)a)->number,
			    ((const struct rd_meaning *)b)->number);
}

static void list_meanings(const struct rd_loader *l, GHashTable *cells, GArray *meanings)
{
	GHashTableIter iter;
	void *number, *cell;

	for (g_hash_table_iter_init(&iter, cells); g_hash_table_iter_next(&iter, &number, &cell); ) {
		struct rd_meaning meaning = { GPOINTER_TO_UINT(number), cell, cell };

		if (meaning.cell->kind == RD_WAIT) {
			meaning.stacked = rd_main_wait(l, cell);
			meaning.cell = rd_plain_wait(l, meaning.stacked);
		}
		if (meaning.cell->kind != RD_PATH)
			g_array_append_val(meanings, meaning);
	}
}

void rd_note_meanings(const struct rd_loader *l)
{
	struct rd_past *past = rd_past_of(l->reader, rd_thread_priv_of(l->profile->thread));
	const struct rd_cell *const *builtin = l->reader->rec.builtin;
	const struct rd_usage *usage = &l->profile->regions[0].usage;

	if (past->meanings)
		return;
	past->meanings = g_array_new(FALSE, FALSE, sizeof(struct rd_meaning));
	list_meanings(l, l->profile->snapshot->own, past->meanings);
	if (l->waits)
		list_meanings(l, l->waits, past->meanings);
	g_array_sort(past->meanings, by_number);

	past->length_ns = l->profile->regions[0].incl_ns;
	past->entry_ns = rd_usage_get(usage, builtin[RD_ENTRY])->excl_ns;
	past->user_ns = rd_usage_get(usage, builtin[KTAU_EV_USER])->excl_ns + past->entry_ns;
	past->entries = MIN(rd_usage_get(usage, builtin[KTAU_EV_SUM_SYSCALL])->calls +
			    rd_usage_get(usage, builtin[KTAU_EV_FAULT])->calls +
			    rd_usage_get(usage, builtin[KTAU_EV_IRQ])->calls, RD_MAX_NS);
	past->entry_price_ns = l->entry_price_ns;
}

static const struct rd_cell *find_meaning(const struct rd_thread_priv *priv, uint32_t number, bool stacked)
{
	const struct rd_events *events = priv->thread.watch->events;
	const GArray *meanings = priv->past->meanings;
	const struct rd_meaning *found;

	if (number < events->nr_cells)
		return events->cells[number];
	if (!meanings->len || number > g_array_index(meanings, struct rd_meaning, meanings->len - 1).number)
		return NULL;
	found = bsearch(&(struct rd_meaning){ .number = number }, meanings->data, meanings->len,
			sizeof(*found), by_number);
	return !found ? NULL : stacked ? found->stacked : found->cell;
}

const struct rd_cell *rd_meaning_of(const struct rd_thread_priv *priv, uint32_t number)
{
	return find_meaning(priv, number, false);
}

static bool is_wanted(void *context, const struct rd_placed *placed)
{
	const struct visit *v = context;

	return v->wanted[placed->priv->thread.index] && placed->last >= v->chosen.first &&
	       placed->first < v->chosen.first + v->chosen.count;
}

/* Returns whether all of the piece is an idle wait. */
static bool name_rows(struct visit *v, const struct rd_placed *placed, const GArray *rows)
{
	const struct rd_cell *const *builtin = v->r->rec.builtin;
	uint64_t user_ns = placed->piece->user_ns - placed->entry_ns, entry_ns = placed->entry_ns;
	uint64_t blocked_ns = 0, waits_ns = 0, idle_ns = 0;
	struct rd_row *to;

	g_array_set_size(v->whole, rows->len + 4);
	to = &g_array_index(v->whole, struct rd_row, 0);
	for (unsigned int i = 0; i < rows->len; i++) {
		const struct rec_row *row = rd_rows_at(rows, i);
		const struct rd_cell *cell = find_meaning(placed->priv, row->cell, v->flags & RD_WITH_STACKS);

		if (!cell)
			continue;
		*to++ = (struct rd_row){ cell, row->calls, cell->event ? 0 : row->incl_ns, row->excl_ns };
		blocked_ns += row->cell == KTAU_EV_BLOCKED ? row->excl_ns : 0;
		waits_ns += cell->kind == RD_WAIT ? row->excl_ns : 0;
		idle_ns += cell->kind == RD_WAIT && cell->wait->idle ? row->excl_ns : 0;
	}
	if (user_ns)
		*to++ = (struct rd_row){ builtin[KTAU_EV_USER], 0, user_ns, user_ns };
	if (entry_ns) {
		*to++ = (struct rd_row){ builtin[RD_ENTRY], 0, entry_ns, entry_ns };
		*to++ = (struct rd_row){ builtin[KTAU_EV_SUM_KERNEL], 0, entry_ns, entry_ns };
	}
	if (blocked_ns > waits_ns)
		*to++ = (struct rd_row){ v->r->other_wait, 0, 0, blocked_ns - waits_ns };
	g_array_set_size(v->whole, to - &g_array_index(v->whole, struct rd_row, 0));
	return placed->piece->kind == REC_PIECE_SLEEP && idle_ns == placed->piece->length_ns;
}

static void visit_piece(void *context, const struct rd_placed *placed, const GArray *rows)
{
	struct visit *v = context;
	struct rd_gain gain = { .thread = &placed->priv->thread };
	unsigned int last = MIN(placed->last, v->chosen.first + v->chosen.count - 1);
	const GArray *shares = placed->first == placed->last ? v->whole : v->part;

	if (name_rows(v, placed, rows) && (v->flags & RD_SKIP_IDLE))
		return;
	g_array_set_size(v->part, v->whole->len);
	gain.rows = (const void *)shares->data;
	gain.count = shares->len;
	for (unsigned int at = MAX(placed->first, v->chosen.first); at <= last; at++) {
		for (unsigned int i = 0; shares == v->part && i < gain.count; i++) {
			const struct rd_row *row = &g_array_index(v->whole, struct rd_row, i);

			g_array_index(v->part, struct rd_row, i) = (struct rd_row){
				row->cell, rd_placed_share(v->r, placed, row->calls, at, at),
				rd_placed_share(v->r, placed, row->incl_ns, at, at),
				rd_placed_share(v->r, placed, row->excl_ns, at, at),
			};
		}
		gain.interval = at;
		v->visit(v->context, &gain);
	}
}

void rd_intervals_visit(struct rd_recording *rec, const GPtrArray *threads, unsigned int flags,
			void (*visit)(void *context, const struct rd_gain *gain), void *context)
{
	g_autoptr(GArray) whole = g_array_new(FALSE, FALSE, sizeof(struct rd_row));
	g_autoptr(GArray) part = g_array_new(FALSE, FALSE, sizeof(struct rd_row));
	bool *wanted = g_new0(bool, rec->threads->len + 1);
	struct visit v = { rd_reader_of(rec), wanted, flags, rd_chosen(rec), visit, context, whole, part };
	const struct rd_thread *thread;

	rd_for_each(thread, threads)
		wanted[thread->index] = true;
	rd_history_walk(v.r, is_wanted, visit_piece, &v);
	g_free(wanted);
}

static void add_gain(void *context, const struct rd_gain *gain)
{
	const struct sums *sums = context;
	struct rd_usage *usage = &g_array_index(sums->usages, struct rd_usage, gain->interval - sums->first);

	for (uint32_t i = 0; i < gain->count; i++)
		rd_usage_add_row(usage, &gain->rows[i]);
}

GArray *rd_intervals_load(struct rd_recording *rec, const GPtrArray *threads)
{
	struct rd_stretch chosen = rd_chosen(rec);
	struct sums sums = { g_array_new(FALSE, TRUE, sizeof(struct rd_usage)), chosen.first };

	g_array_set_clear_func(sums.usages, (GDestroyNotify)rd_usage_clear);
	g_array_set_size(sums.usages, chosen.count);
	rd_intervals_visit(rec, threads, 0, add_gain, &sums);
	return sums.usages;
}
