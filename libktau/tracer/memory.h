/* SPDX-License-Identifier: MIT */
/* Allocating pages, arenas, and the objects within an arena. Only an arena's owner does this. */
#ifndef KTAU_TRACER_MEMORY_H
#define KTAU_TRACER_MEMORY_H

#include "arena/layout.h"

/* A new arena has memory for this much of its ring. */
#define FIRST_RING_UNITS	128UL

/* Private, zeroed and pre-faulted pages, or NULL. @advice is for madvise(). Call it in own work. */
void *ktau_alloc_pages(size_t bytes, int advice);

/*
 * Fault in the pages of these @bytes, but for one that begins before @start. That page is in use, by
 * others too, and must not be touched. Call it in own work.
 */
bool ktau_fault_in_after(void *start, size_t bytes);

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

/* Let readers of the arena see @object, which must be filled in. */
static inline void ktau_object_publish(struct object *object, enum object_type type)
{
	store_release(&object->type, type);
}

#endif /* KTAU_TRACER_MEMORY_H */
