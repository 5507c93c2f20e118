/* SPDX-License-Identifier: MIT */
/* Transfers under way, by the handle that stands for them. Any thread may call. */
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
};

/* Start with zeros. */
struct pending_table {
	struct pending *slots;
	size_t nr_slots;	/* a power of two, or 0 */
	size_t count;
};

/* Add @entry, in place of any with its handle. Without memory it counts as lost. */
void pending_put(struct pending_table *table, const struct pending *entry);

/* A copy; its kind is PENDING_NONE if there is no such entry. */
struct pending pending_get(struct pending_table *table, mpi_word handle);

/* Remove what @entry is a copy of, unless another thread has been given its handle since. */
void pending_drop(struct pending_table *table, const struct pending *entry);

#endif /* KTAU_MPI_PENDING_H */
