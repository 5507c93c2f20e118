/* SPDX-License-Identifier: MIT */
/*
 * The tables of a chunk, a snapshot or a blob. Each is a struct ktau_array, whose offset counts from
 * the start of what holds it.
 */
#ifndef KTAU_READ_TABLES_H
#define KTAU_READ_TABLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <linux/ktau.h>

/* Whether @table lies within @bytes, and its rows have at least @size bytes and this alignment. */
static inline bool rd_table_fits(const struct ktau_array *table, size_t bytes, size_t size,
				 size_t align)
{
	return !table->count ||
	       (table->stride >= size && !(table->stride % align) && !(table->offset % align) &&
		table->offset + (uint64_t)table->count * table->stride <= bytes);
}

static inline const void *rd_row_at(const void *chunk, const struct ktau_array *table, size_t index)
{
	return (const char *)chunk + table->offset + index * table->stride;
}

#define rd_each_row(row, chunk, table)						\
	for (size_t at_ = 0; at_ < (table).count &&				\
	     ((row) = (void *)((char *)(chunk) + (table).offset + at_ * (table).stride)); at_++)

/* The start of a table of bytes or strings. */
static inline const char *rd_strings(const void *chunk, const struct ktau_array *table)
{
	return table->count ? (const char *)chunk + table->offset : "";
}

/* The table must end with a NUL. */
#define rd_each_string(text, chunk, table)					\
	for (size_t at_ = 0; at_ < (table).count &&				\
	     ((text) = rd_strings(chunk, &(table)) + at_); at_ += strlen(text) + 1)

#endif /* KTAU_READ_TABLES_H */
