// SPDX-License-Identifier: MIT
/* Hash tables with linear probing, at most half full. */
#include <pthread.h>
#include <stdlib.h>

#include "base/hash.h"
#include "pending.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
	if (world.threaded)
		pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	if (world.threaded)
		pthread_mutex_unlock(&mutex);
}

/* The slot that has @handle, or else the empty one where it belongs. */
static struct pending *find(const struct pending_table *table, mpi_word handle)
{
	for (size_t i = hash_mix(handle);; i++) {
		struct pending *slot = &table->slots[i & (table->nr_slots - 1)];

		if (slot->kind == PENDING_NONE || slot->handle == handle)
			return slot;
	}
}

static bool grow(struct pending_table *table)
{
	struct pending_table larger = { .nr_slots = 2 * table->nr_slots ?: 64, .count = table->count };

	larger.slots = calloc(larger.nr_slots, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	for (size_t i = 0; i < table->nr_slots; i++)
		if (table->slots[i].kind != PENDING_NONE)
			*find(&larger, table->slots[i].handle) = table->slots[i];
	free(table->slots);
	*table = larger;
	return true;
}

void pending_put(struct pending_table *table, const struct pending *entry)
{
	lock();
	if (2 * table->count < table->nr_slots || grow(table)) {
		struct pending *slot = find(table, entry->handle);

		table->count += slot->kind == PENDING_NONE;
		*slot = *entry;
	} else {
		ktau_lose("mpi_messages", 1);
	}
	unlock();
}

struct pending pending_get(struct pending_table *table, mpi_word handle)
{
	struct pending entry = {};

	lock();
	if (table->count)
		entry = *find(table, handle);
	unlock();
	return entry;
}

/* The entries after an emptied slot may have passed over it: place them anew. */
static void close_gap(struct pending_table *table, size_t gap)
{
	for (size_t i = gap + 1;; i++) {
		struct pending *slot = &table->slots[i & (table->nr_slots - 1)];
		struct pending entry = *slot;

		if (entry.kind == PENDING_NONE)
			return;
		slot->kind = PENDING_NONE;
		*find(table, entry.handle) = entry;
	}
}

void pending_drop(struct pending_table *table, const struct pending *entry)
{
	struct pending *slot;

	if (entry->kind == PENDING_NONE)
		return;
	lock();
	slot = find(table, entry->handle);
	if (slot->kind != PENDING_NONE && slot->transfer.order == entry->transfer.order) {
		slot->kind = PENDING_NONE;
		table->count--;
		close_gap(table, slot - table->slots);
	}
	unlock();
}
