// SPDX-License-Identifier: MIT
#include "export.h"
#include "util/util.h"

int nodes_find(const struct nodes *nodes, const struct rd_process *process, int32_t rank)
{
	GHashTable *ranks = g_hash_table_lookup(nodes->jobs, process->source->run->name);

	return (ranks ? GPOINTER_TO_INT(g_hash_table_lookup(ranks, GINT_TO_POINTER(rank))) : 0) - 1;
}

/* A rank's scripts and helpers inherit its number. The real one has the most regions. */
static int by_rank(const void *left, const void *right)
{
	const struct rd_process *a = *(struct rd_process **)left, *b = *(struct rd_process **)right;

	return g_strcmp0(a->source->run->name, b->source->run->name) ?:
	       rd_ascending((uint32_t)a->rank, (uint32_t)b->rank) ?:
	       (a->rank < 0 ? 0 : rd_descending(a->nr_regions, b->nr_regions));
}

static void add_rank(struct nodes *nodes, struct rd_process *process)
{
	const char *job = process->source->run->name;
	GHashTable *ranks = g_hash_table_lookup(nodes->jobs, job);

	if (!ranks) {
		ranks = g_hash_table_new(rd_hash_pointer, NULL);
		g_hash_table_insert(nodes->jobs, (void *)job, ranks);
	}
	g_ptr_array_add(nodes->processes, process);
	g_hash_table_insert(ranks, GINT_TO_POINTER(process->rank),
			    GINT_TO_POINTER(nodes->processes->len));
}

static bool is_present(const struct rd_process *process)
{
	const struct rd_thread *thread;

	rd_for_each(thread, process->threads) {
		if (!thread->absent)
			return true;
	}
	return false;
}

static void list_threads(struct nodes *nodes)
{
	const struct rd_process *process;
	struct rd_thread *thread;

	nodes->threads = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	nodes->nr_threads = 0;
	rd_for_each(process, nodes->processes) {
		GPtrArray *threads = g_ptr_array_new();

		rd_for_each(thread, process->threads) {
			if (!thread->absent)
				g_ptr_array_add(threads, thread);
		}
		g_ptr_array_add(nodes->threads, threads);
		nodes->nr_threads += threads->len;
	}
}

void nodes_init(struct nodes *nodes, const struct rd_recording *rec)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	g_autoptr(GPtrArray) others = g_ptr_array_new();
	struct rd_process *process;
	bool renumbered = false;

	nodes->processes = g_ptr_array_new();
	nodes->jobs = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	rd_for_each(process, rec->processes) {
		if (!rec->partial || is_present(process))
			g_ptr_array_add(sorted, process);
	}
	g_ptr_array_sort(sorted, by_rank);
	rd_for_each(process, sorted) {
		if (process->rank < 0 || nodes_find(nodes, process, process->rank) >= 0) {
			g_ptr_array_add(others, process);
			continue;
		}
		renumbered |= (uint32_t)process->rank != nodes->processes->len;
		add_rank(nodes, process);
	}
	g_ptr_array_extend(nodes->processes, others, NULL, NULL);
	list_threads(nodes);
	if (renumbered)
		tool_note("ranks are missing or repeated, so they are numbered anew, from 0");
}

void nodes_clear(struct nodes *nodes)
{
	g_ptr_array_unref(nodes->processes);
	g_ptr_array_unref(nodes->threads);
	g_hash_table_unref(nodes->jobs);
}
