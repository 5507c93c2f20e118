/* SPDX-License-Identifier: MIT */
/* Reads a timeline's extents through a small buffer. Records and slices are in 16-byte units. */
#ifndef KTAU_READ_STREAM_H
#define KTAU_READ_STREAM_H

#include "internal.h"

#define RD_UNIT	sizeof(struct rec_record)

struct rd_stream {
	struct rd_reader *reader;
	const struct rd_extent *extent, *end;
	uint32_t offset;	/* in *@extent, of the first byte that is not buffered */
	bool numbered;		/* each extent says how many units precede it */
	bool uncounted;		/* not counted in the reader's progress */
	bool hole;		/* units are missing before the next one; the user clears it */
	uint64_t expected;	/* units up to the end of *@extent */
	char *buffer, *at, *filled;
	size_t room;
};

void rd_stream_init(struct rd_stream *s, struct rd_reader *r, const GArray *extents, bool numbered);
void rd_stream_clear(struct rd_stream *s);
const void *rd_stream_refill(struct rd_stream *s, size_t size);
/* Report that the file is damaged at the next unit. */
void rd_stream_damaged(struct rd_stream *s);

static inline bool rd_stream_ended(const struct rd_stream *s)
{
	return s->extent == s->end;
}

/*
 * Returns the next @size bytes, which lie in one extent and last until the next peek. Returns NULL
 * at the end, and also after skipping the rest of an extent that has fewer.
 */
static inline const void *rd_stream_peek(struct rd_stream *s, size_t size)
{
	if ((size_t)(s->filled - s->at) >= size)
		return s->at;
	return rd_stream_ended(s) ? NULL : rd_stream_refill(s, size);
}

#endif /* KTAU_READ_STREAM_H */
