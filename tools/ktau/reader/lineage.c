// SPDX-License-Identifier: MIT
/*
 * Which entry continues which, and which process started which. An exec or a renewal starts new
 * entries, but no new process or thread.
 */
#include <string.h>

#include "internal.h"

struct process_key {
	const void *scope;
	const struct rd_watch *watch;
	uint64_t pid;
};

RD_DEFINE_KEY(key, sizeof(struct process_key));

static struct process_key key_of(const struct rd_process *p, uint32_t pid)
{
	return (struct process_key){ rd_file_of(p->source)->scope, p->watch, pid };
}

/* The thread that ended @p by an exec, or NULL. Without kernel data, the main one stands for it. */
static struct rd_thread *execing_thread(const struct rd_process *p)
{
	struct rd_thread_priv *priv;

	rd_for_each(priv, p->threads) {
		if (priv->snapshot.size && priv->state == KTAU_THREAD_EXECED)
			return &priv->thread;
	}
	return rd_image_of(p)->state == REC_PROCESS_EXECED ? p->threads->pdata[0] : NULL;
}

static int by_start(const void *a, const void *b)
{
	return rd_ascending((*(struct rd_image **)a)->start_ns, (*(struct rd_image **)b)->start_ns);
}

/* The entries of one thread id are in order. */
static void link_renewals(const struct rd_process *p, GHashTable *renewed)
{
	struct rd_thread_priv *priv;

	rd_for_each(priv, p->threads) {
		struct rd_thread *thread = &priv->thread;
		struct rd_thread *before = g_hash_table_lookup(renewed, GUINT_TO_POINTER(thread->tid));

		if (before && before->process == p) {
			thread->origin = before->origin;
			thread->continues = true;
			thread->execs = true;
			before->execs = true;
		}
		if (priv->state == KTAU_THREAD_RENEWED)
			g_hash_table_insert(renewed, GUINT_TO_POINTER(thread->tid), thread);
		else if (before)
			g_hash_table_remove(renewed, GUINT_TO_POINTER(thread->tid));
	}
}

static void find_parent(GHashTable *by_pid, struct rd_process *p)
{
	struct process_key key = key_of(p, p->ppid);

	if (p->ppid && p == p->origin && !p->parent)
		p->parent = g_hash_table_lookup(by_pid, &key);
}

/* Walk up from each process, and cut the link that leads back into the same walk. */
static void break_cycles(const GPtrArray *processes)
{
	unsigned int *walk_of = g_new0(unsigned int, processes->len + 1);

	for (unsigned int walk = 1; walk <= processes->len; walk++) {
		struct rd_process *p = processes->pdata[walk - 1];

		while (p && !walk_of[p->index]) {
			walk_of[p->index] = walk;
			if (p->parent && walk_of[p->parent->origin->index] == walk)
				p->parent = NULL;
			p = p->parent ? (struct rd_process *)p->parent->origin : NULL;
		}
	}
	g_free(walk_of);
}

/* @in_order has all processes by their start. Each has its origin by now. */
static void link_parents(struct rd_reader *r, const GPtrArray *in_order)
{
	g_autoptr(GHashTable) latest = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
	g_autoptr(GHashTable) first = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
	struct rd_process *p;

	rd_for_each(p, in_order) {
		struct process_key key = key_of(p, p->pid);

		find_parent(latest, p);
		if (g_hash_table_insert(latest, g_memdup(&key, sizeof(key)), p))
			g_hash_table_insert(first, g_memdup(&key, sizeof(key)), p);
	}
	/* An attach may come to a child before its parent. */
	rd_for_each(p, in_order) {
		if (p->source->attached)
			find_parent(first, p);
	}
	break_cycles(r->rec.processes);
	rd_for_each(p, in_order)
		p->parent = p->origin->parent;
}

void rd_link_lineage(struct rd_reader *r)
{
	g_autoptr(GHashTable) execed = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
	g_autoptr(GHashTable) renewed = g_hash_table_new(rd_hash_pointer, NULL);
	g_autoptr(GPtrArray) in_order = g_ptr_array_new();
	struct rd_thread *thread;
	struct rd_process *p;

	rd_for_each(thread, r->rec.threads)
		thread->origin = thread;
	g_ptr_array_extend(in_order, r->rec.processes, NULL, NULL);
	g_ptr_array_sort(in_order, by_start);

	rd_for_each(p, in_order) {
		struct process_key key = key_of(p, p->pid);
		struct rd_thread *before = g_hash_table_lookup(execed, &key);
		struct rd_thread *last = execing_thread(p);

		thread = p->threads->pdata[0];
		p->origin = before ? before->process->origin : p;
		if (before && thread->tid == p->pid) {
			thread->origin = before->origin;
			thread->execs = true;
			before->execs = true;
		}
		link_renewals(p, renewed);
		if (last)
			g_hash_table_insert(execed, g_memdup(&key, sizeof(key)), last);
		else
			g_hash_table_remove(execed, &key);
	}
	link_parents(r, in_order);
}

struct rd_count rd_count(const GPtrArray *threads)
{
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);
	const struct rd_thread *thread;
	struct rd_count summed = {};

	rd_for_each(thread, threads) {
		if (thread->summed) {
			summed.threads += thread->summed->nr_threads;
			summed.processes += thread->summed->nr_processes;
			continue;
		}
		g_hash_table_add(origins, (void *)thread->origin);
		g_hash_table_add(processes, (void *)thread->process->origin);
	}
	return (struct rd_count){ summed.threads + g_hash_table_size(origins),
				  summed.processes + g_hash_table_size(processes) };
}
