/* SPDX-License-Identifier: MIT */
/*
 * Transfers under way, by the MPI handle that stands for them. Any thread may call these functions.
 *
 * An entry belongs to the thread that holds its handle, and MPI requires the program to order the
 * uses of one handle. There is one exception: as soon as MPI has freed a request, it may give the
 * handle to another thread, before the first thread has called pending_drop().
 */
#ifndef KTAU_MPI_PENDING_H
#define KTAU_MPI_PENDING_H

#include <stddef.h>

#include "backend.h"

enum pending_kind {
	PENDING_NONE,
	PENDING_RECEIVE,
	PENDING_PERSISTENT_RECEIVE,
	PENDING_PERSISTENT_SEND,
};

struct pending {
	mpi_word handle;
	enum pending_kind kind;
	struct transfer transfer;

	/* pending_get() sets these for pending_drop(). */
	struct pending_node *node;
	uint64_t version;
};

struct pending_table;

/* It lasts as long as the process, and grows from @buckets, a power of two. NULL without memory. */
struct pending_table *pending_table_new(size_t buckets);

/* Add @entry, in place of any with its handle. Without memory or a table it counts as lost. */
void pending_put(struct pending_table *table, const struct pending *entry);

/* A copy of the entry; its kind is PENDING_NONE if there is none. */
struct pending pending_get(struct pending_table *table, mpi_word handle);

/* Remove what @entry is a copy of, unless another thread has been given its handle since. */
void pending_drop(const struct pending *entry);

#endif /* KTAU_MPI_PENDING_H */
