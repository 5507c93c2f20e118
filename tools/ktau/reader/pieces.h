/* SPDX-License-Identifier: MIT */
/* The pieces of format/intervals.h, to and from their bytes. The collector uses this too. */
#ifndef KTAU_READ_PIECES_H
#define KTAU_READ_PIECES_H

#include <stdbool.h>

#include <glib.h>

#include "format/intervals.h"
#include "tables.h"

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

/* Rows are a GArray of struct rec_row, by rising cell. */
#define rd_rows_new()		g_array_new(FALSE, FALSE, sizeof(struct rec_row))
#define rd_rows_at(rows, i)	(&g_array_index(rows, struct rec_row, i))

/* Append @piece to the bytes of the interval @head. */
void rd_piece_write(GByteArray *bytes, const struct rec_interval *head, const struct rd_piece *piece,
		    const GArray *rows);

/*
 * Read the first piece of @chunk if @piece is zeros, and else the one after it. Returns false at the
 * end, or at damage, for which rd_pieces_ended() is false. No time is above 2^61.
 */
bool rd_piece_next(const struct rec_interval *chunk, struct rd_piece *piece);
bool rd_pieces_ended(const struct rec_interval *chunk, const struct rd_piece *piece);
/* Replace the contents of @rows. Returns false, and leaves none, at damage. */
bool rd_piece_rows(const struct rd_piece *piece, GArray *rows);

/* Add @more to @sum, @times over. */
void rd_rows_add(GArray *sum, const GArray *more, uint64_t times);
/* Likewise take @less from @rows, but stop at 0. */
void rd_rows_subtract(GArray *rows, const GArray *less, uint64_t times);
/* For how long, up to @most, a sleep with these @rates can be part of @rows. */
uint64_t rd_rows_count_in(const GArray *rates, const GArray *rows, uint64_t most);
/* Put rows in order, and add up those of one cell. */
void rd_rows_sort(GArray *rows);
/* The row of @cell, or NULL. */
struct rec_row *rd_rows_find(const GArray *rows, uint32_t cell);

/*
 * Replace @rows with the counters of a snapshot, user among them. Only events have inclusive time.
 * The @owner of a wait is its place plus one, and that of any other row 0.
 */
void rd_rows_of_snapshot(GArray *rows, const struct ktau_thread *c);

#endif /* KTAU_READ_PIECES_H */
