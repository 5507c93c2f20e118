/* SPDX-License-Identifier: MIT */
/* Putting records in a thread's trace ring. All of it needs the claim on @t. */
#ifndef KTAU_TRACER_TRACE_H
#define KTAU_TRACER_TRACE_H

#include "tracer/recorder.h"

#define PREFETCH_BYTES	1024

/*
 * The slow path of tracing an enter or a leave. @frame is about to be pushed or popped at
 * t->last_ns.
 */
void ktau_trace_boundary(struct recorder *t, const struct frame *frame, enum rec_record_type type,
			 uint8_t flags);

/* Add @record at t->last_ns, with @bytes of @data after it. Needs TRACING_ALL. */
void ktau_trace_put(struct recorder *t, struct rec_record record, const void *data, size_t bytes);

/* The program may end here with calls open: the flight recorder writes the slow ones. */
void ktau_trace_open_calls(struct recorder *t);

/* A record may be missing: start a gap. */
void ktau_trace_break(struct recorder *t);

/* Store a struct rec_record at @at as two words, and return the words that follow it. */
static ALWAYS_INLINE uint64_t *ktau_trace_store(struct recorder *t, uint64_t at, uint64_t now,
						struct rec_record record)
{
	uint64_t *words = (uint64_t *)(t->ring_base + at * sizeof(record));

	/*
	 * The ring is larger than the inner caches, and the collector was the last to touch its
	 * lines.
	 */
	__builtin_prefetch((char *)words + PREFETCH_BYTES, 1);
	words[0] = now;
	words[1] = (uint64_t)record.arg << 32 |
		   (uint32_t)(record.extra << 16 | record.flags << 8 | record.type);
	return words + 2;
}

/* ktau_trace_put() for @bytes of @data, whole units that the compiler can count. */
static ALWAYS_INLINE void ktau_trace_words(struct recorder *t, enum rec_record_type type,
					   uint8_t flags, uint32_t arg, const uint64_t *data,
					   size_t bytes)
{
	struct rec_record record = { 0, type, flags, bytes / sizeof(record), arg };
	struct arena_head *head = t->arena.head;
	uint64_t at = head->ring_head, *words;

	if (caa_unlikely(at + record.extra >= t->ring_limit)) {
		ktau_trace_put(t, record, data, bytes);
		return;
	}
	words = ktau_trace_store(t, at, t->last_ns, record);
	for (size_t i = 0; i < bytes / sizeof(*data); i++)
		words[i] = data[i];
	store_release(&head->ring_head, at + 1 + record.extra);
}

#endif /* KTAU_TRACER_TRACE_H */
