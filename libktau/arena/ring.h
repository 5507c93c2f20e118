/* SPDX-License-Identifier: MIT */
/*
 * Where the units of a trace ring lie.
 *
 * A unit's position is the count of units before it in the thread's trace. Positions are divided
 * into blocks, and a table says which block of the ring's memory holds each. So the owner can reuse
 * the blocks that have been drained, and needs new pages only when the reader falls behind. No record
 * lies across the end of a block.
 *
 * The owner fills in a block's entry before it releases a ring_head beyond the block's start. The
 * entry then keeps its value until the block has been drained.
 */
#ifndef KTAU_ARENA_RING_H
#define KTAU_ARENA_RING_H

#include "arena/layout.h"

/* A ring that is smaller than RING_BLOCK_UNITS is a single block. */
static inline uint64_t ktau_ring_block_units(const struct ktau_arena *arena)
{
	return LESSER(arena->identity.ring_units, RING_BLOCK_UNITS);
}

/* The position at which the block of @position ends. */
static inline uint64_t ktau_ring_block_end(const struct ktau_arena *arena, uint64_t position)
{
	return (position | (ktau_ring_block_units(arena) - 1)) + 1;
}

/* The table's entry for the block of @position. */
static inline uint16_t *ktau_ring_entry(const struct ktau_arena *arena, uint64_t position)
{
	uint16_t *table = (uint16_t *)((char *)arena->head + ARENA_HEAD_BYTES);

	return &table[(position & (arena->identity.ring_units - 1)) / RING_BLOCK_UNITS];
}

/* The unit at @position. It lies within the ring, whatever the table holds. */
static inline struct rec_record *ktau_ring_unit(const struct ktau_arena *arena, uint64_t position)
{
	uint64_t start = uatomic_read(ktau_ring_entry(arena, position)) * RING_BLOCK_UNITS;

	return &arena->ring[(start + position % RING_BLOCK_UNITS) & (arena->identity.ring_units - 1)];
}

#endif /* KTAU_ARENA_RING_H */
