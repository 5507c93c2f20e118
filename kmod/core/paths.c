// SPDX-License-Identifier: GPL-2.0
/*
 * An account's kernel call paths: cells in the order of their making, found
 * through a hash of parent and event. The first is the overflow path,
 * which takes the calls of all paths that find no room.
 */

#include "account.h"

static u32 ktau_path_add(struct ktau_account *a, u64 key)
{
	const struct ktau_layout *layout = &a->plan->layout;
	u32 *bucket = ktau_path_bucket(a, key);
	u32 path = a->profile.next_path;

	if (path == layout->nr_cells) {
		a->lost[KTAU_LOST_PATHS]++;
		return layout->first_path;
	}
	a->profile.next_path++;
	a->shared->cells[path] = (struct ktau_cell){ .incl_ns = key, .own = *bucket };
	*bucket = path;
	if (key < a->plan->nr_fixed)
		a->shared->cells[key].own |= path << KTAU_ROOT_PATH_SHIFT;
	return path;
}

void ktau_paths_init(struct ktau_account *a)
{
	const struct ktau_layout *layout = &a->plan->layout;

	a->path_shift = 64 - layout->path_bits;
	a->shared->cells[layout->first_path].incl_ns = KTAU_CELL_NONE;
	a->profile.next_path = layout->first_path + 1;

	/* The roots of the paths of functions that an interrupt calls. */
	ktau_path_add(a, KTAU_EV_IRQ);
	ktau_path_add(a, KTAU_EV_SOFTIRQ);
}

/* Without a profile, one cell past the end is the path of every frame. */
void ktau_paths_init_none(struct ktau_account *a)
{
	u32 event, path = a->plan->layout.first_path;

	a->shared->cells[path].next = KTAU_CELL_NONE;
	for (event = KTAU_EV_USER + 1; event < a->plan->nr_fixed; event++)
		a->shared->cells[event].own = path << KTAU_ROOT_PATH_SHIFT;
}

/* The slow side of ktau_path_get(). */
u32 ktau_path_find(struct ktau_account *a, u64 key)
{
	const struct ktau_cell *cells = a->shared->cells;
	u32 path = *ktau_path_bucket(a, key);

	while (path && cells[path].incl_ns != key)
		path = cells[path].own;
	if (!path)
		path = ktau_path_add(a, key);
	ktau_account_mark_changed(a, lower_32_bits(key));
	ktau_account_mark_changed(a, path);
	return path;
}
