// SPDX-License-Identifier: MIT
#include <string.h>

#include "stream.h"
#include "timeline.h"

/* For the buffers of all threads together, and the bounds of one. */
#define ALL_BUFFERS	(32 << 20)
#define MIN_BUFFER	512
#define MAX_BUFFER	(256 << 10)

/* The extents of two writers may overlap, or leave a hole between them. */
static void start_extent(struct rd_stream *s)
{
	uint64_t first = MIN(s->extent->order, RD_MAX_NS / RD_UNIT);

	s->offset = 0;
	if (!s->numbered)
		return;
	s->hole |= first > s->expected;
	s->offset = MIN(rd_minus(s->expected, first) * RD_UNIT, s->extent->size);
	s->expected = MAX(s->expected, first + s->extent->size / RD_UNIT);
}

void rd_stream_init(struct rd_stream *s, struct rd_reader *r, const GArray *extents, bool numbered)
{
	*s = (struct rd_stream){ .reader = r, .numbered = numbered };
	if (!extents)
		return;
	s->extent = (const struct rd_extent *)extents->data;
	s->end = s->extent + extents->len;
	start_extent(s);
}

void rd_stream_clear(struct rd_stream *s)
{
	g_clear_pointer(&s->buffer, g_free);
	s->at = NULL;
	s->filled = NULL;
	s->room = 0;
}

void rd_stream_damaged(struct rd_stream *s)
{
	if (!rd_stream_ended(s))
		rd_damaged(s->reader, s->extent->source,
			   s->extent->offset + s->offset - (s->filled - s->at));
}

static const void *skip_extent(struct rd_stream *s)
{
	s->offset = s->extent->size;
	s->filled = s->at;
	s->hole = true;
	return NULL;
}

const void *rd_stream_refill(struct rd_stream *s, size_t size)
{
	size_t share = ALL_BUFFERS / MAX(s->reader->rec.threads->len, 1), length;

	s->offset -= s->filled - s->at;
	s->reader->trace_read -= s->uncounted ? 0 : s->filled - s->at;
	s->filled = s->at;
	while (s->offset == s->extent->size) {
		if (++s->extent == s->end) {
			rd_stream_clear(s);
			return NULL;
		}
		start_extent(s);
	}
	if (size > s->extent->size - s->offset) {
		/* The last record of a cut file is not damage. */
		if (s->extent->source->ended)
			rd_stream_damaged(s);
		return skip_extent(s);
	}

	length = MAX(CLAMP(share, MIN_BUFFER, MAX_BUFFER) & ~(RD_UNIT - 1), size);
	length = MIN(length, s->extent->size - s->offset);
	if (length > s->room) {
		rd_stream_clear(s);
		s->buffer = g_malloc(length);
		s->room = length;
	}
	if (!rd_read(s->reader, s->extent->source, s->buffer, length,
		     s->extent->offset + s->offset))
		return skip_extent(s);
	s->at = s->buffer;
	s->filled = s->buffer + length;
	s->offset += length;
	s->reader->trace_read += s->uncounted ? 0 : length;
	return s->at;
}

uint64_t rd_timeline_progress(const struct rd_recording *rec)
{
	return rd_reader_of(rec)->trace_read;
}
