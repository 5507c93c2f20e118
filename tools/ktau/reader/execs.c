// SPDX-License-Identifier: MIT
/* An exec or a renewal starts new entries, but no new process or thread. This links the entries. */
#include <string.h>

#include "internal.h"

struct process_key {
	const void *scope;
	const struct rd_watch *watch;
	uint64_t pid;
};

static unsigned int key_hash(const void *key)
{
	return rd_hash(key, sizeof(struct process_key));
}

static gboolean key_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct process_key));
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

void rd_link_execs(struct rd_reader *r)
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
		struct process_key key = { rd_file_of(p->source)->scope, p->watch, p->pid };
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
	rd_link_parents(r, in_order);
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
