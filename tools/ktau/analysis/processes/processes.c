// SPDX-License-Identifier: MIT
/* The tree of processes. */
#include <string.h>

#include "internal.h"

/* Of the threads that have had one id, only this many are told apart. */
#define MAX_NAMESAKES	16
/* A process is named by its last program, unless an earlier one ran this many times as long. */
#define MUCH_LONGER	20

struct tid_key {
	const struct rd_run *run;
	const char *host;
	uint64_t tid;
};

struct tid_use {
	struct tid_key key;
	const struct rd_thread *thread;
	const struct tid_use *earlier;
};

struct builder {
	struct processes processes;
	struct rd_recording *rec;
	GHashTable *by_origin;	/* struct rd_process -> struct process_node */
	GHashTable *by_tid;	/* the last struct tid_use of each key */
	GPtrArray *uses;
	GHashTable *counted;	/* the origins of threads that have several entries */
};

#define builder_of(processes)	((struct builder *)(processes))

RD_DEFINE_KEY(key, sizeof(struct tid_key));

static void node_free(void *data)
{
	struct process_priv *priv = data;

	g_ptr_array_unref(priv->node.children);
	rd_usage_clear(&priv->child_wakers);
	rd_usage_clear(&priv->wakers);
	rd_usage_clear(&priv->pipe_wakers);
	g_free(priv);
}

struct processes *processes_new(struct rd_recording *rec)
{
	struct builder *b = g_new0(struct builder, 1);

	b->rec = rec;
	b->processes.nodes = g_ptr_array_new();
	b->processes.chain = g_ptr_array_new();
	b->by_origin = g_hash_table_new_full(NULL, NULL, NULL, node_free);
	b->by_tid = g_hash_table_new(key_hash, key_equal);
	b->counted = g_hash_table_new(NULL, NULL);
	b->uses = g_ptr_array_new_with_free_func(g_free);
	return &b->processes;
}

void processes_free(struct processes *processes)
{
	struct builder *b = builder_of(processes);

	if (!processes)
		return;
	g_ptr_array_unref(processes->nodes);
	g_ptr_array_unref(processes->chain);
	g_hash_table_unref(b->by_origin);
	g_hash_table_unref(b->by_tid);
	g_ptr_array_unref(b->uses);
	g_hash_table_unref(b->counted);
	g_free(b);
}

const struct process_node *processes_find(const struct processes *processes,
					  const struct rd_process *process)
{
	return process ? g_hash_table_lookup(builder_of(processes)->by_origin, process->origin) : NULL;
}

static struct process_node *get_node(struct builder *b, const struct rd_process *process)
{
	struct process_node *node = g_hash_table_lookup(b->by_origin, process->origin);

	if (!node) {
		node = g_malloc0(sizeof(struct process_priv));
		node->children = g_ptr_array_new();
		node->start_ns = UINT64_MAX;
		g_hash_table_insert(b->by_origin, (void *)process->origin, node);
		g_ptr_array_add(b->processes.nodes, node);
	}
	return node;
}

static void note_tid(struct builder *b, const struct rd_thread *thread)
{
	const struct rd_source *source = thread->process->source;
	struct tid_use *use = g_new(struct tid_use, 1);

	use->key = (struct tid_key){ source->run, source->host, thread->tid };
	use->thread = thread;
	use->earlier = g_hash_table_lookup(b->by_tid, use);
	g_hash_table_add(b->by_tid, use);
	g_ptr_array_add(b->uses, use);
}

static void add_wait(struct process_priv *priv, const struct rd_wait *wait, uint64_t ns)
{
	struct rd_row row = { .cell = wait->waker, .excl_ns = ns };

	/* The join of a thread is a futex. */
	if (wait->call && g_str_has_prefix(wait->call->name, "sys_futex"))
		return;
	if (wait->reason == KTAU_WAIT_CHILD)
		rd_usage_add_row(&priv->child_wakers, &row);
	if (wait->reason == KTAU_WAIT_PIPE)
		rd_usage_add_row(&priv->pipe_wakers, &row);
	if (wait->reason == KTAU_WAIT_PIPE || wait->reason == KTAU_WAIT_POLL ||
	    wait->reason == KTAU_WAIT_SLEEP)
		rd_usage_add_row(&priv->wakers, &row);
}

static void choose_image(struct process_priv *priv, const struct rd_thread *thread)
{
	const struct rd_process *named = priv->node.process;
	uint64_t ns = thread->end_ns - thread->start_ns;

	if (named == thread->process) {
		priv->named_ns = MAX(priv->named_ns, ns);
	} else if (!named || ns >= priv->named_ns / MUCH_LONGER) {
		priv->node.process = thread->process;
		priv->named_ns = ns;
	}
}

void processes_add(struct processes *processes, const struct rd_profile *profile)
{
	const struct rd_thread *thread = profile->thread;
	const struct rd_region *root = &profile->regions[0];
	struct process_node *node = get_node(builder_of(processes), thread->process);
	struct process_priv *priv = process_priv_of(node);
	uint64_t busy_ns = root->incl_ns;
	const struct rd_row *row;

	choose_image(priv, thread);
	note_tid(builder_of(processes), thread);
	node->nr_threads += !thread->execs ||
			    g_hash_table_add(builder_of(processes)->counted, (void *)thread->origin);
	node->summed = thread->summed;
	node->start_ns = MIN(node->start_ns, rd_time(thread->process, thread->start_ns));
	node->end_ns = MAX(node->end_ns, rd_time(thread->process, thread->end_ns));
	node->total_ns += root->incl_ns;
	node->idle_ns += profile->idle_ns;
	rd_usage_for_each(row, &root->usage) {
		if (row->cell->kind == RD_WAIT) {
			add_wait(priv, row->cell->wait, row->excl_ns);
			busy_ns -= row->excl_ns;
		} else if ((RD_KIND(row->cell->kind) & RD_EVENTS) && !rd_is_off_cpu(row->cell)) {
			node->cpu_ns += row->excl_ns;
		}
	}
	priv->busiest_ns = MAX(priv->busiest_ns, busy_ns);
}

int process_earlier(const void *a, const void *b)
{
	return rd_ascending((*(struct process_node **)a)->start_ns,
			    (*(struct process_node **)b)->start_ns);
}

/* Put the nodes in preorder. A tree may be too deep for recursion. */
static void arrange(GPtrArray *nodes, const GPtrArray *roots)
{
	g_autoptr(GPtrArray) stack = g_ptr_array_new();

	g_ptr_array_set_size(nodes, 0);
	for (unsigned int i = roots->len; i--;)
		g_ptr_array_add(stack, roots->pdata[i]);
	while (stack->len) {
		struct process_node *node = g_ptr_array_remove_index(stack, stack->len - 1);

		node->index = nodes->len;
		node->depth = node->parent ? node->parent->depth + 1 : 0;
		g_ptr_array_add(nodes, node);
		g_ptr_array_sort(node->children, process_earlier);
		for (unsigned int i = node->children->len; i--;)
			g_ptr_array_add(stack, node->children->pdata[i]);
	}
	for (unsigned int i = nodes->len; i--;) {
		const struct process_priv *priv = nodes->pdata[i];

		if (priv->node.parent)
			process_priv_of(priv->node.parent)->nr_below += priv->nr_below + 1;
	}
}

void processes_finish(struct processes *processes)
{
	g_autoptr(GPtrArray) roots = g_ptr_array_new();
	struct process_node *node;

	rd_for_each(node, processes->nodes) {
		node->parent = (struct process_node *)processes_find(processes, node->process->parent);
		g_ptr_array_add(node->parent ? node->parent->children : roots, node);
	}
	arrange(processes->nodes, roots);
	processes_describe(processes, builder_of(processes)->rec);
	processes_find_chain(processes);
}

/* An id can be used again, and other namespaces have the same ones. */
struct process_node *processes_find_waker(const struct processes *processes,
					  const struct process_node *waiter,
					  const struct rd_cell *culprit)
{
	const struct rd_source *source = waiter->process->source;
	struct tid_key key = { source->run, source->host, culprit->id };
	const struct process_node *found = NULL;
	const struct tid_use *use;

	if (culprit->culprit != KTAU_CULPRIT_TASK || !culprit->id)
		return NULL;
	use = g_hash_table_lookup(builder_of(processes)->by_tid, &key);
	for (int i = 0; use && i < MAX_NAMESAKES; i++, use = use->earlier) {
		const struct process_node *node = processes_find(processes, use->thread->process);

		if (node->start_ns > waiter->end_ns || node->end_ns < waiter->start_ns)
			continue;
		found = node;
		if (use->thread->watch == waiter->process->watch)
			break;
	}
	return (struct process_node *)found;
}
