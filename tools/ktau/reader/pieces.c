// SPDX-License-Identifier: MIT
#include <string.h>

#include "pieces.h"
#include "usage.h"

#define NUMBER_BYTES	10
#define HEAD_NUMBERS	8
#define ROW_NUMBERS	4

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
	if (p.from_ns > RD_MAX_NS || span > RD_MAX_NS - p.from_ns || p.length_ns > RD_MAX_NS ||
	    p.user_ns > p.length_ns || p.entries > RD_MAX_NS)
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
