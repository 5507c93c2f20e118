// SPDX-License-Identifier: MIT
/*
 * The stacks of a compacted file: one table, with only the frames that are used.
 *
 * Samples of the CPU keep their interval as long as there is room, those of short and of new
 * intervals first. The others, and those of waits, are added up over the whole run. If even that
 * takes too much, the lightest give their time to a row without a stack.
 */
#include <string.h>

#include "internal.h"
#include "unwind/frame_table.h"

/* A row's share of its chunk's head is taken to be as much again. */
#define ROW_BYTES	(2 * sizeof(struct rec_weight))

/* A table of the old file. Frames and texts are numbered from 1. */
struct table {
	uint64_t id;
	GArray *numbers;	/* uint32_t: of each frame in the table of all frames */
	GArray *texts;		/* likewise */
};

/* All but the time of @weight is its key, which has no padding. */
struct row {
	uint64_t container;
	uint64_t time_ns;
	struct rec_weight weight;
};

struct rewriter {
	struct compaction *k;
	struct frame_table all;		/* every frame of the old file, once */
	GPtrArray *texts;		/* its texts, by their number less one */
	GHashTable *tables;		/* by id */
	GHashTable *timeless;		/* struct row */
	GPtrArray *kept;		/* struct row */
	struct frame_table used;
	uint32_t *new_numbers;		/* in @used of each frame of @all, or 0 */
};

static unsigned int row_hash(const void *row)
{
	return hash_words(row, offsetof(struct row, weight.ns) / sizeof(uint32_t));
}

static gboolean row_equal(const void *a, const void *b)
{
	return !memcmp(a, b, offsetof(struct row, weight.ns));
}

static GHashTable *rows_new(void)
{
	return g_hash_table_new_full(row_hash, row_equal, g_free, NULL);
}

static void add_row(GHashTable *rows, const struct row *row)
{
	struct row *sum = g_hash_table_lookup(rows, row);

	if (sum)
		sum->weight.ns += row->weight.ns;
	else
		g_hash_table_add(rows, g_memdup(row, sizeof(*row)));
}

static void move_rows(GHashTable *rows, GPtrArray *to)
{
	GHashTableIter iter;
	void *row;

	for (g_hash_table_iter_init(&iter, rows); g_hash_table_iter_next(&iter, &row, NULL); )
		g_ptr_array_add(to, row);
	g_hash_table_steal_all(rows);
}

static uint32_t number_in(const GArray *numbers, uint32_t old)
{
	return old - 1 < numbers->len ? g_array_index(numbers, uint32_t, old - 1) : 0;
}

static void table_free(void *data)
{
	struct table *table = data;

	g_array_unref(table->numbers);
	g_array_unref(table->texts);
	g_free(table);
}

static struct table *get_table(struct rewriter *w, uint64_t id)
{
	struct table *table = g_hash_table_lookup(w->tables, &id);

	if (!table) {
		table = g_new(struct table, 1);
		*table = (struct table){ id, g_array_new(FALSE, FALSE, sizeof(uint32_t)),
					 g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
		g_hash_table_add(w->tables, table);
	}
	return table;
}

static void load_frames(struct rewriter *w, const struct rec_frames *c)
{
	struct table *table = get_table(w, c->chunk.id);
	const struct rec_frame *old;
	const char *text;
	uint32_t number;

	rd_each_string(text, c, c->texts) {
		number = frame_table_text(&w->all, text);
		if (number > w->texts->len)
			g_ptr_array_add(w->texts, g_strdup(text));
		g_array_append_val(table->texts, number);
	}
	rd_each_row(old, c, c->frames) {
		struct rec_frame frame = {
			number_in(table->numbers, old->caller), number_in(table->texts, old->function),
			number_in(table->texts, old->file), old->line,
			number_in(table->texts, old->module), old->flags,
		};

		number = frame_table_frame(&w->all, &frame);
		g_array_append_val(table->numbers, number);
	}
}

static void load_weights(struct rewriter *w, const struct stored *stored, uint64_t time_ns,
			 GHashTable *timed)
{
	const struct container *container = contents_container(&w->k->contents, stored->id);
	const struct rec_weights *c = container ? contents_load(&w->k->contents, stored) : NULL;
	const struct table *table = c ? get_table(w, c->table) : NULL;
	const struct rec_weight *old;

	if (!table)
		return;
	rd_each_row(old, c, c->weights) {
		struct row row = { container_new_id(container), 0, {
			.cell = container_new_cell(container, old->cell),
			.node = container->sum ? KTAU_CELL_NONE : old->node,
			.stack = number_in(table->numbers, old->stack),
			.waker = number_in(table->numbers, old->waker),
			.symbol = number_in(table->texts, old->symbol),
			.ns = old->ns,
		} };

		row.time_ns = old->cell < w->k->history->watch->nr_events ? time_ns : 0;
		if (row.weight.cell != KTAU_CELL_NONE)
			add_row(row.time_ns ? timed : w->timeless, &row);
	}
}

static struct history_interval interval_of(const struct compaction *k, const struct stored *chunk)
{
	if (!chunk->time_ns)
		return (struct history_interval){};
	if (!k->merged->len || chunk->time_ns >= k->history->open.start_ns)
		return (struct history_interval){ .start_ns = chunk->time_ns, .end_ns = chunk->time_ns };
	return *interval_at(k->merged, rd_interval_search(k->merged, chunk->time_ns));
}

/* Lengths within a factor of two count as equal. */
static int by_priority(const void *left, const void *right, void *k)
{
	struct history_interval a = interval_of(k, *(struct stored **)left);
	struct history_interval b = interval_of(k, *(struct stored **)right);

	return rd_ascending(g_bit_storage(a.end_ns - a.start_ns), g_bit_storage(b.end_ns - b.start_ns)) ?:
	       rd_ascending(b.start_ns, a.start_ns);
}

static void keep_or_pool(struct rewriter *w, GHashTable *timed, size_t most_rows)
{
	GHashTableIter iter;
	struct row *row;

	if (w->kept->len + g_hash_table_size(timed) <= most_rows) {
		move_rows(timed, w->kept);
		return;
	}
	for (g_hash_table_iter_init(&iter, timed); g_hash_table_iter_next(&iter, (void **)&row, NULL); ) {
		struct row timeless = *row;

		timeless.time_ns = 0;
		add_row(w->timeless, &timeless);
	}
	g_hash_table_remove_all(timed);
}

static void load_all(struct rewriter *w, size_t most_timed)
{
	g_autoptr(GPtrArray) weights = g_ptr_array_new();
	g_autoptr(GHashTable) timed = rows_new();
	struct stored *chunk;
	uint64_t time_ns = 0;

	rd_for_each(chunk, w->k->contents.chunks) {
		const void *frames = chunk->type == REC_FRAMES ? contents_load(&w->k->contents, chunk) :
								 NULL;

		if (frames)
			load_frames(w, frames);
		else if (chunk->type == REC_WEIGHTS)
			g_ptr_array_add(weights, chunk);
	}
	g_ptr_array_sort_with_data(weights, by_priority, w->k);
	rd_for_each(chunk, weights) {
		if (interval_of(w->k, chunk).start_ns != time_ns)
			keep_or_pool(w, timed, most_timed);
		time_ns = interval_of(w->k, chunk).start_ns;
		load_weights(w, chunk, time_ns, timed);
	}
	keep_or_pool(w, timed, most_timed);
}

static uint32_t use_text(struct rewriter *w, uint32_t number)
{
	return number ? frame_table_text(&w->used, w->texts->pdata[number - 1]) : 0;
}

static uint32_t use_frame(struct rewriter *w, uint32_t number)
{
	struct rec_frame frame;

	if (!number || w->new_numbers[number])
		return w->new_numbers[number];
	frame = g_array_index(w->all.new_frames, struct rec_frame, number - 1);
	frame.caller = use_frame(w, frame.caller);
	frame.function = use_text(w, frame.function);
	frame.file = use_text(w, frame.file);
	frame.module = use_text(w, frame.module);
	w->new_numbers[number] = frame_table_frame(&w->used, &frame);
	return w->new_numbers[number];
}

static int by_weight(const void *a, const void *b)
{
	return rd_ascending((*(struct row **)b)->weight.ns, (*(struct row **)a)->weight.ns);
}

static size_t table_bytes(const struct frame_table *table)
{
	return table->new_texts->len + table->new_frames->len * sizeof(struct rec_frame);
}

/* Give the rows their new numbers, the heaviest first, until they take @most_bytes. */
static void choose_rows(struct rewriter *w, size_t most_bytes)
{
	g_autoptr(GHashTable) bare = rows_new();
	g_autoptr(GPtrArray) all = w->kept;
	struct row *row;

	w->kept = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_sort(all, by_weight);
	rd_for_each(row, all) {
		struct rec_weight *weight = &row->weight;
		struct row rest = { row->container, row->time_ns,
				    { .cell = weight->cell, .node = weight->node } };
		size_t rows = w->kept->len + g_hash_table_size(bare);

		if (weight->stack && table_bytes(&w->used) + rows * ROW_BYTES < most_bytes) {
			weight->stack = use_frame(w, weight->stack);
			weight->waker = use_frame(w, weight->waker);
			weight->symbol = use_text(w, weight->symbol);
			g_ptr_array_add(w->kept, g_memdup(row, sizeof(*row)));
			add_row(bare, &rest);
			continue;
		}
		w->k->lost_stacks += !!weight->stack;
		/* Without this row, the stacks that are left would get its time. */
		rest.weight.ns = weight->ns;
		if (g_hash_table_contains(bare, &rest) ||
		    table_bytes(&w->used) + rows * ROW_BYTES < most_bytes)
			add_row(bare, &rest);
	}
	move_rows(bare, w->kept);
}

static int by_chunk(const void *left, const void *right)
{
	const struct row *a = *(struct row **)left, *b = *(struct row **)right;

	return rd_ascending(a->container, b->container) ?: rd_ascending(a->time_ns, b->time_ns);
}

static void write_rows(struct rewriter *w)
{
	frame_table_write(&w->used, &w->k->out);
	g_ptr_array_sort(w->kept, by_chunk);
	for (unsigned int i = 0, first = 0; i < w->kept->len; first = i) {
		const struct row *row = w->kept->pdata[i];
		struct rec_weights head = {
			.chunk = { .type = REC_WEIGHTS, .id = row->container },
			.table = w->used.id,
			.time_ns = row->time_ns,
		};
		struct rec_builder b;

		ktau_build_begin(&b, &head.chunk, sizeof(head));
		ktau_build_table(&b, &head.weights, sizeof(row->weight));
		for (; i < w->kept->len && !by_chunk(&w->kept->pdata[first], &w->kept->pdata[i]); i++) {
			row = w->kept->pdata[i];
			ktau_build_rows(&b, &row->weight, !!row->weight.ns);
		}
		if (head.weights.count)
			ktau_build_end(&b, &w->k->out);
	}
}

void stacks_rewrite(struct compaction *k, uint64_t bytes)
{
	struct rewriter w = {
		.k = k,
		.texts = g_ptr_array_new_with_free_func(g_free),
		.tables = g_hash_table_new_full(g_int64_hash, g_int64_equal, table_free, NULL),
		.timeless = rows_new(),
		.kept = g_ptr_array_new_with_free_func(g_free),
	};

	frame_table_init(&w.all);
	frame_table_init(&w.used);
	load_all(&w, bytes / 4 / ROW_BYTES);
	move_rows(w.timeless, w.kept);
	w.new_numbers = g_new0(uint32_t, w.all.new_frames->len + 1);
	choose_rows(&w, bytes);
	write_rows(&w);

	g_free(w.new_numbers);
	frame_table_clear(&w.all);
	frame_table_clear(&w.used);
	g_ptr_array_unref(w.texts);
	g_hash_table_unref(w.tables);
	g_hash_table_unref(w.timeless);
	g_ptr_array_unref(w.kept);
}
