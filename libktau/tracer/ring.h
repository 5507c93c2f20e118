/* SPDX-License-Identifier: MIT */
/* The memory of a trace ring, as its owner manages it. */
#ifndef KTAU_TRACER_RING_H
#define KTAU_TRACER_RING_H

#include "arena/ring.h"

#define RING_UNITS(bytes)	((bytes) / sizeof(struct rec_record))

/* How many units the ring may grow to. If a memory cgroup is tight, this falls for good. */
static inline uint64_t ktau_ring_capacity(const struct ktau_arena *arena)
{
	return arena->ring_cap ?: arena->identity.ring_units;
}

/*
 * Find memory for the positions below @wanted, or for as many as possible. Returns the position
 * below which units can now be written, which never falls.
 */
uint64_t ktau_ring_extend(struct ktau_arena *arena, uint64_t wanted);

/* The ring is about to be unmapped. */
void ktau_ring_release(const struct ktau_arena *arena);

/* memory_limit.c: whether this process's rings may come to @rings_bytes. Call it in own work. */
bool ktau_memory_can_spare(uint64_t rings_bytes);

#endif /* KTAU_TRACER_RING_H */
