/* SPDX-License-Identifier: MIT */
/* The pieces of format/intervals.h, to and from their bytes. The collector uses this too. */
#ifndef KTAU_READ_PIECES_H
#define KTAU_READ_PIECES_H

#include <stdbool.h>

#include <glib.h>

#include "format/intervals.h"
#include "rows.h"

struct rd_piece {
	enum rec_piece_kind kind;
	uint64_t container;
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t length_ns;
	uint64_t user_ns;
	uint64_t entries;
	const uint8_t *bytes;	/* where it is stored: its rows start at @rows, and end at @end */
	const uint8_t *rows;
	const uint8_t *end;
};

/* Append @piece to the bytes of the interval @head. */
void rd_piece_write(GByteArray *bytes, const struct rec_interval *head, const struct rd_piece *piece,
		    const GArray *rows);

/*
 * Read the first piece of @chunk if @piece is zeros, and else the one after it. Returns false at the
 * end, or at damage, for which rd_pieces_ended() is false. No time is above RD_MAX_NS.
 */
bool rd_piece_next(const struct rec_interval *chunk, struct rd_piece *piece);
bool rd_pieces_ended(const struct rec_interval *chunk, const struct rd_piece *piece);
/* Replace the contents of @rows. Returns false, and leaves none, at damage. */
bool rd_piece_rows(const struct rd_piece *piece, GArray *rows);

#endif /* KTAU_READ_PIECES_H */
