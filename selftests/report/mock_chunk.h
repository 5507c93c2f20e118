/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The writer of made-up recordings. It shares no code with the library's writer or the reader.
 *
 * One chunk is built at a time. Add its tables, and then give its fixed part to put_chunk().
 */
#ifndef KTAU_MOCK_CHUNK_H
#define KTAU_MOCK_CHUNK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/format.h"

/* The tables of the chunk that is being built. */
static struct {
	char *bytes;
	size_t size, room;
} body;

static inline void append_bytes(const void *bytes, size_t size)
{
	if (body.size + size >= body.room) {
		size_t room = 2 * (body.size + size) + 1;
		char *grown = realloc(body.bytes, room);

		if (!grown)
			abort();
		body.bytes = grown;
		body.room = room;
	}
	memcpy(body.bytes + body.size, bytes, size);
	body.size += size;
}

static inline void pad_body(void)
{
	append_bytes(&(uint64_t){ 0 }, -body.size % 8);
}

/* Add to a table that is new, and so all zeros, or that was the last to be added to. */
static inline void append_rows(size_t fixed_size, struct ktau_array *array, const void *rows,
			       size_t count, size_t stride)
{
	if (!array->stride) {
		pad_body();
		*array = (struct ktau_array){ .offset = fixed_size + body.size, .stride = stride };
	}
	append_bytes(rows, count * stride);
	array->count += count;
}

/* Add a whole table to a chunk whose fixed part has @fixed_size bytes. */
static inline struct ktau_array table(size_t fixed_size, const void *rows, size_t count,
				      size_t stride)
{
	struct ktau_array array = {};

	append_rows(fixed_size, &array, rows, count, stride);
	return array;
}

#define ROWS(fixed, rows, count)	table(sizeof(fixed), rows, count, sizeof(*(rows)))

static inline struct ktau_array string(size_t fixed_size, const char *text)
{
	return table(fixed_size, text, strlen(text) + 1, 1);
}

/* Write the fixed part, whose struct rec_chunk this fills in, and then the tables. */
static inline void put_chunk(FILE *file, uint32_t type, uint64_t id, void *fixed, size_t size)
{
	pad_body();
	memcpy(fixed, &(struct rec_chunk){ type, size + body.size, id }, sizeof(struct rec_chunk));
	if (fwrite(fixed, 1, size, file) != size ||
	    fwrite(body.bytes, 1, body.size, file) != body.size)
		abort();
	body.size = 0;
}

/* The blob holds @fixed and then the tables that were added for it, if there are any. */
static inline void put_blob(FILE *file, uint64_t process, uint64_t profile, const char *type,
			    const void *fixed, size_t size)
{
	static uint64_t index;
	struct rec_blob blob = { .index = index++, .profile = profile };
	size_t tables_size = body.size;

	/* Make room for the fixed part before the tables. */
	append_bytes(fixed, size);
	memmove(body.bytes + size, body.bytes, tables_size);
	memcpy(body.bytes, fixed, size);
	blob.data = (struct ktau_array){ .offset = sizeof(blob), .count = body.size, .stride = 1 };
	strcpy(blob.type, type);
	put_chunk(file, REC_BLOB, process, &blob, sizeof(blob));
}

/* Create the file @directory/@number.ktau, and write its header. */
static inline FILE *open_recording(const char *directory, int number)
{
	struct rec_header header = { .version = REC_VERSION, .byte_order = REC_BYTE_ORDER };
	char path[4096];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%d" REC_SUFFIX, directory, number);
	memcpy(header.magic, REC_MAGIC, sizeof(header.magic));
	file = fopen(path, "w");
	if (!file || fwrite(&header, sizeof(header), 1, file) != 1)
		abort();
	return file;
}

static inline void close_recording(FILE *file, uint64_t id)
{
	put_chunk(file, REC_END, id, &(struct rec_end){}, sizeof(struct rec_end));
	if (fclose(file))
		abort();
}

#endif /* KTAU_MOCK_CHUNK_H */
