// SPDX-License-Identifier: MIT
#include <string.h>

#include "format/losses.h"
#include "weights.h"

#define MAX_TABLE_BYTES	(32 << 20)
#define MAX_ROWS	131072
#define MAX_WAKERS	32768
#define MAX_UNPAIRED	65536
/* A waker is sampled when its system call returns, and it may have to wait for a CPU first. */
#define WAKER_TICKS	5

#define KEY_BYTES	offsetof(struct rec_weight, ns)

struct container_weights {
	uint64_t id;
	GHashTable *rows;	/* a set of struct rec_weight */
	uint64_t nr_added;
};

struct unpaired {
	uint64_t container;
	uint64_t wake;
	unsigned int tick;
	struct rec_weight row;
};

static unsigned int row_hash(const void *row)
{
	return hash_words(row, KEY_BYTES / sizeof(uint32_t));
}

static gboolean row_equal(const void *a, const void *b)
{
	return !memcmp(a, b, KEY_BYTES);
}

static void container_free(void *data)
{
	struct container_weights *container = data;

	g_hash_table_unref(container->rows);
	g_free(container);
}

void weights_init(struct weights *w, struct rec_writer *writer)
{
	*w = (struct weights){
		.writer = writer,
		.containers = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, container_free),
		.wakers = { g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) },
		.unpaired = g_array_new(FALSE, FALSE, sizeof(struct unpaired)),
	};
	frame_table_init(&w->table);
}

static void add_row(struct weights *w, uint64_t id, const struct rec_weight *row)
{
	struct container_weights *container = g_hash_table_lookup(w->containers, &id);
	struct rec_weight *sum;

	if (!container) {
		container = g_new0(struct container_weights, 1);
		container->id = id;
		container->rows = g_hash_table_new_full(row_hash, row_equal, g_free, NULL);
		g_hash_table_add(w->containers, container);
	}
	container->nr_added++;
	sum = g_hash_table_lookup(container->rows, row);
	if (sum) {
		sum->ns += row->ns;
		return;
	}
	sum = g_new(struct rec_weight, 1);
	*sum = *row;
	g_hash_table_add(container->rows, sum);
	w->nr_rows++;
}

static bool find_waker(const struct weights *w, uint64_t wake, uint32_t *stack)
{
	void *found;

	for (size_t i = 0; i < G_N_ELEMENTS(w->wakers); i++) {
		if (g_hash_table_lookup_extended(w->wakers[i], GSIZE_TO_POINTER(wake), NULL, &found)) {
			*stack = GPOINTER_TO_UINT(found);
			return true;
		}
	}
	return false;
}

void weights_add(struct weights *w, uint64_t container, const struct rec_weight *row, uint64_t wake)
{
	struct unpaired weight = { container, wake, w->ticks, *row };

	if (!wake || find_waker(w, wake, &weight.row.waker))
		add_row(w, container, &weight.row);
	else
		g_array_append_val(w->unpaired, weight);
}

/* Add the weights whose waker has come, and without one those that have waited for @ticks. */
static void pair(struct weights *w, unsigned int ticks)
{
	struct unpaired *weights = (void *)w->unpaired->data;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < w->unpaired->len; i++) {
		if (find_waker(w, weights[i].wake, &weights[i].row.waker) ||
		    w->ticks - weights[i].tick >= ticks)
			add_row(w, weights[i].container, &weights[i].row);
		else
			weights[kept++] = weights[i];
	}
	g_array_set_size(w->unpaired, kept);
}

void weights_add_waker(struct weights *w, uint64_t wake, uint32_t stack)
{
	if (g_hash_table_size(w->wakers[0]) == MAX_WAKERS) {
		pair(w, WAKER_TICKS);
		g_hash_table_unref(w->wakers[1]);
		w->wakers[1] = w->wakers[0];
		w->wakers[0] = g_hash_table_new(NULL, NULL);
	}
	g_hash_table_insert(w->wakers[0], GSIZE_TO_POINTER(wake), GUINT_TO_POINTER(stack));
}

void weights_tick(struct weights *w)
{
	w->ticks++;
}

static bool write_container(struct weights *w, const struct container_weights *container)
{
	struct rec_weights head = {
		.chunk = { .type = REC_WEIGHTS, .id = container->id },
		.table = w->table.id,
		.time_ns = w->time_ns,
	};
	struct rec_builder b;
	GHashTableIter iter;
	void *row;

	ktau_build_begin(&b, &head.chunk, sizeof(head));
	ktau_build_table(&b, &head.weights, sizeof(struct rec_weight));
	for (g_hash_table_iter_init(&iter, container->rows); g_hash_table_iter_next(&iter, &row, NULL); )
		ktau_build_rows(&b, row, 1);
	return !ktau_build_end(&b, w->writer);
}

/* On a full disk, the threads' totals come first. */
static bool has_room(struct weights *w, const struct container_weights *container)
{
	return ktau_writer_has_room(w->writer, w->table.new_texts->len +
				    w->table.new_frames->len * sizeof(struct rec_frame) +
				    g_hash_table_size(container->rows) * sizeof(struct rec_weight));
}

void weights_write(struct weights *w, GHashTable *except)
{
	GHashTableIter iter;
	void *key;

	pair(w, WAKER_TICKS);
	for (g_hash_table_iter_init(&iter, w->containers); g_hash_table_iter_next(&iter, &key, NULL); ) {
		const struct container_weights *container = key;

		if (except && g_hash_table_contains(except, &container->id))
			continue;
		if (!has_room(w, container) || !frame_table_write(&w->table, w->writer) ||
		    !write_container(w, container))
			ktau_writer_lose(w->writer, ktau_loss_name(KTAU_LOST_STACKS),
					 container->nr_added);
		w->nr_rows -= g_hash_table_size(container->rows);
		g_hash_table_iter_remove(&iter);
	}
}

void weights_start_table(struct weights *w)
{
	pair(w, 0);
	weights_write(w, NULL);
	frame_table_clear(&w->table);
	frame_table_init(&w->table);
	for (size_t i = 0; i < G_N_ELEMENTS(w->wakers); i++)
		g_hash_table_remove_all(w->wakers[i]);
}

void weights_trim(struct weights *w)
{
	if (w->table.bytes > MAX_TABLE_BYTES)
		weights_start_table(w);
	if (w->unpaired->len > MAX_UNPAIRED)
		pair(w, 0);
	if (w->nr_rows > MAX_ROWS)
		weights_write(w, NULL);
}

void weights_finish(struct weights *w)
{
	pair(w, 0);
	weights_write(w, NULL);
	frame_table_clear(&w->table);
	g_hash_table_unref(w->containers);
	for (size_t i = 0; i < G_N_ELEMENTS(w->wakers); i++)
		g_hash_table_unref(w->wakers[i]);
	g_array_unref(w->unpaired);
}
