/* SPDX-License-Identifier: MIT */
/* Arithmetic on a thread's counters. The collector uses this too. */
#ifndef KTAU_READ_ROWS_H
#define KTAU_READ_ROWS_H

#include <glib.h>

#include "format/format.h"
#include "tables.h"

/* Rows are a GArray of struct rec_row, by rising cell. */
#define rd_rows_new()		g_array_new(FALSE, FALSE, sizeof(struct rec_row))
#define rd_rows_at(rows, i)	(&g_array_index(rows, struct rec_row, i))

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

#endif /* KTAU_READ_ROWS_H */
