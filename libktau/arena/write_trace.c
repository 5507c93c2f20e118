// SPDX-License-Identifier: MIT
/* From a thread's trace ring to REC_TRACE chunks. */
#include "arena/ring.h"
#include "writer/writer.h"

static uint64_t count_records(const struct iovec *run)
{
	const struct rec_record *units = run->iov_base;
	uint64_t records = 0;

	for (size_t i = 0; i < run->iov_len / sizeof(*units); i += 1 + uatomic_read(&units[i].extra))
		records += units[i].type != REC_PAD;
	return records;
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

/*
 * Drain the first units below @head as one chunk. It takes several runs, since on some file systems
 * each write is slow.
 */
static int drain_chunk(struct ktau_arena *arena, struct rec_writer *writer, uint64_t *tail,
		       uint64_t head, ktau_arena_observer *observer, void *context)
{
	struct rec_trace trace = {
		.chunk = { .type = REC_TRACE, .id = arena->identity.id },
		.first = *tail,
		.process = arena->identity.process,
		.container = arena->identity.container,
		.tid = arena->identity.tid,
	};
	struct iovec parts[REC_WRITER_PARTS] = { { &trace, sizeof(trace) } };
	int nr_parts = 1, err;

	while (*tail != head && nr_parts < REC_WRITER_PARTS) {
		struct rec_record *first = ktau_ring_unit(arena, *tail);
		uint64_t count = run_length(arena, first, *tail, head);

		if (observer)
			observer(context, first, count);
		parts[nr_parts++] = (struct iovec){ first, count * sizeof(*first) };
		*tail += count;
	}
	err = ktau_writer_put(writer, parts, nr_parts);
	for (int i = 1; err && i < nr_parts; i++)
		ktau_arena_lose(arena, LOST_TRACE_RECORDS, count_records(&parts[i]));
	return err;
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
		err = drain_chunk(arena, writer, &tail, head, observer, context) ?: err;
		store_release(&arena->head->ring_tail, tail);
	}
	return err;
}
