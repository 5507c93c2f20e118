// SPDX-License-Identifier: MIT
/* Which process started which, and with what arguments. */
#include <string.h>

#include "internal.h"

struct process_key {
	const void *scope;
	const struct rd_watch *watch;
	uint64_t pid;
};

/* The last argument lacks its NUL if the kernel cut it. */
const char *const *rd_load_arguments(struct rd_reader *r, const struct ktau_thread *c)
{
	const char *text = rd_strings(c, &c->arguments);
	size_t size = MIN(c->arguments.count, KTAU_MAX_ARGUMENT_BYTES), count = 1;
	const char **argv;

	if (!size)
		return NULL;
	for (size_t i = 0; i + 1 < size; i++)
		count += !text[i];
	argv = rd_alloc(r, count + 1, sizeof(*argv));
	for (size_t i = 0, at = 0; i < count; i++) {
		size_t length = strnlen(text + at, size - at);

		argv[i] = rd_intern_fixed(r, text + at, length);
		at += length + 1;
	}
	return argv;
}

static unsigned int key_hash(const void *key)
{
	return rd_hash(key, sizeof(struct process_key));
}

static gboolean key_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct process_key));
}

static struct process_key key_of(const struct rd_process *p, uint32_t pid)
{
	return (struct process_key){ rd_file_of(p->source)->scope, p->watch, pid };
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

void rd_link_parents(struct rd_reader *r, const GPtrArray *in_order)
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
