// SPDX-License-Identifier: MIT
/*
 * liburcu's lock-free hash table, with one node for each handle that MPI has ever given out.
 *
 * MPI reuses its handles, so a node stays in the table and is only marked as empty. The table has
 * a fixed size. Since nothing is removed or resized, there are no grace periods: readers need no
 * registration and no read lock, and liburcu starts no thread. The table must still name a flavour
 * of RCU, and QSBR is the one that does nothing when it is loaded.
 */
#include <stdlib.h>

#include <urcu-qsbr.h>
#include <urcu/rculfhash.h>

#include "base/atomic.h"
#include "base/hash.h"
#include "pending.h"

struct pending_node {
	struct cds_lfht_node link;
	mpi_word handle;		/* never changes */
	uint64_t version;		/* odd while the node holds an entry; it only rises */
	enum pending_kind kind;		/* these two belong to the thread that holds the handle */
	struct transfer transfer;
};

struct cds_lfht *pending_table_new(size_t buckets)
{
	return cds_lfht_new(buckets, buckets, buckets, 0, NULL);
}

static int has_handle(struct cds_lfht_node *link, const void *handle)
{
	return caa_container_of(link, struct pending_node,
				link)->handle == *(const mpi_word *)handle;
}

static struct pending_node *find(struct cds_lfht *table, mpi_word handle)
{
	struct cds_lfht_node *link;
	struct cds_lfht_iter iter;

	if (!table)
		return NULL;
	cds_lfht_lookup(table, hash_mix(handle), has_handle, &handle, &iter);
	link = cds_lfht_iter_get_node(&iter);
	return link ? caa_container_of(link, struct pending_node, link) : NULL;
}

static struct pending_node *add(struct cds_lfht *table, mpi_word handle)
{
	struct pending_node *node = table ? calloc(1, sizeof(*node)) : NULL;

	if (node) {
		node->handle = handle;
		cds_lfht_add(table, hash_mix(handle), &node->link);
	}
	return node;
}

void pending_put(struct cds_lfht *table, const struct pending *entry)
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

struct pending pending_get(struct cds_lfht *table, mpi_word handle)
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
