// SPDX-License-Identifier: MIT
/*
 * Joins a node's kernel paths with its stacks. A wait has its stack, and a sample has its outermost
 * event. Which of the paths under that event they took was not recorded, so each gets a share of all.
 */
#include "wall_time.h"

/* Only this many paths of one event are split at a time, so that the tree stays small. */
#define MAX_SPLIT_PATHS	64

/* One node of a profile. */
struct adder {
	struct tree *tree;
	struct rd_recording *rec;
	unsigned int flags;
	struct tree_node *region;
	GHashTable *groups;	/* an event, or NULL -> struct group */
};

/* What belongs to one event. Each array holds struct rd_row. */
struct group {
	GArray *paths;		/* that start with it, other than those of blocked */
	GArray *samples;	/* in which it is outermost */
	GArray *blocked;	/* the paths of its sleeps, with the time that no wait has yet taken */
	unsigned int nr_spent;	/* the first of those, which have no time left */
	GArray *waits;		/* in it */
};

static void group_free(void *data)
{
	struct group *group = data;

	g_array_unref(group->paths);
	g_array_unref(group->samples);
	g_array_unref(group->blocked);
	g_array_unref(group->waits);
	g_free(group);
}

static struct group *get_group(struct adder *a, const struct rd_cell *event)
{
	struct group *group = g_hash_table_lookup(a->groups, event);

	if (!group) {
		group = g_new0(struct group, 1);
		group->paths = g_array_new(FALSE, FALSE, sizeof(struct rd_row));
		group->samples = g_array_new(FALSE, FALSE, sizeof(struct rd_row));
		group->blocked = g_array_new(FALSE, FALSE, sizeof(struct rd_row));
		group->waits = g_array_new(FALSE, FALSE, sizeof(struct rd_row));
		g_hash_table_insert(a->groups, (void *)event, group);
	}
	return group;
}

#define row_at(rows, i)	(&g_array_index(rows, struct rd_row, i))

static uint64_t total_of(const GArray *rows, unsigned int from, unsigned int to)
{
	uint64_t ns = 0;

	for (unsigned int i = from; i < to; i++)
		ns += row_at(rows, i)->excl_ns;
	return ns;
}

static int by_time(const void *a, const void *b)
{
	return rd_row_compare(a, b);
}

/* No stack has more than REC_MAX_FRAMES frames, which bounds the recursion. */
static struct tree_node *get_frame(struct adder *a, const struct rd_stack *frame)
{
	/* Python's frames are in the tree already, as the regions that lead here. */
	if (!frame || rd_is_python_frame(frame))
		return a->region;
	return tree_get(a->tree, &(struct tree_node){
		.parent = get_frame(a, frame->caller),
		.key = a->flags & WALL_TIME_LINES ? (const void *)frame : frame->function,
		.name = frame->function,
		.frame = frame,
	});
}

static struct tree_node *get_wait(struct adder *a, struct tree_node *blocked,
				  const struct rd_cell *cell)
{
	const struct rd_wait *wait = cell->wait;
	g_autofree char *name = g_strconcat(cell->name, wait->object ? ": " : NULL, wait->object,
					    NULL);
	const char *kept = rd_intern(a->rec, name);

	/* A wait that nothing is known of adds nothing to blocked. */
	if (wait->reason == KTAU_WAIT_OTHER && !wait->site && !wait->call && !wait->object)
		return blocked;
	/* The second byte of the name is a key of its own for the idle ones. */
	return tree_get(a->tree, &(struct tree_node){
		.parent = blocked, .key = kept + wait->idle, .name = kept, .cell = cell,
	});
}

/* Take up to @ns for @wait from the next paths. Returns how much. Without @frame, add no node. */
static uint64_t take_paths(struct adder *a, struct group *group, struct tree_node *frame,
			   const struct rd_cell *wait, uint64_t ns)
{
	unsigned int first = group->nr_spent, end = MIN(first + MAX_SPLIT_PATHS, group->blocked->len);
	uint64_t weight = total_of(group->blocked, first, end);
	uint64_t taken_ns = MIN(ns, weight), left_ns = taken_ns;

	if (taken_ns == weight)
		group->nr_spent = end;
	for (unsigned int i = first; left_ns; i++) {
		struct rd_row *path = row_at(group->blocked, i);

		ns = rd_share(left_ns, path->excl_ns, weight);
		if (ns && frame)
			get_wait(a, tree_get_path(a->tree, frame, path->cell), wait)->self_ns += ns;
		left_ns -= ns;
		weight -= path->excl_ns;
		path->excl_ns -= ns;
	}
	return taken_ns;
}

static void add_wait(struct adder *a, struct group *group, const struct rd_row *row)
{
	const struct rd_wait *wait = row->cell->wait;
	bool shown = !wait->idle || (a->flags & WALL_TIME_IDLE);
	struct tree_node *node = shown ? get_frame(a, wait->stack) : NULL;
	uint64_t left_ns = row->excl_ns;

	while (left_ns && !wait->awake && group->nr_spent < group->blocked->len)
		left_ns -= take_paths(a, group, node, row->cell, left_ns);
	if (!left_ns || !shown)
		return;
	if (wait->call)
		node = tree_get_path(a->tree, node, wait->call);
	if (!wait->awake)
		node = tree_get_path(a->tree, node, a->rec->builtin[KTAU_EV_BLOCKED]);
	get_wait(a, node, row->cell)->self_ns += left_ns;
}

static void add_waits_of(struct adder *a, struct group *group)
{
	g_array_sort(group->blocked, by_time);
	for (unsigned int i = 0; i < group->waits->len; i++)
		add_wait(a, group, row_at(group->waits, i));
}

/* Waits that do not know their call, as in an old recording, take the paths that others left. */
static void add_waits(struct adder *a)
{
	struct group *rest = get_group(a, NULL), *group;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, a->groups);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&group)) {
		if (group == rest)
			continue;
		add_waits_of(a, group);
		g_array_append_vals(rest->blocked, group->blocked->data, group->blocked->len);
	}
	add_waits_of(a, rest);
}

/* Split @ns of @path, or with NULL of user, among @rows. They stand for @whole_ns of it. */
static void spread(struct adder *a, const struct rd_cell *path, uint64_t ns, const GArray *rows,
		   uint64_t whole_ns)
{
	struct tree_node *node;

	for (unsigned int i = 0; rows && i < rows->len && ns; i++) {
		const struct rd_cell *cell = row_at(rows, i)->cell;
		uint64_t weight = MIN(row_at(rows, i)->excl_ns, whole_ns);
		uint64_t share_ns = rd_share(ns, weight, whole_ns);

		if (share_ns) {
			node = get_frame(a, cell->wait ? cell->wait->stack : cell->stack);
			(path ? tree_get_path(a->tree, node, path) : node)->self_ns += share_ns;
		}
		ns -= share_ns;
		whole_ns -= weight;
	}
	if (ns)
		(path ? tree_get_path(a->tree, a->region, path) : a->region)->self_ns += ns;
}

static const struct rd_cell *last_event(const struct rd_cell *cell)
{
	return cell->kind == RD_PATH ? rd_path_owner(cell) : cell;
}

/* The time of a group's paths for which its samples stand. */
static uint64_t sampled_ns(const struct group *group)
{
	uint64_t ns = 0;

	for (unsigned int i = 0; i < group->paths->len; i++) {
		const struct rd_row *path = row_at(group->paths, i);

		ns += rd_is_own_work(last_event(path->cell)) ? path->excl_ns : 0;
	}
	return ns;
}

/* What interrupts user code has its stacks, and a wait for a CPU those of the sleep before it. */
static void add_paths(struct adder *a, const struct rd_cell *event, struct group *group,
		      const struct group *user, uint64_t user_ns)
{
	bool hit_user = event && !rd_is_own_work(event);
	const GArray *samples = hit_user ? user->samples : group->samples;
	uint64_t whole_ns = hit_user ? user_ns : sampled_ns(group);

	g_array_sort(group->paths, by_time);
	for (unsigned int i = 0; i < group->paths->len; i++) {
		const struct rd_row *path = row_at(group->paths, i);
		const struct rd_cell *last = last_event(path->cell);

		if (i >= MAX_SPLIT_PATHS)
			spread(a, path->cell, path->excl_ns, NULL, 0);
		else if (last && rd_is_builtin(last, KTAU_EV_RUNNABLE))
			spread(a, path->cell, path->excl_ns, group->waits,
			       total_of(group->waits, 0, group->waits->len));
		else
			spread(a, path->cell, path->excl_ns, samples, whole_ns);
	}
}

static bool is_blocked(const struct rd_cell *cell)
{
	const struct rd_cell *event = cell->kind == RD_PATH ? cell->event : cell;

	return event && rd_is_builtin(event, KTAU_EV_BLOCKED);
}

/* Sort the rows into groups. Returns the time that is left for user code. */
static uint64_t group_rows(struct adder *a, const struct rd_node *node)
{
	unsigned int kinds = tree_kernel_kinds(node);
	uint64_t user_ns = node->self_ns;
	struct rd_usage spun = {};
	const struct rd_row *row;

	rd_usage_for_each(row, &node->self) {
		if (rd_is_spinning(row->cell))
			rd_usage_add_row(&spun, &(struct rd_row){ row->cell->event, 1, 0, 0 });
		if (row->cell->kind == RD_WAIT) {
			g_array_append_vals(get_group(a, row->cell->wait->call)->waits, row, 1);
			user_ns -= row->excl_ns;
		}
	}
	rd_usage_for_each(row, &node->self) {
		const struct rd_cell *cell = row->cell;
		struct rd_row path = { .cell = cell, .excl_ns = MIN(row->excl_ns, user_ns) };

		if (cell->kind == RD_SAMPLE)
			g_array_append_vals(get_group(a, cell->parent)->samples, row, 1);
		if (!tree_is_kernel(cell, kinds) ||
		    rd_usage_get(&spun, cell->kind == RD_PATH ? cell->event : cell)->calls)
			continue;
		cell = cell->kind == RD_PATH ? rd_path_outermost(cell) : cell;
		if (is_blocked(row->cell)) {
			g_array_append_vals(get_group(a, row->cell->parent ? cell : NULL)->blocked, row, 1);
			continue;
		}
		g_array_append_val(get_group(a, cell)->paths, path);
		user_ns -= path.excl_ns;
	}
	rd_usage_clear(&spun);
	return user_ns;
}

static void add_node(struct adder *a, const struct rd_node *node)
{
	const struct group *user = get_group(a, a->rec->builtin[KTAU_EV_USER]);
	uint64_t user_ns = group_rows(a, node);
	const struct rd_cell *event;
	GHashTableIter iter;
	struct group *group;

	spread(a, NULL, user_ns, user->samples, user_ns);
	add_waits(a);
	g_hash_table_iter_init(&iter, a->groups);
	while (g_hash_table_iter_next(&iter, (void **)&event, (void **)&group))
		add_paths(a, event, group, user, user_ns);
	g_hash_table_remove_all(a->groups);
}

void wall_time_add(struct tree *tree, struct rd_recording *rec, const struct rd_profile *profile,
		   unsigned int flags)
{
	g_autoptr(GHashTable) groups = g_hash_table_new_full(NULL, NULL, NULL, group_free);
	struct tree_node **regions = g_new(struct tree_node *, profile->nr_nodes);
	struct adder a = { .tree = tree, .rec = rec, .flags = flags, .groups = groups };

	for (uint32_t i = 0; i < profile->nr_nodes; i++) {
		const struct rd_node *node = &profile->nodes[i];

		regions[i] = tree_get_region(tree, i ? regions[node->parent - profile->nodes] : NULL,
					     node);
		a.region = regions[i];
		add_node(&a, node);
	}
	g_free(regions);
}

struct wall_time wall_time_load(struct rd_recording *rec, const GPtrArray *threads,
				unsigned int flags,
				void (*on_progress)(unsigned int done, unsigned int total))
{
	struct wall_time time = { .tree = tree_new() };
	const struct rd_thread *thread;
	unsigned int done = 0;

	threads = threads ?: rec->threads;
	rd_for_each(thread, threads) {
		struct rd_profile *profile = rd_profile_load_totals(rec, thread);
		uint64_t left_out_ns = flags & WALL_TIME_IDLE ? 0 : profile->idle_ns;

		wall_time_add(time.tree, rec, profile, flags);
		time.total_ns += profile->regions[0].incl_ns - left_out_ns;
		time.left_out_ns += left_out_ns;
		rd_profile_free(profile);
		if (on_progress)
			on_progress(++done, threads->len);
	}
	if (time.left_out_ns && !time.total_ns) {
		tree_free(time.tree);
		return wall_time_load(rec, threads, flags | WALL_TIME_IDLE, on_progress);
	}
	time.first = tree_finish(time.tree);
	return time;
}
