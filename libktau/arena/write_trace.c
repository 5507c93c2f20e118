// SPDX-License-Identifier: MIT
/* From a thread's trace ring to REC_TRACE chunks. */
#include "arena/ring.h"
#include "writer/writer.h"

static uint64_t count_records(const struct rec_record *units, size_t count)
{
	uint64_t records = 0;

	for (size_t i = 0; i < count; i += 1 + uatomic_read(&units[i].extra))
		records += units[i].type != REC_PAD;
	return records;
}

static int write_run(struct ktau_arena *arena, struct rec_writer *writer,
		     struct rec_record *units, size_t count)
{
	struct rec_trace trace = {
		.chunk = { .type = REC_TRACE, .id = arena->identity.id },
		.first = arena->head->ring_tail,
		.process = arena->identity.process,
		.container = arena->identity.container,
		.tid = arena->identity.tid,
	};
	struct iovec parts[] = { { &trace, sizeof(trace) }, { units, count * sizeof(*units) } };
	int err = ktau_writer_put(writer, parts, 2);

	if (err)
		ktau_arena_lose(arena, LOST_TRACE_RECORDS, count_records(units, count));
	return err;
}

/* How many of the units from @tail to @head lie in a row in memory. They are whole records. */
static uint64_t run_length(const struct ktau_arena *arena, const struct rec_record *first,
			   uint64_t tail, uint64_t head)
{
	uint64_t count = ktau_ring_block_end(arena, tail) - tail;

	while (count < head - tail && ktau_ring_unit(arena, tail + count) == first + count)
		count += ktau_ring_block_units(arena);
	return LESSER(count, head - tail);
}

int ktau_arena_drain(struct ktau_arena *arena, struct rec_writer *writer,
		     ktau_arena_observer *observer, void *context)
{
	uint64_t head = load_acquire(&arena->head->ring_head);
	uint64_t tail = uatomic_read(&arena->head->ring_tail);
	int err = 0;

	if (head - tail > arena->identity.ring_units)
		return 0;
	while (tail != head) {
		struct rec_record *first = ktau_ring_unit(arena, tail);
		uint64_t count = run_length(arena, first, tail, head);

		if (observer)
			observer(context, first, count);
		err = write_run(arena, writer, first, count) ?: err;
		tail += count;
		store_release(&arena->head->ring_tail, tail);
	}
	return err;
}
