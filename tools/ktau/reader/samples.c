// SPDX-License-Identifier: MIT
/* A thread's samples by cell and place, and the split of its time on the CPU among them. */
#include <string.h>

#include "waits.h"

#define MAX_CALLERS	32

struct set_key {
	uintptr_t scope;
	uintptr_t what;
	const void *within;
};

struct sample_set {
	struct set_key key;
	GArray *samples;
	bool ranked;
};

RD_DEFINE_KEY(key, sizeof(struct set_key));

static void set_free(void *data)
{
	struct sample_set *set = data;

	g_array_unref(set->samples);
	g_free(set);
}

static struct set_key key_of(enum rd_scope scope, const struct rd_cell *cell, const void *within)
{
	const struct rd_stored_wait *stored = (const void *)cell;

	if (scope != RD_AT_PLACE)
		return (struct set_key){ scope, (uintptr_t)cell, within };
	return (struct set_key){
		scope, (uintptr_t)stored->row->place * KTAU_NR_WAIT_REASONS + cell->wait->reason,
		cell->wait->call
	};
}

static void add_to_set(struct rd_loader *l, struct set_key key, const struct rd_sample *sample)
{
	struct sample_set *set = g_hash_table_lookup(l->samples, &key);

	if (!set) {
		set = g_new0(struct sample_set, 1);
		set->key = key;
		set->samples = g_array_new(FALSE, FALSE, sizeof(*sample));
		g_hash_table_add(l->samples, set);
	}
	g_array_append_vals(set->samples, sample, 1);
}

static void index_sample(struct rd_loader *l, struct rd_sample sample)
{
	const struct rd_stored_wait *stored = rd_find_wait(l, sample.cell);
	const struct rd_profile *p = l->profile;
	const struct rd_cell *cell = stored ? &stored->cell : rd_profile_cell(p, sample.cell);
	const struct rd_node *node = sample.node < p->nr_nodes ? &p->nodes[sample.node] : NULL;

	if (!cell)
		return;
	/* A thread has no context until its first region. */
	if (sample.node == KTAU_CELL_NONE)
		node = p->nodes;
	sample.stack = rd_python_stack(l->reader, node, sample.stack);
	if (node)
		add_to_set(l, key_of(RD_IN_NODE, cell, node), &sample);
	if (!stored)
		return;
	if (node && node->parent)
		add_to_set(l, key_of(RD_IN_REGION, cell, node->region), &sample);
	/* The kernel cannot tell Python's functions apart, so their slow calls must not borrow. */
	for (int i = 0; node && node->in_python && i < MAX_CALLERS; i++, node = node->parent) {
		if (node->parent && node->parent->in_python)
			add_to_set(l, key_of(RD_IN_REGION, cell, node->parent->region), &sample);
	}
	add_to_set(l, key_of(RD_IN_THREAD, cell, NULL), &sample);
	sample.waker = NULL;
	add_to_set(l, key_of(RD_AT_PLACE, cell, NULL), &sample);
}

/*
 * The samples of the program's own code say nothing of other intervals, and what they do not stand for
 * has no stack. The kernel's time is sampled ever more rarely, so it borrows them if it has none.
 */
static void keep_chosen(const struct rd_loader *l, GArray *samples)
{
	g_autoptr(GHashTable) sampled = g_hash_table_new(rd_hash_pointer, NULL);
	const struct rd_usage *usage = &l->profile->nodes->self;
	uint64_t user_ns = rd_usage_get(usage, l->reader->rec.builtin[KTAU_EV_USER])->excl_ns;
	struct rd_sample rest = { KTAU_EV_USER, KTAU_CELL_NONE, .ns = user_ns };
	unsigned int kept = 0;

	g_hash_table_add(sampled, GUINT_TO_POINTER(KTAU_EV_USER));
	for (unsigned int i = 0; i < samples->len; i++) {
		const struct rd_sample *sample = rd_sample_at(samples, i);

		if (sample->chosen && !rd_find_wait(l, sample->cell))
			g_hash_table_add(sampled, GUINT_TO_POINTER(sample->cell));
	}
	for (unsigned int i = 0; i < samples->len; i++) {
		struct rd_sample sample = *rd_sample_at(samples, i);

		if (!sample.chosen && g_hash_table_contains(sampled, GUINT_TO_POINTER(sample.cell)))
			continue;
		sample.node = KTAU_CELL_NONE;
		rest.ns = rd_minus(rest.ns, sample.cell == KTAU_EV_USER ? sample.ns : 0);
		*rd_sample_at(samples, kept++) = sample;
	}
	g_array_set_size(samples, kept);
	if (rest.ns > user_ns / 10 && rest.ns < user_ns)
		g_array_append_val(samples, rest);
}

void rd_samples_index(struct rd_loader *l)
{
	g_autoptr(GArray) samples = rd_samples_load(l->reader, rd_thread_priv_of(l->profile->thread));

	if (l->partial)
		keep_chosen(l, samples);
	if (samples->len)
		l->samples = g_hash_table_new_full(key_hash, key_equal, set_free, NULL);
	for (unsigned int i = 0; i < samples->len; i++)
		index_sample(l, *rd_sample_at(samples, i));
}

static unsigned int stacks_hash(const void *sample)
{
	const struct rd_sample *s = sample;

	return rd_hash_pointer(s->stack) + 31 * rd_hash_pointer(s->waker);
}

static gboolean stacks_equal(const void *left, const void *right)
{
	const struct rd_sample *a = left, *b = right;

	return a->stack == b->stack && a->waker == b->waker;
}

static int by_time(const void *a, const void *b)
{
	return rd_descending(((const struct rd_sample *)a)->ns, ((const struct rd_sample *)b)->ns);
}

static void rank(GArray *samples)
{
	g_autoptr(GHashTable) kept = g_hash_table_new(stacks_hash, stacks_equal);

	for (unsigned int i = 0; i < samples->len; i++) {
		struct rd_sample *sample = rd_sample_at(samples, i);
		struct rd_sample *same = g_hash_table_lookup(kept, sample);

		if (same) {
			same->ns += sample->ns;
		} else {
			same = rd_sample_at(samples, g_hash_table_size(kept));
			*same = *sample;
			g_hash_table_add(kept, same);
		}
	}
	g_array_set_size(samples, g_hash_table_size(kept));
	g_array_sort(samples, by_time);
}

const GArray *rd_samples_of(const struct rd_loader *l, enum rd_scope scope,
			    const struct rd_cell *cell, const void *within)
{
	struct set_key key = key_of(scope, cell, within);
	struct sample_set *set = l->samples ? g_hash_table_lookup(l->samples, &key) : NULL;

	if (!set)
		return NULL;
	if (!set->ranked && set->samples->len > 1)
		rank(set->samples);
	set->ranked = true;
	return set->samples;
}

/* Add @ns of @event within @outer to @work, whose cells are samples that have no stack yet. */
static void add_work(const struct rd_loader *l, struct rd_usage *work, const struct rd_cell *outer,
		     const struct rd_cell *event, uint64_t ns)
{
	if (rd_is_own_work(outer) && rd_is_own_work(event) &&
	    (event == outer || event->kind == RD_BUILTIN))
		rd_usage_add_row(work, &(struct rd_row){
			.cell = rd_sample_cell(l->reader, outer, event, NULL), .excl_ns = ns
		});
}

/* A cut recording may lack the paths. Each event then counts as outermost. */
static void find_work(const struct rd_loader *l, const struct rd_usage *usage, struct rd_usage *work)
{
	const struct rd_row *row;
	bool has_paths = false;

	rd_usage_for_each(row, usage) {
		if (row->cell->kind != RD_PATH)
			continue;
		add_work(l, work, rd_path_outermost(row->cell), rd_path_owner(row->cell),
			 row->excl_ns);
		has_paths |= row->cell != l->reader->entry_path;
	}
	rd_usage_for_each(row, usage) {
		if (rd_is_builtin(row->cell, KTAU_EV_USER) ||
		    (!has_paths && (RD_KIND(row->cell->kind) & RD_EVENTS)))
			add_work(l, work, row->cell, row->cell, row->excl_ns);
	}
}

/* An event's samples in other nodes were taken in other code, so they are of no use here. */
void rd_split_on_cpu(const struct rd_loader *l, struct rd_node *node)
{
	struct rd_usage work = {};
	const struct rd_row *row;

	find_work(l, &node->self, &work);
	rd_usage_for_each(row, &work) {
		const struct rd_cell *outer = row->cell->parent;
		const GArray *samples = rd_samples_of(l, RD_IN_NODE, outer, node);
		uint64_t left_ns = MIN(row->excl_ns, node->self_ns), weight = 0;

		for (unsigned int i = 0; samples && i < samples->len; i++)
			weight += rd_sample_at(samples, i)->ns;
		for (unsigned int i = 0; weight; i++) {
			const struct rd_sample *sample = rd_sample_at(samples, i);
			struct rd_row share = { .excl_ns = rd_share(left_ns, sample->ns, weight) };

			left_ns -= share.excl_ns;
			weight -= sample->ns;
			if (!sample->stack)
				continue;
			share.cell = rd_sample_cell(l->reader, outer, row->cell->event, sample->stack);
			rd_usage_add_row(&node->self, &share);
		}
	}
	rd_usage_clear(&work);
}
