// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "pieces.h"
#include "usage.h"

#define MAX_NS		(1ULL << 61)
#define NUMBER_BYTES	10
#define HEAD_NUMBERS	8
#define ROW_NUMBERS	4
/* Up to here, the nearly sorted rows of a snapshot are sorted by insertion. */
#define FEW_ROWS	256

static uint8_t *put(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = number | 0x80;
	*at++ = number;
	return at;
}

static inline bool get(const uint8_t **at, const uint8_t *end, uint64_t *number)
{
	*number = 0;
	for (unsigned int shift = 0; *at < end && shift < 64; shift += 7) {
		*number |= (uint64_t)(**at & 0x7f) << shift;
		if (*(*at)++ < 0x80)
			return true;
	}
	return false;
}

static uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

void rd_piece_write(GByteArray *bytes, const struct rec_interval *head, const struct rd_piece *piece,
		    const GArray *rows)
{
	const uint64_t numbers[] = {
		piece->kind, piece->container - head->chunk.id,
		zigzag(piece->from_ns - head->start_ns), piece->to_ns - piece->from_ns,
		piece->length_ns, piece->user_ns, piece->entries,
	};
	size_t start = bytes->len, size;
	uint8_t *body, *at;
	uint32_t cell = 0;

	g_byte_array_set_size(bytes, start + (HEAD_NUMBERS + ROW_NUMBERS * rows->len) * NUMBER_BYTES);
	body = bytes->data + start + NUMBER_BYTES;
	at = body;
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		at = put(at, numbers[i]);
	for (unsigned int i = 0; i < rows->len; i++) {
		const struct rec_row *row = rd_rows_at(rows, i);

		if (row->cell == KTAU_EV_USER || !(row->calls | row->incl_ns | row->excl_ns))
			continue;
		at = put(put(put(at, row->cell - cell), row->calls), row->excl_ns);
		at = put(at, row->incl_ns ? zigzag(row->incl_ns - row->excl_ns) + 1 : 0);
		cell = row->cell;
	}
	size = at - body;
	at = memmove(put(bytes->data + start, size), body, size);
	g_byte_array_set_size(bytes, at + size - bytes->data);
}

static const uint8_t *next_byte(const struct rec_interval *chunk, const struct rd_piece *piece)
{
	return piece->end ?: (const uint8_t *)chunk + chunk->pieces.offset;
}

bool rd_pieces_ended(const struct rec_interval *chunk, const struct rd_piece *piece)
{
	return !chunk->pieces.count ||
	       piece->end == (const uint8_t *)chunk + chunk->pieces.offset + chunk->pieces.count;
}

bool rd_piece_next(const struct rec_interval *chunk, struct rd_piece *piece)
{
	uint64_t size, kind, from, span;
	const uint8_t *at, *end;
	struct rd_piece p;

	if (rd_pieces_ended(chunk, piece))
		return false;
	at = next_byte(chunk, piece);
	end = (const uint8_t *)chunk + chunk->pieces.offset + chunk->pieces.count;
	p.bytes = at;
	if (!get(&at, end, &size) || size > (size_t)(end - at))
		return false;
	p.end = at + size;
	if (!get(&at, p.end, &kind) || !get(&at, p.end, &p.container) || !get(&at, p.end, &from) ||
	    !get(&at, p.end, &span) || !get(&at, p.end, &p.length_ns) ||
	    !get(&at, p.end, &p.user_ns) || !get(&at, p.end, &p.entries))
		return false;
	p.kind = MIN(kind, REC_PIECE_KINDS);
	p.container += chunk->chunk.id;
	p.from_ns = chunk->start_ns + unzigzag(from);
	p.to_ns = p.from_ns + span;
	p.rows = at;
	if (p.from_ns > MAX_NS || span > MAX_NS - p.from_ns || p.length_ns > MAX_NS ||
	    p.user_ns > p.length_ns || p.entries > MAX_NS)
		return false;
	*piece = p;
	return true;
}

bool rd_piece_rows(const struct rd_piece *piece, GArray *rows)
{
	const uint8_t *at = piece->rows, *end = piece->end;
	uint64_t most_ns = piece->kind == REC_PIECE_GAINS ? piece->length_ns : 1, cell = 0;
	struct rec_row *row;

	g_array_set_size(rows, (end - at) / ROW_NUMBERS + 1);
	for (row = rd_rows_at(rows, 0); at < end; row++) {
		uint64_t step, incl;

		if (!get(&at, end, &step) || !get(&at, end, &row->calls) ||
		    !get(&at, end, &row->excl_ns) || !get(&at, end, &incl) || !step ||
		    step >= KTAU_CELL_NONE - cell) {
			g_array_set_size(rows, 0);
			return false;
		}
		cell += step;
		row->owner = 0;
		row->cell = cell;
		row->incl_ns = MIN(incl ? row->excl_ns + unzigzag(incl - 1) : 0, most_ns);
		row->excl_ns = MIN(row->excl_ns, most_ns);
	}
	g_array_set_size(rows, row - rd_rows_at(rows, 0));
	return true;
}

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
