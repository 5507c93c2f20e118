// SPDX-License-Identifier: MIT
/*
 * Changes are in each region's own time, so that one cause is listed once, and all of them add up to
 * the change of the whole.
 */
#include "internal.h"

struct lister {
	const struct differ *differ;
	GHashTable *index;		/* a key made of names -> struct diff_row */
	GHashTable *functions[2];	/* that each run measured, by their keys */
};

static struct diff_row *get_row(const struct lister *l, const struct rd_region *region, const char *event)
{
	char *key = g_strdup_printf("%d %p %p", region->root, diff_key(l->differ, region->name, region->root),
				    diff_key(l->differ, event, false));
	struct diff_row *row = g_hash_table_lookup(l->index, key);

	if (!row) {
		row = g_new0(struct diff_row, 1);
		row->root = region->root;
		row->event = event;
		g_ptr_array_add(event ? l->differ->diff->events : l->differ->diff->regions, row);
	}
	row->name = region->name;
	g_hash_table_insert(l->index, key, row);
	return row;
}

static void count(struct diff_row *row, int side, const struct rd_region *region, uint64_t calls,
		  uint64_t ns)
{
	row->region[side] = region;
	row->calls[side] += calls;
	row->change.ns[side] += ns;
}

static GHashTable *list_functions(const struct differ *d, int side)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GHashTable *names = g_hash_table_new(NULL, NULL);
	const struct rd_thread *thread;

	rd_for_each(thread, d->recs[side]->threads) {
		const struct rd_events *events = thread->watch ? thread->watch->events : NULL;

		if (!events || !g_hash_table_add(seen, (void *)events))
			continue;
		for (uint32_t i = 0; i < events->nr_cells; i++) {
			if (events->cells[i] && events->cells[i]->kind == RD_FUNCTION)
				g_hash_table_add(names, (void *)diff_key(d, events->cells[i]->name, false));
		}
	}
	return names;
}

/* Whether @event, which may be NULL, is a function that the other run did not measure. */
static bool is_unshared(const struct lister *l, int side, const struct rd_cell *event)
{
	return event && event->kind == RD_FUNCTION &&
	       !g_hash_table_contains(l->functions[!side], diff_key(l->differ, event->name, false));
}

/* Beside a stretch, the regions of a whole run count for their programs. */
static void add_side(const struct lister *l, int side)
{
	const struct diff *d = l->differ->diff;
	const struct rd_region *region;
	const struct rd_row *row;

	rd_for_each(region, d->runs[side]->regions) {
		if (!d->with_regions && !region->root)
			continue;
		count(get_row(l, region, NULL), side, region, region->calls,
		      d->with_regions ? region->excl_ns : region->incl_ns);
		rd_usage_for_each(row, d->with_regions ? &region->self : &region->usage) {
			if (d->by_event && (RD_KIND(row->cell->kind) & RD_EVENTS))
				count(get_row(l, region, row->cell->name), side, region,
				      is_unshared(l, side, row->cell) ? 0 : row->calls, row->excl_ns);
		}
	}
}

/* Give the time of a call path's last function to its nearest caller that both runs measured. */
static void give_to_caller(const struct lister *l, int side, const struct rd_region *region,
			   const struct rd_row *row)
{
	struct diff_row *from = get_row(l, region, row->cell->event->name);
	const struct rd_cell *path = row->cell;
	uint64_t ns = MIN(row->excl_ns, from->change.ns[side]);

	while (path && is_unshared(l, side, path->event))
		path = path->parent;
	from->change.ns[side] -= ns;
	count(get_row(l, region, path && path->event ? path->event->name : "user"), side,
	      from->region[side], 0, ns);
}

static void fold_thread(const struct lister *l, int side, const struct rd_thread *thread)
{
	struct rd_profile *profile = rd_profile_load_totals(l->differ->recs[side], thread);
	const struct rd_row *row;

	for (uint32_t i = 0; i < profile->nr_nodes; i++) {
		const struct rd_node *node = &profile->nodes[i];
		const struct rd_region *region = l->differ->diff->with_regions ? node->region : profile->regions;

		rd_usage_for_each(row, &node->self) {
			if (row->cell->kind == RD_PATH && is_unshared(l, side, row->cell->event))
				give_to_caller(l, side, region, row);
		}
	}
	rd_profile_free(profile);
}

/* A function that only one run measured would show as a change, and so would its caller. */
static void fold_unshared(const struct lister *l, int side)
{
	struct diff *d = l->differ->diff;
	const struct rd_thread *thread;
	const struct rd_row *row;

	rd_usage_for_each(row, &d->runs[side]->usage)
		d->own_functions[side] |= is_unshared(l, side, row->cell);
	if (!d->own_functions[side])
		return;
	rd_for_each(thread, l->differ->recs[side]->threads) {
		if (!thread->absent)
			fold_thread(l, side, thread);
	}
}

void diff_list_rows(const struct differ *d)
{
	g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) before = list_functions(d, 0);
	g_autoptr(GHashTable) after = list_functions(d, 1);
	struct lister l = { d, index, { before, after } };

	d->diff->regions = g_ptr_array_new_with_free_func(g_free);
	d->diff->events = g_ptr_array_new_with_free_func(g_free);
	add_side(&l, 0);
	add_side(&l, 1);
	for (int side = 0; d->diff->by_event && side < 2; side++)
		fold_unshared(&l, side);
}
