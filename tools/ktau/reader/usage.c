// SPDX-License-Identifier: MIT
#include "usage.h"

/* A power of two. Most slow calls have few rows, and malloc() is quickest with small blocks. */
#define FIRST_ROOM	2
/* Up to here a search is faster than a table. */
#define FEW_ROWS	32

static struct rd_row *find(const struct rd_usage *usage, const struct rd_cell *cell)
{
	if (usage->index) {
		size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(usage->index, cell));

		return place ? &usage->rows[place - 1] : NULL;
	}
	for (uint32_t i = 0; i < usage->count; i++) {
		if (usage->rows[i].cell == cell)
			return &usage->rows[i];
	}
	return NULL;
}

static void append(struct rd_usage *usage, const struct rd_row *row)
{
	uint32_t count = usage->count++;

	if (!count)
		usage->rows = g_new(struct rd_row, FIRST_ROOM);
	else if (count >= FIRST_ROOM && !(count & (count - 1)))
		usage->rows = g_renew(struct rd_row, usage->rows, 2 * (size_t)count);
	usage->rows[count] = *row;

	if (count < FEW_ROWS)
		return;
	if (!usage->index)
		usage->index = g_hash_table_new(NULL, NULL);
	for (size_t i = g_hash_table_size(usage->index); i <= count; i++)
		g_hash_table_insert(usage->index, (void *)usage->rows[i].cell,
				    GSIZE_TO_POINTER(i + 1));
}

void rd_usage_add_row(struct rd_usage *usage, const struct rd_row *row)
{
	struct rd_row *sum;

	if (!row->calls && !row->incl_ns && !row->excl_ns)
		return;
	sum = find(usage, row->cell);
	if (!sum) {
		append(usage, row);
		return;
	}
	sum->calls += row->calls;
	sum->incl_ns = row->cell->kind == RD_WAIT ? MAX(sum->incl_ns, row->incl_ns) :
						    sum->incl_ns + row->incl_ns;
	sum->excl_ns += row->excl_ns;
}

void rd_usage_add_ns(struct rd_usage *usage, const struct rd_cell *cell, uint64_t excl_ns)
{
	rd_usage_add_row(usage, &(struct rd_row){ .cell = cell, .excl_ns = excl_ns });
}

void rd_usage_add(struct rd_usage *usage, const struct rd_usage *more, unsigned int kinds)
{
	const struct rd_row *row;

	rd_usage_for_each(row, more) {
		if (kinds & RD_KIND(row->cell->kind))
			rd_usage_add_row(usage, row);
	}
}

const struct rd_row *rd_usage_get(const struct rd_usage *usage, const struct rd_cell *cell)
{
	static const struct rd_row zeros;

	return find(usage, cell) ?: &zeros;
}

int rd_row_compare(const struct rd_row *a, const struct rd_row *b)
{
	return rd_descending(a->excl_ns, b->excl_ns) ?: g_strcmp0(a->cell->name, b->cell->name);
}

static int by_time(const void *a, const void *b)
{
	return rd_row_compare(*(struct rd_row **)a, *(struct rd_row **)b);
}

GPtrArray *rd_usage_ranked(const struct rd_usage *usage, unsigned int kinds)
{
	GPtrArray *ranked = g_ptr_array_sized_new(usage->count);
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		if (kinds & RD_KIND(row->cell->kind))
			g_ptr_array_add(ranked, (void *)row);
	}
	g_ptr_array_sort(ranked, by_time);
	return ranked;
}

const struct rd_row *rd_usage_culprit(const struct rd_usage *usage, const struct rd_cell *event)
{
	const struct rd_row *row, *best = NULL;

	rd_usage_for_each(row, usage) {
		if (row->cell->kind == RD_CULPRIT && (!event || row->cell->event == event) &&
		    (!best || row->excl_ns > best->excl_ns))
			best = row;
	}
	return best;
}

uint64_t rd_usage_idle_ns(const struct rd_usage *usage)
{
	const struct rd_row *row;
	uint64_t ns = 0;

	rd_usage_for_each(row, usage)
		ns += row->cell->kind == RD_WAIT && row->cell->wait->idle ? row->excl_ns : 0;
	return ns;
}

void rd_usage_clear(struct rd_usage *usage)
{
	if (!usage->count)
		return;
	g_free(usage->rows);
	if (usage->index)
		g_hash_table_unref(usage->index);
	*usage = (struct rd_usage){};
}
