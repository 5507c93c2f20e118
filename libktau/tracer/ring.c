// SPDX-License-Identifier: MIT
/*
 * The memory of a trace ring.
 *
 * A new page costs about as much as the records that fill it. So each block of positions gets the
 * memory of the oldest block if that has been drained, and the ring grows only if it has not.
 *
 * The ring has @ring_ready units of memory, and positions below @ring_placed have been given some.
 * The next position would share its memory with the one that is @ring_ready before it.
 */
#include "tracer/memory.h"
#include "tracer/process.h"
#include "tracer/ring.h"
#include "tracer/work.h"

/* The capacity is decided when half of it is in use, which leaves time to have the ring emptied. */
static void limit_capacity(struct ktau_arena *arena)
{
	uint64_t ready = arena->ring_ready, size = 2 * ready;

	if ((ready & (ready - 1)) || size < RING_BLOCK_UNITS || size >= ktau_ring_capacity(arena))
		return;
	if (!ktau_memory_can_spare(uatomic_read(&ktau_process->rings_bytes) +
				   (2 * size - ready) * sizeof(struct rec_record)))
		arena->ring_cap = size;
}

/* The scratch ring that the cost of a region is timed on belongs to no process, and has no id. */
static void count_ring(const struct ktau_arena *arena, int64_t units)
{
	if (arena->identity.id)
		uatomic_add(&ktau_process->rings_bytes, units * sizeof(struct rec_record));
}

/* Give the next positions new memory. The first block doubles until it is whole. */
static bool grow(struct ktau_arena *arena)
{
	uint64_t ready = arena->ring_ready, step = LESSER(ready, RING_BLOCK_UNITS);
	struct work work;
	bool grown;

	if (ready == ktau_ring_capacity(arena))
		return false;
	ktau_work_begin(&work);
	limit_capacity(arena);
	grown = ktau_fault_in_after(arena->ring + ready, step * sizeof(*arena->ring));
	if (grown) {
		uatomic_set(ktau_ring_entry(arena, arena->ring_placed), ready / RING_BLOCK_UNITS);
		arena->ring_ready += step;
		arena->ring_placed += step;
		count_ring(arena, step);
	}
	ktau_work_end(&work);
	return grown;
}

/* Give the next block the memory of the oldest. A jump out of a handler leaves this done or not. */
static void reuse_oldest(struct ktau_arena *arena)
{
	uint16_t oldest = uatomic_read(ktau_ring_entry(arena, arena->ring_placed - arena->ring_ready));

	uatomic_set(ktau_ring_entry(arena, arena->ring_placed), oldest);
	cmm_barrier();
	arena->ring_placed += ktau_ring_block_units(arena);
}

uint64_t ktau_ring_extend(struct ktau_arena *arena, uint64_t wanted)
{
	const uint64_t block = ktau_ring_block_units(arena);

	for (;;) {
		/* From here on, the memory of a position still holds a unit that is not drained. */
		uint64_t free_end = load_acquire(&arena->head->ring_tail) + arena->ring_ready;

		if (free_end < arena->ring_placed || arena->ring_placed >= wanted)
			return LESSER(free_end, arena->ring_placed);
		if (free_end < arena->ring_placed + block && grow(arena))
			continue;
		if (arena->ring_ready < block)
			return arena->ring_placed;
		reuse_oldest(arena);
	}
}

void ktau_ring_release(const struct ktau_arena *arena)
{
	if (arena->ring_ready)
		count_ring(arena, FIRST_RING_UNITS - arena->ring_ready);
}
