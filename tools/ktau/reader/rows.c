// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "rows.h"
#include "usage.h"

/* Up to here, the nearly sorted rows of a snapshot are sorted by insertion. */
#define FEW_ROWS	256

static void add_row(struct rec_row *to, const struct rec_row *row, uint64_t times)
{
	to->calls += row->calls * times;
	to->incl_ns += row->incl_ns * times;
	to->excl_ns += row->excl_ns * times;
}

static unsigned int count_missing(const GArray *sum, const GArray *more)
{
	unsigned int i = 0, missing = 0;

	for (unsigned int j = 0; j < more->len; j++) {
		while (i < sum->len && rd_rows_at(sum, i)->cell < rd_rows_at(more, j)->cell)
			i++;
		missing += i == sum->len || rd_rows_at(sum, i)->cell != rd_rows_at(more, j)->cell;
	}
	return missing;
}

/* Merge from the end, so that no row is moved twice. */
void rd_rows_add(GArray *sum, const GArray *more, uint64_t times)
{
	unsigned int i = sum->len, to = i + count_missing(sum, more);

	g_array_set_size(sum, to);
	for (unsigned int j = more->len; j--; ) {
		const struct rec_row *row = rd_rows_at(more, j);
		struct rec_row merged = { .owner = row->owner, .cell = row->cell };

		while (i && rd_rows_at(sum, i - 1)->cell > row->cell)
			*rd_rows_at(sum, --to) = *rd_rows_at(sum, --i);
		if (i && rd_rows_at(sum, i - 1)->cell == row->cell)
			merged = *rd_rows_at(sum, --i);
		add_row(&merged, row, times);
		*rd_rows_at(sum, --to) = merged;
	}
}

void rd_rows_subtract(GArray *rows, const GArray *less, uint64_t times)
{
	unsigned int j = 0;

	for (unsigned int i = 0; i < rows->len && j < less->len; i++) {
		struct rec_row *row = rd_rows_at(rows, i);

		while (j < less->len && rd_rows_at(less, j)->cell < row->cell)
			j++;
		if (j == less->len || rd_rows_at(less, j)->cell != row->cell)
			continue;
		row->calls = rd_minus(row->calls, rd_rows_at(less, j)->calls * times);
		row->incl_ns = rd_minus(row->incl_ns, rd_rows_at(less, j)->incl_ns * times);
		row->excl_ns = rd_minus(row->excl_ns, rd_rows_at(less, j)->excl_ns * times);
	}
}

uint64_t rd_rows_count_in(const GArray *rates, const GArray *rows, uint64_t most)
{
	for (unsigned int i = 0; i < rates->len; i++) {
		const struct rec_row *rate = rd_rows_at(rates, i), *row = rd_rows_find(rows, rate->cell);

		most = row ? MIN(most, rate->excl_ns ? row->excl_ns : row->incl_ns) : 0;
	}
	return most;
}

static int by_cell(const void *left, const void *right)
{
	return rd_ascending(((const struct rec_row *)left)->cell, ((const struct rec_row *)right)->cell);
}

void rd_rows_sort(GArray *rows)
{
	unsigned int kept = 0;

	if (rows->len > FEW_ROWS)
		g_array_sort(rows, by_cell);
	for (unsigned int i = 0; i < rows->len; i++) {
		struct rec_row row = *rd_rows_at(rows, i);
		unsigned int at = kept;

		while (at && rd_rows_at(rows, at - 1)->cell > row.cell)
			at--;
		if (at && rd_rows_at(rows, at - 1)->cell == row.cell) {
			add_row(rd_rows_at(rows, at - 1), &row, 1);
			continue;
		}
		for (unsigned int j = kept++; j > at; j--)
			*rd_rows_at(rows, j) = *rd_rows_at(rows, j - 1);
		*rd_rows_at(rows, at) = row;
	}
	g_array_set_size(rows, kept);
}

struct rec_row *rd_rows_find(const GArray *rows, uint32_t cell)
{
	const struct rec_row key = { .cell = cell };

	return rows->len ? bsearch(&key, rows->data, rows->len, sizeof(key), by_cell) : NULL;
}

void rd_rows_of_snapshot(GArray *rows, const struct ktau_thread *c)
{
	const struct ktau_culprit_row *culprit;
	const struct ktau_cgroup_row *cgroup;
	const struct ktau_event_row *event;
	const struct ktau_path_row *path;
	const struct ktau_wait_row *wait;
	unsigned int n = 0;

	g_array_set_size(rows, c->events.count + c->culprits.count + c->cgroups.count +
			       c->waits.count + c->paths.count);
	rd_each_row(event, c, c->events)
		*rd_rows_at(rows, n++) = (struct rec_row){ 0, event->cell, event->calls,
							   event->incl_ns, event->excl_ns };
	rd_each_row(culprit, c, c->culprits)
		*rd_rows_at(rows, n++) = (struct rec_row){ 0, culprit->cell, culprit->calls, 0,
							   culprit->excl_ns };
	rd_each_row(cgroup, c, c->cgroups)
		*rd_rows_at(rows, n++) = (struct rec_row){ 0, cgroup->cell, cgroup->calls, 0,
							   cgroup->excl_ns };
	rd_each_row(wait, c, c->waits)
		*rd_rows_at(rows, n++) = (struct rec_row){ wait->place + 1, wait->cell, wait->calls, 0,
							   wait->excl_ns };
	rd_each_row(path, c, c->paths)
		*rd_rows_at(rows, n++) = (struct rec_row){ 0, path->cell, path->calls, 0,
							   path->excl_ns };
	rd_rows_sort(rows);
}
