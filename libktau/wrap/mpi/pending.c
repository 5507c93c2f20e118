// SPDX-License-Identifier: MIT
/*
 * liburcu's lock-free hash table, with one node for each handle that MPI has ever given out.
 *
 * MPI reuses its handles, so a node stays in the table and is only marked as empty. A table is never
 * resized: a full one gets a successor that is several times larger, and a search tries each. Since
 * nothing is removed or moved, there are no grace periods: readers need no registration and no read
 * lock, and liburcu starts no thread. A table must still name a flavour of RCU, and QSBR is the one
 * that does nothing when it is loaded.
 */
#include <stdlib.h>

#include <urcu-qsbr.h>
#include <urcu/rculfhash.h>

#include "base/atomic.h"
#include "base/hash.h"
#include "pending.h"

#define NODES_PER_BUCKET	2
#define GROWTH			8

struct pending_table {
	struct cds_lfht *nodes;
	size_t buckets;
	size_t nr_nodes;		/* atomic */
	struct pending_table *larger;	/* released once; takes the nodes that this has no room for */
};

struct pending_node {
	struct cds_lfht_node link;
	mpi_word handle;		/* never changes */
	uint64_t version;		/* odd while the node holds an entry; it only rises */
	enum pending_kind kind;		/* these two belong to the thread that holds the handle */
	struct transfer transfer;
};

struct pending_table *pending_table_new(size_t buckets)
{
	struct pending_table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	table->buckets = buckets;
	table->nodes = cds_lfht_new(buckets, buckets, buckets, 0, NULL);
	if (table->nodes)
		return table;
	free(table);
	return NULL;
}

static int has_handle(struct cds_lfht_node *link, const void *handle)
{
	return caa_container_of(link, struct pending_node,
				link)->handle == *(const mpi_word *)handle;
}

static struct pending_node *find(struct pending_table *table, mpi_word handle)
{
	struct cds_lfht_node *link;
	struct cds_lfht_iter iter;

	for (; table; table = load_acquire(&table->larger)) {
		cds_lfht_lookup(table->nodes, hash_mix(handle), has_handle, &handle, &iter);
		link = cds_lfht_iter_get_node(&iter);
		if (link)
			return caa_container_of(link, struct pending_node, link);
	}
	return NULL;
}

/* The one thread that fills a table makes the next. Until it has, the others overfill this one. */
static struct cds_lfht *find_room(struct pending_table *table)
{
	while (load_acquire(&table->larger))
		table = table->larger;
	if (uatomic_add_return(&table->nr_nodes, 1) == NODES_PER_BUCKET * table->buckets)
		store_release(&table->larger, pending_table_new(GROWTH * table->buckets));
	return table->nodes;
}

static struct pending_node *add(struct pending_table *table, mpi_word handle)
{
	struct pending_node *node = table ? calloc(1, sizeof(*node)) : NULL;

	if (node) {
		node->handle = handle;
		cds_lfht_add(find_room(table), hash_mix(handle), &node->link);
	}
	return node;
}

void pending_put(struct pending_table *table, const struct pending *entry)
{
	struct pending_node *node = find(table, entry->handle) ?: add(table, entry->handle);

	if (!node) {
		ktau_lose("mpi_messages", 1);
		return;
	}
	node->kind = entry->kind;
	node->transfer = entry->transfer;
	/* The new version is odd and unused, whether or not a late pending_drop() gets in first. */
	store_release(&node->version, (uatomic_read(&node->version) + 1) | 1);
}

struct pending pending_get(struct pending_table *table, mpi_word handle)
{
	struct pending_node *node = find(table, handle);
	uint64_t version = node ? load_acquire(&node->version) : 0;

	if (!(version & 1))
		return (struct pending){};
	return (struct pending){ handle, node->kind, node->transfer, node, version };
}

void pending_drop(const struct pending *entry)
{
	if (entry->kind != PENDING_NONE)
		(void)uatomic_cmpxchg(&entry->node->version, entry->version, entry->version + 1);
}
