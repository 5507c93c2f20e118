/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the tables of a snapshot, or with no buffer only finds its size. */
#ifndef KTAU_WRITER_H
#define KTAU_WRITER_H

#include "cover.h"

struct ktau_writer {
	void *buf;
	u32 size;
	struct ktau_array *table;
};

static inline void ktau_writer_align(struct ktau_writer *out)
{
	if (out->buf)
		memset(out->buf + out->size, 0, ALIGN(out->size, 8) - out->size);
	out->size = ALIGN(out->size, 8);
}

static inline void ktau_writer_table(struct ktau_writer *out, struct ktau_array *table, u32 stride)
{
	ktau_writer_align(out);
	*table = (struct ktau_array){ .offset = out->size, .stride = stride };
	out->table = table;
}

static inline void ktau_writer_rows(struct ktau_writer *out, const void *rows, u32 count)
{
	if (out->buf && count)
		unsafe_memcpy(out->buf + out->size, rows, count * out->table->stride,
			      "the table's stride is the size of a row");
	out->size += count * out->table->stride;
	out->table->count += count;
}

static inline void ktau_writer_row(struct ktau_writer *out, const void *row)
{
	ktau_writer_rows(out, row, 1);
}

/* snapshot_waits.c */
u32 ktau_waits_max_bytes(void);
void ktau_write_wait_tables(struct ktau_writer *out, struct ktau_thread *head,
			    const struct ktau_view *view);

#endif /* KTAU_WRITER_H */
