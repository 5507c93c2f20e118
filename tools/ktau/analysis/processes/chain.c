// SPDX-License-Identifier: MIT
/*
 * The critical path through the processes. The first process is given its whole life. Each keeps
 * what it spent itself, and passes the rest on: to the children that it waited for, and to the
 * other ends of its pipes. Children are placed by their starts and ends. Of pipes only the totals
 * are known, so their time is passed on in proportion.
 */
#include "internal.h"

/* With more children than this, a parent may know the tasks that woke it only by name. */
#define MANY_CHILDREN	8
/* How far to look up from a short-lived writer for the process that kept its reader waiting. */
#define MAX_CLIMB	8

struct part {
	struct process_node *node;
	enum process_link link;
	uint64_t ns;
};

static bool is_below(const struct process_node *node, const struct process_node *ancestor)
{
	return node->index > ancestor->index &&
	       node->index - ancestor->index <= process_priv_of(ancestor)->nr_below;
}

static struct process_node *note_waker(const struct processes *processes,
				       const struct process_node *node, const struct rd_cell *culprit)
{
	struct process_node *waker = processes_find_waker(processes, node, culprit);

	if (waker && waker->parent == node)
		process_priv_of(waker)->woke_parent = true;
	return waker;
}

/* How long @node waited for its descendants. Marks the children that woke it. */
static uint64_t waited_for_children(const struct processes *processes, struct process_node *node)
{
	const struct rd_row *row;
	uint64_t ns = 0;

	rd_usage_for_each(row, &process_priv_of(node)->child_wakers) {
		note_waker(processes, node, row->cell);
		ns += row->excl_ns;
	}
	rd_usage_for_each(row, &process_priv_of(node)->wakers) {
		const struct process_node *waker = note_waker(processes, node, row->cell);
		bool nameless = row->cell->culprit == KTAU_CULPRIT_UNKNOWN ||
				(row->cell->culprit == KTAU_CULPRIT_TASK && !row->cell->id);

		if (waker ? is_below(waker, node) : nameless && node->children->len > MANY_CHILDREN)
			ns += row->excl_ns;
	}
	return ns;
}

static int by_end(const void *a, const void *b)
{
	return rd_descending((*(struct process_node **)a)->end_ns,
			     (*(struct process_node **)b)->end_ns);
}

/* From the end of @node backwards, take the child that ended last, and go on from its start. */
static uint64_t walk_back(const struct process_node *node, const GPtrArray *latest_first,
			  bool only_wakers, GArray *parts)
{
	uint64_t now_ns = node->end_ns, covered_ns = 0;
	struct process_node *child;

	g_array_set_size(parts, 0);
	rd_for_each(child, latest_first) {
		struct part part = { child, PROCESS_CHILD, 0 };

		if (child->end_ns > now_ns || (only_wakers && !process_priv_of(child)->woke_parent))
			continue;
		now_ns = MAX(child->start_ns, node->start_ns);
		part.ns = rd_minus(child->end_ns, now_ns);
		covered_ns += part.ns;
		g_array_append_val(parts, part);
	}
	return covered_ns;
}

/* A parent that went on with its own work was not held up by children that never woke it. */
static uint64_t add_children(const struct processes *processes, struct process_node *node,
			     GArray *parts)
{
	g_autoptr(GPtrArray) latest_first = g_ptr_array_copy(node->children, NULL, NULL);
	uint64_t waited_ns = waited_for_children(processes, node), covered_ns;

	g_ptr_array_sort(latest_first, by_end);
	covered_ns = walk_back(node, latest_first, false, parts);
	return waited_ns >= covered_ns / 2 ? covered_ns : walk_back(node, latest_first, true, parts);
}

/* A writer that lived for less than the wait was itself waiting to be started. */
static struct process_node *climb(struct process_node *peer, uint64_t ns)
{
	for (int i = 0; i < MAX_CLIMB && process_life_ns(peer) < ns; i++) {
		if (!peer->parent || process_priv_of(peer->parent)->passed_on)
			break;
		peer = peer->parent;
	}
	return peer;
}

/* Take the waits for pipes out of *@own_ns. */
static void add_pipes(const struct processes *processes, struct process_node *node,
		      uint64_t *own_ns, GArray *parts)
{
	const struct process_priv *priv = process_priv_of(node);
	uint64_t room_ns = rd_minus(*own_ns, priv->busiest_ns);
	bool has_children = parts->len;
	const struct rd_row *row;

	rd_usage_for_each(row, &priv->pipe_wakers) {
		struct process_node *peer = processes_find_waker(processes, node, row->cell);
		struct part part = { NULL, PROCESS_PIPE, MIN(row->excl_ns, room_ns) };

		if (!peer || peer == node || (has_children && is_below(peer, node)))
			continue;
		room_ns -= part.ns;
		*own_ns -= part.ns;
		/* The two ends of a pipe do not wait at once, so this is not what the other waited for. */
		if (node->link == PROCESS_PIPE && process_priv_of(peer)->passed_on)
			continue;
		part.node = process_priv_of(peer)->passed_on ? peer : climb(peer, part.ns);
		g_array_append_val(parts, part);
	}
}

static void give(GQueue *queue, struct process_node *from, const struct part *part, uint64_t ns)
{
	struct process_priv *to = process_priv_of(part->node);
	uint64_t taken_ns = MIN(ns, rd_minus(process_life_ns(&to->node), to->due_ns));

	if (to->passed_on) {
		to->node.chain_ns += ns;
		return;
	}
	from->chain_ns += ns - taken_ns;
	if (taken_ns && !to->due_ns) {
		to->node.link = part->link;
		to->node.waiter = from;
		g_queue_push_tail(queue, to);
	}
	to->due_ns += taken_ns;
}

static void pass_on(const struct processes *processes, struct process_node *node, GQueue *queue)
{
	g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct part));
	uint64_t left_ns = process_priv_of(node)->due_ns, own_ns, whole_ns = 0;

	process_priv_of(node)->passed_on = true;
	own_ns = rd_minus(process_life_ns(node), add_children(processes, node, parts));
	add_pipes(processes, node, &own_ns, parts);
	for (unsigned int i = 0; i < parts->len; i++)
		whole_ns += g_array_index(parts, struct part, i).ns;
	/* The stages of a pipeline work at once, so a stage keeps only what its own waits leave. */
	whole_ns += node->link == PROCESS_PIPE ? rd_minus(left_ns, whole_ns) : own_ns;
	for (unsigned int i = 0; i < parts->len; i++) {
		const struct part *part = &g_array_index(parts, struct part, i);
		uint64_t ns = rd_share(left_ns, part->ns, whole_ns);

		give(queue, node, part, ns);
		left_ns -= ns;
		whole_ns -= part->ns;
	}
	node->chain_ns += left_ns;
}

void processes_find_chain(struct processes *processes)
{
	struct process_node *node, *first = NULL;
	GQueue queue = G_QUEUE_INIT;

	rd_for_each(node, processes->nodes) {
		if (!node->parent && !node->summed &&
		    (!first || process_life_ns(node) > process_life_ns(first)))
			first = node;
	}
	if (!first)
		return;
	process_priv_of(first)->due_ns = process_life_ns(first);
	for (node = first; node; node = g_queue_pop_head(&queue))
		pass_on(processes, node, &queue);

	if (first->chain_ns == process_life_ns(first)) {
		first->chain_ns = 0;
		return;
	}
	rd_for_each(node, processes->nodes) {
		if (node->chain_ns)
			g_ptr_array_add(processes->chain, node);
	}
	g_ptr_array_sort(processes->chain, process_earlier);
	processes->chain_ns = process_life_ns(first);
}
