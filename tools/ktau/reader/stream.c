// SPDX-License-Identifier: MIT
#include <string.h>

#include "stream.h"
#include "timeline.h"

/* For the buffers of all threads together, and the bounds of one. */
#define ALL_BUFFERS	(32 << 20)
#define MIN_BUFFER	512
#define MAX_BUFFER	(256 << 10)

/* Two writers may both have a piece, or neither. */
static void start_piece(struct rd_stream *s)
{
	uint64_t first = MIN(s->piece->order, RD_MAX_NS / RD_UNIT);

	s->offset = 0;
	if (!s->numbered)
		return;
	s->hole |= first > s->expected;
	s->offset = MIN(rd_minus(s->expected, first) * RD_UNIT, s->piece->size);
	s->expected = MAX(s->expected, first + s->piece->size / RD_UNIT);
}

void rd_stream_init(struct rd_stream *s, struct rd_reader *r, const GArray *pieces, bool numbered)
{
	*s = (struct rd_stream){ .reader = r, .numbered = numbered };
	if (!pieces)
		return;
	s->piece = (const struct rd_piece *)pieces->data;
	s->end = s->piece + pieces->len;
	start_piece(s);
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
		rd_damaged(s->reader, s->piece->source,
			   s->piece->offset + s->offset - (s->filled - s->at));
}

static const void *skip_piece(struct rd_stream *s)
{
	s->offset = s->piece->size;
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
	while (s->offset == s->piece->size) {
		if (++s->piece == s->end) {
			rd_stream_clear(s);
			return NULL;
		}
		start_piece(s);
	}
	if (size > s->piece->size - s->offset) {
		/* The last record of a cut file is not damage. */
		if (s->piece->source->ended)
			rd_stream_damaged(s);
		return skip_piece(s);
	}

	length = MAX(CLAMP(share, MIN_BUFFER, MAX_BUFFER) & ~(RD_UNIT - 1), size);
	length = MIN(length, s->piece->size - s->offset);
	if (length > s->room) {
		rd_stream_clear(s);
		s->buffer = g_malloc(length);
		s->room = length;
	}
	if (!rd_read(s->reader, s->piece->source, s->buffer, length, s->piece->offset + s->offset))
		return skip_piece(s);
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
