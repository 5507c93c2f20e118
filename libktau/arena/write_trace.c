// SPDX-License-Identifier: MIT
/* From a thread's trace ring to REC_TRACE chunks. */
#include "arena/layout.h"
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

int ktau_arena_drain(struct ktau_arena *arena, struct rec_writer *writer,
		     ktau_arena_observer *observer, void *context)
{
	uint64_t head = load_acquire(&arena->head->ring_head);
	uint64_t tail = uatomic_read(&arena->head->ring_tail);
	uint64_t size = arena->identity.ring_units, cap = uatomic_read(&arena->head->ring_cap);
	int err = 0;

	if (cap && cap < size && !(cap & (cap - 1)))
		size = cap;
	if (head - tail > size)
		return 0;
	/* No record lies across the ring's end, so each run is whole records. */
	while (tail != head) {
		uint64_t start = tail & (size - 1);
		uint64_t count = head - tail < size - start ? head - tail : size - start;

		if (observer)
			observer(context, arena->ring + start, count);
		err = write_run(arena, writer, arena->ring + start, count) ?: err;
		tail += count;
		store_release(&arena->head->ring_tail, tail);
	}
	return err;
}
