/* SPDX-License-Identifier: MIT */
/* Allocating pages, arenas, and the objects within an arena. Only an arena's owner does this. */
#ifndef KTAU_TRACER_MEMORY_H
#define KTAU_TRACER_MEMORY_H

#include "arena/layout.h"

/* Private, zeroed and pre-faulted pages, or NULL. @advice is for madvise(). Call it in own work. */
void *ktau_alloc_pages(size_t bytes, int advice);

/* Map @bytes now for later calls with MADV_NORMAL, once. Call it under the names' lock. */
void ktau_pages_reserve(size_t bytes);

/*
 * Make an arena that starts with room for @bytes of objects. If @fd is not NULL, try to back it
 * with a memfd, which the caller closes; *@fd is negative if that failed. Call it in own work.
 */
bool ktau_arena_create(struct ktau_arena *arena, const struct ktau_arena_identity *identity,
		       size_t bytes, int *fd);

/* A zeroed OBJ_PRIVATE of @bytes, header included, or NULL. */
void *ktau_arena_alloc(struct ktau_arena *arena, size_t bytes);

/* Grow the arena now if it is nearly full, so that the next few allocations are cheap. */
void ktau_arena_top_up(struct ktau_arena *arena);

/* Map room for @bytes of objects now, because a sandbox will forbid that. Call it in own work. */
void ktau_arena_reserve(struct ktau_arena *arena, size_t bytes);

/* How many units the ring has before it wraps. */
static inline uint64_t ktau_ring_units(const struct ktau_arena *arena)
{
	return arena->head->ring_cap ?: arena->identity.ring_units;
}

/*
 * Fault in the ring's first @units, or as many as there is memory for. If a memory cgroup is tight,
 * this lowers ktau_ring_units() for good.
 */
void ktau_ring_grow(struct ktau_arena *arena, uint64_t units);

/* The ring is about to be unmapped. */
void ktau_ring_release(const struct ktau_arena *arena);

/* memory_limit.c: whether this process's rings may come to @rings_bytes. Call it in own work. */
bool ktau_memory_can_spare(uint64_t rings_bytes);

/* Let readers of the arena see @object, which must be filled in. */
static inline void ktau_object_publish(struct object *object, enum object_type type)
{
	store_release(&object->type, type);
}

#endif /* KTAU_TRACER_MEMORY_H */
