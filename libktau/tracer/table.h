/* SPDX-License-Identifier: MIT */
/* A thread's hash table of the objects in its arena. The caller holds the claim on @t. */
#ifndef KTAU_TRACER_TABLE_H
#define KTAU_TRACER_TABLE_H

#include "base/hash.h"
#include "tracer/recorder.h"

static inline uint64_t ktau_object_key(enum object_type type, uint32_t high, uint32_t low)
{
	return (uint64_t)type << 60 | (uint64_t)high << 32 | low;
}

/* The key of an object that is found by a text. After a collision, try the next @attempt. */
static inline uint64_t ktau_object_text_key(enum object_type type, uint64_t hash, uint32_t attempt)
{
	return ktau_object_key(type, hash >> 36, hash + attempt);
}

/* The slot that has @key, or the free one where it would go. */
static inline struct slot *ktau_table_slot(const struct table *table, uint64_t key)
{
	uint32_t i = (key ^ key >> 29) * HASH_GOLDEN_RATIO >> 36;

	while (table->slots[i & table->mask].key != key && table->slots[i & table->mask].key)
		i++;
	return &table->slots[i & table->mask];
}

static inline void *ktau_object_find(const struct recorder *t, uint64_t key)
{
	const struct slot *slot = ktau_table_slot(&t->table, key);

	return slot->key ? slot->object : NULL;
}

bool ktau_table_init(struct recorder *t);

/* A zeroed object for which the table has room, or NULL. Fill it in, and then add it. */
void *ktau_object_new(struct recorder *t, size_t bytes);
void ktau_object_add(struct recorder *t, uint64_t key, struct object *object);

#endif /* KTAU_TRACER_TABLE_H */
