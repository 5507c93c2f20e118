// SPDX-License-Identifier: MIT
/* Reading REC_FRAMES and REC_WEIGHTS. A table of frames is read when a thread first needs it. */
#include <string.h>

#include "format/stacks.h"
#include "intervals.h"
#include "stacks.h"

/* Number 0 of each kind is NULL. It lasts until rd_close(). */
struct frame_table {
	const struct rd_stack **stacks;
	const char **texts;
	uint32_t nr_stacks;
	uint32_t nr_texts;
};

struct interned_stack {
	struct rd_stack stack;
	unsigned int depth;
};

static unsigned int stack_hash(const void *key)
{
	const struct rd_stack *s = key;
	const uintptr_t words[] = { (uintptr_t)s->caller, (uintptr_t)s->function, (uintptr_t)s->file,
				    (uintptr_t)s->module, (uintptr_t)s->line << 1 | s->library };

	return rd_hash(words, sizeof(words));
}

static gboolean stack_equal(const void *first, const void *second)
{
	const struct rd_stack *a = first, *b = second;

	return a->caller == b->caller && a->function == b->function && a->file == b->file &&
	       a->line == b->line && a->module == b->module && a->library == b->library;
}

const struct rd_stack *rd_intern_stack(struct rd_reader *r, const struct rd_stack *stack)
{
	const struct interned_stack *caller = (const void *)stack->caller;
	struct interned_stack *known;

	if (caller && caller->depth == REC_MAX_FRAMES)
		return NULL;
	if (!r->stacks)
		r->stacks = g_hash_table_new_full(stack_hash, stack_equal, g_free, NULL);
	known = g_hash_table_lookup(r->stacks, stack);
	if (!known) {
		known = g_new(struct interned_stack, 1);
		*known = (struct interned_stack){ *stack, caller ? caller->depth + 1 : 1 };
		g_hash_table_add(r->stacks, known);
	}
	return &known->stack;
}

static bool add_frames(struct rd_reader *r, const struct rec_frames *c, GPtrArray *stacks,
		       GPtrArray *texts)
{
	const struct rec_frame *frame;
	const char *text;

	if (c->nr_earlier_frames != stacks->len - 1 || c->nr_earlier_texts != texts->len - 1)
		return false;
	rd_each_string(text, c, c->texts)
		g_ptr_array_add(texts, *text ? (void *)rd_intern(&r->rec, text) : NULL);
	rd_each_row(frame, c, c->frames) {
		const struct rd_stack *stack;

		if (frame->caller >= stacks->len ||
		    MAX(frame->function, MAX(frame->file, frame->module)) >= texts->len)
			return false;
		stack = rd_intern_stack(r, &(struct rd_stack){
			.caller = stacks->pdata[frame->caller],
			.function = texts->pdata[frame->function] ?: rd_intern(&r->rec, "[unknown]"),
			.file = texts->pdata[frame->file],
			.line = texts->pdata[frame->file] ? frame->line : 0,
			.module = texts->pdata[frame->module] ?: rd_intern(&r->rec, "[unknown]"),
			.library = frame->flags & REC_FRAME_LIBRARY,
		});
		if (!stack)
			return false;
		g_ptr_array_add(stacks, (void *)stack);
	}
	return true;
}

static void *keep(struct rd_reader *r, GPtrArray *array, uint32_t *count)
{
	void *items;

	*count = array->len;
	items = g_ptr_array_free(array, FALSE);
	g_ptr_array_add(r->owned, items);
	return items;
}

/* The frames before any damage stay usable. */
static struct frame_table *load_table(struct rd_reader *r, const GArray *chunks)
{
	GPtrArray *stacks = g_ptr_array_new(), *texts = g_ptr_array_new();
	struct frame_table *table = rd_alloc(r, 1, sizeof(*table));

	g_ptr_array_add(stacks, NULL);
	g_ptr_array_add(texts, NULL);
	for (unsigned int i = 0; i < chunks->len; i++) {
		const struct rd_chunk *chunk = &g_array_index(chunks, struct rd_chunk, i);
		g_autofree struct rec_frames *c = rd_chunk_load(r, chunk);

		if (!c || !add_frames(r, c, stacks, texts)) {
			rd_damaged(r, chunk->source, chunk->offset);
			break;
		}
	}
	table->stacks = keep(r, stacks, &table->nr_stacks);
	table->texts = keep(r, texts, &table->nr_texts);
	return table;
}

static const struct frame_table *find_table(struct rd_reader *r, const struct rd_source *source,
					    uint64_t id)
{
	static const struct rd_stack *no_stacks[1];
	static const char *no_texts[1];
	static const struct frame_table empty = { no_stacks, no_texts, 1, 1 };
	struct rd_chunk_group *group = rd_group_find(r, RD_FRAMES, source, id);

	if (group && !group->joined)
		group->joined = load_table(r, group->extents);
	return group ? group->joined : &empty;
}

static unsigned int sample_hash(const void *key)
{
	const struct rd_sample *s = key;
	const uintptr_t words[] = { s->cell, s->node, (uintptr_t)s->stack, (uintptr_t)s->waker,
				    (uintptr_t)s->symbol };

	return rd_hash(words, sizeof(words));
}

static gboolean sample_equal(const void *first, const void *second)
{
	const struct rd_sample *a = first, *b = second;

	return a->cell == b->cell && a->node == b->node && a->stack == b->stack &&
	       a->waker == b->waker && a->symbol == b->symbol && a->chosen == b->chosen;
}

struct sums {
	GArray *samples;
	GHashTable *places;	/* a copy of a sample -> its place in @samples + 1 */
	uint64_t total_ns;
};

static void add_sample(struct sums *sums, const struct rd_sample *sample)
{
	size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(sums->places, sample));
	struct rd_sample *key;

	sums->total_ns += sample->ns;
	if (place) {
		g_array_index(sums->samples, struct rd_sample, place - 1).ns += sample->ns;
	} else if (sample->ns) {
		key = g_new(struct rd_sample, 1);
		*key = *sample;
		g_array_append_val(sums->samples, *sample);
		g_hash_table_insert(sums->places, key, GSIZE_TO_POINTER(sums->samples->len));
	}
}

static bool is_chosen(struct rd_reader *r, const struct rd_thread *thread, uint64_t time_ns)
{
	return r->rec.partial && time_ns &&
	       rd_interval_find(&r->rec, rd_time(thread->process, time_ns)) - r->first_chosen < r->nr_chosen;
}

static bool add_weights(struct rd_reader *r, const struct rd_thread *thread, const struct rd_chunk *chunk,
			struct sums *sums)
{
	g_autofree struct rec_weights *c = rd_chunk_load(r, chunk);
	const struct frame_table *table = c ? find_table(r, chunk->source, c->table) : NULL;
	bool chosen = c && is_chosen(r, thread, c->time_ns);
	const struct rec_weight *row;

	if (!table)
		return false;
	rd_each_row(row, c, c->weights) {
		if (MAX(row->stack, row->waker) >= table->nr_stacks ||
		    row->symbol >= table->nr_texts || row->ns > RD_MAX_NS - sums->total_ns)
			return false;
		add_sample(sums, &(struct rd_sample){
			.cell = row->cell,
			.node = row->node,
			.ns = row->ns,
			.stack = table->stacks[row->stack],
			.waker = table->stacks[row->waker],
			.symbol = table->texts[row->symbol],
			.chosen = chosen,
		});
	}
	return true;
}

GArray *rd_samples_load(struct rd_reader *r, const struct rd_thread_priv *priv)
{
	struct sums sums = { .samples = g_array_new(FALSE, FALSE, sizeof(struct rd_sample)) };
	const struct rd_chunk_group *group = NULL;

	if (priv->snapshot.size)
		group = rd_group_find(r, RD_WEIGHTS, priv->snapshot.source, priv->snapshot.id);
	if (!group)
		return sums.samples;

	sums.places = g_hash_table_new_full(sample_hash, sample_equal, g_free, NULL);
	for (unsigned int i = 0; i < group->extents->len; i++) {
		const struct rd_chunk *chunk = &g_array_index(group->extents, struct rd_chunk, i);

		if (!add_weights(r, &priv->thread, chunk, &sums))
			rd_damaged(r, chunk->source, chunk->offset);
	}
	g_hash_table_unref(sums.places);
	return sums.samples;
}
