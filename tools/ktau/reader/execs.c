// SPDX-License-Identifier: MIT
/* An exec starts new entries, but no new process or thread. This links the entries of each. */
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

void rd_link_execs(struct rd_reader *r)
{
	g_autoptr(GHashTable) execed = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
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

	rd_for_each(thread, threads) {
		g_hash_table_add(origins, (void *)thread->origin);
		g_hash_table_add(processes, (void *)thread->process->origin);
	}
	return (struct rd_count){ g_hash_table_size(origins), g_hash_table_size(processes) };
}
