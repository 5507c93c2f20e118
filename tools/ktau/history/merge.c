// SPDX-License-Identifier: MIT
/*
 * Merging intervals. The newest stay as they are. Of the others, those neighbours are merged first
 * that are most alike, and shortest for their age. So a quiet month becomes a few long intervals,
 * while two odd seconds in it keep their own.
 */
#include <math.h>

#include "internal.h"

#define MEMBER_BITS	2048
/* Differences count against this share of a CPU, and of all that the threads do. */
#define LEAST_RATE	0.02
/* What it costs to merge equal neighbours, beside the square of the logarithm of their ratio. */
#define ALIKE_COST	0.01
/* The newest intervals keep this part of the room. */
#define NEWEST_PART	3
#define TRIES		5

struct span {
	struct history_interval interval;
	double bytes;
	uint64_t members[MEMBER_BITS / 64];	/* the containers that have pieces, by number */
	struct span *before, *after;
	double cost;				/* of merging it with @after */
	GSequenceIter *queued;			/* or NULL */
};

/* The pieces of one container in one merged interval. */
struct gains {
	struct rd_piece piece;
	GArray *rows;
};

struct merger {
	struct compaction *k;
	GPtrArray *chunks;	/* struct stored: the intervals */
	struct span *measured;	/* each interval as it is, after threads are summed */
	unsigned int count;
	GArray *rows;
	GHashTable *gains;	/* a container's new id -> struct gains */
	GByteArray *pieces;
};

static double length_ns(const struct history_interval *interval)
{
	return MAX(interval->end_ns - interval->start_ns, 1);
}

static unsigned int count_members(const struct span *span)
{
	unsigned int count = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(span->members); i++)
		count += __builtin_popcountll(span->members[i]);
	return count;
}

static void measure_chunk(struct merger *m, const struct stored *stored, struct span *span)
{
	const struct rec_interval *chunk = contents_load(&m->k->contents, stored);
	struct rd_piece piece = {};

	while (chunk && rd_piece_next(chunk, &piece)) {
		const struct container *container = contents_container(&m->k->contents, piece.container);
		uint64_t *word, bit;

		if (!container || piece.kind == REC_PIECE_OPEN_SLEEP)
			continue;
		word = &span->members[container->number % MEMBER_BITS / 64];
		bit = 1ULL << container->number % 64;
		if (!container->sum || !(*word & bit) || piece.kind == REC_PIECE_SLEEP)
			span->bytes += piece.end - piece.bytes;
		*word |= piece.kind == REC_PIECE_GAINS ? bit : 0;
	}
}

static void measure(struct merger *m, const GArray *intervals)
{
	const struct stored *chunk;

	m->count = intervals->len;
	m->measured = g_new0(struct span, m->count);
	for (unsigned int i = 0; i < m->count; i++)
		m->measured[i].interval = *interval_at(intervals, i);
	rd_for_each(chunk, m->chunks)
		measure_chunk(m, chunk, &m->measured[rd_interval_search(intervals, chunk->time_ns)]);
}

static double contrast(const struct history_interval *a, const struct history_interval *b)
{
	double least = LEAST_RATE, most = 1;

	for (int i = 0; i < HISTORY_STATES; i++)
		least += LEAST_RATE * MAX(MIN(a->ns[i] / length_ns(a), b->ns[i] / length_ns(b)), 0);
	for (int i = 0; i < HISTORY_STATES; i++) {
		double ratio = (MAX(a->ns[i], 0) / length_ns(a) + least) /
			       (MAX(b->ns[i], 0) / length_ns(b) + least);

		most = MAX(most, MAX(ratio, 1 / ratio));
	}
	return log(most);
}

static int by_cost(const void *left, const void *right, void *unused)
{
	const struct span *a = left, *b = right;

	return (a->cost > b->cost) - (a->cost < b->cost) ?: (a > b) - (a < b);
}

/* Queue the merging of @span with the next, in place of any earlier entry. */
static void queue(GSequence *sequence, struct span *span, uint64_t now_ns)
{
	const struct history_interval *a = &span->interval, *b;

	g_clear_pointer(&span->queued, g_sequence_remove);
	if (!span->after)
		return;
	b = &span->after->interval;
	span->cost = (pow(contrast(a, b), 2) + ALIKE_COST) *
		     sqrt((length_ns(a) + length_ns(b)) / MAX(rd_minus(now_ns, a->start_ns), 1));
	span->queued = g_sequence_insert_sorted(sequence, span, by_cost, NULL);
}

/* The larger gains the containers that only the smaller has, and a few rows and digits. */
static void absorb(struct span *a)
{
	struct span *b = a->after;
	const struct span *larger = a->bytes > b->bytes ? a : b, *smaller = larger == a ? b : a;
	double piece_bytes = smaller->bytes / MAX(count_members(smaller), 1);
	unsigned int had = count_members(larger);

	a->bytes = larger->bytes + smaller->bytes / 32;
	for (size_t i = 0; i < G_N_ELEMENTS(a->members); i++)
		a->members[i] |= b->members[i];
	a->bytes += (count_members(a) - had) * piece_bytes;
	a->interval.end_ns = b->interval.end_ns;
	a->interval.realtime_ns = b->interval.realtime_ns;
	for (int i = 0; i < HISTORY_STATES; i++)
		a->interval.ns[i] += b->interval.ns[i];
	a->after = b->after;
	if (a->after)
		a->after->before = a;
	g_clear_pointer(&b->queued, g_sequence_remove);
}

static double size_of(const struct span *span)
{
	return sizeof(struct rec_interval) + span->bytes + sizeof(uint64_t) / 2.0;
}

/* Set @m->k->merged so that the intervals are likely to take @most_bytes. */
static void plan(struct merger *m, double most_bytes)
{
	unsigned int most = history_max_intervals(m->k->history) / 2, count = m->count, old = count - 1;
	struct span *spans = g_memdup(m->measured, count * sizeof(*spans));
	g_autoptr(GSequence) sequence = g_sequence_new(NULL);
	double bytes = size_of(&m->measured[old]);

	while (old && count - old < most / NEWEST_PART &&
	       bytes + size_of(&spans[old - 1]) <= most_bytes / NEWEST_PART)
		bytes += size_of(&spans[--old]);
	for (unsigned int i = 0; i < old; i++) {
		spans[i].before = i ? &spans[i - 1] : NULL;
		spans[i].after = i + 1 < old ? &spans[i + 1] : NULL;
		bytes += size_of(&spans[i]);
		queue(sequence, &spans[i], m->k->now_ns);
	}
	for (; (bytes > most_bytes || count > most) && !g_sequence_is_empty(sequence); count--) {
		struct span *span = g_sequence_get(g_sequence_get_begin_iter(sequence));

		bytes -= size_of(span) + size_of(span->after);
		absorb(span);
		bytes += size_of(span);
		queue(sequence, span, m->k->now_ns);
		if (span->before)
			queue(sequence, span->before, m->k->now_ns);
	}

	g_array_set_size(m->k->merged, 0);
	for (const struct span *span = old ? spans : NULL; span; span = span->after)
		g_array_append_val(m->k->merged, span->interval);
	for (unsigned int i = old; i < m->count; i++)
		g_array_append_val(m->k->merged, spans[i].interval);
	g_free(spans);
}

static void gains_free(void *data)
{
	g_array_unref(((struct gains *)data)->rows);
	g_free(data);
}

static void add_gains(struct merger *m, const struct rd_piece *piece, uint64_t times)
{
	struct gains *gains = g_hash_table_lookup(m->gains, &piece->container);

	if (!gains) {
		gains = g_new(struct gains, 1);
		*gains = (struct gains){
			{ REC_PIECE_GAINS, piece->container, .from_ns = piece->from_ns }, rd_rows_new(),
		};
		g_hash_table_insert(m->gains, &gains->piece.container, gains);
	}
	gains->piece.from_ns = MIN(gains->piece.from_ns, piece->from_ns);
	gains->piece.to_ns = MAX(gains->piece.to_ns, piece->to_ns);
	gains->piece.length_ns += piece->length_ns;
	gains->piece.user_ns += piece->user_ns;
	gains->piece.entries += piece->entries;
	rd_rows_add(gains->rows, m->rows, times);
}

/* The part of a sleep that lies within the merged interval becomes gains. */
static void add_sleep(struct merger *m, const struct rec_interval *head, const struct rd_piece *sleep)
{
	struct rd_piece before = *sleep, within = *sleep;

	before.to_ns = CLAMP(head->start_ns, sleep->from_ns, sleep->to_ns);
	before.length_ns = before.to_ns - before.from_ns;
	within.from_ns = before.to_ns;
	within.length_ns = within.to_ns - within.from_ns;
	if (before.length_ns)
		rd_piece_write(m->pieces, head, &before, m->rows);
	if (within.length_ns)
		add_gains(m, &within, within.length_ns);
}

static void renumber(const struct container *container, GArray *rows)
{
	if (!container->sum)
		return;
	for (unsigned int i = 0; i < rows->len; i++)
		rd_rows_at(rows, i)->cell = container_new_cell(container, rd_rows_at(rows, i)->cell);
	rd_rows_sort(rows);
	if (rows->len && rd_rows_at(rows, rows->len - 1)->cell == KTAU_CELL_NONE)
		g_array_set_size(rows, rows->len - 1);
}

static void add_chunk(struct merger *m, const struct rec_interval *head, const struct stored *stored)
{
	const struct rec_interval *chunk = contents_load(&m->k->contents, stored);
	struct rd_piece piece = {};

	while (chunk && rd_piece_next(chunk, &piece)) {
		const struct container *container = contents_container(&m->k->contents, piece.container);
		struct rd_piece moved = piece;

		if (!container || piece.kind == REC_PIECE_OPEN_SLEEP || !rd_piece_rows(&piece, m->rows))
			continue;
		moved.container = container_new_id(container);
		renumber(container, m->rows);
		if (piece.kind == REC_PIECE_SLEEP)
			add_sleep(m, head, &moved);
		else
			add_gains(m, &moved, 1);
	}
}

/* Returns the share of the intervals' chunks that it got to before it passed @most_bytes. */
static double write_merged(struct merger *m, uint64_t most_bytes)
{
	struct compaction *k = m->k;
	uint64_t start = k->out.size;
	unsigned int next = 0;

	for (unsigned int i = 0; i < k->merged->len; i++) {
		struct rec_interval head = history_head(k->history, interval_at(k->merged, i));
		const struct gains *gains;
		GHashTableIter iter;

		g_byte_array_set_size(m->pieces, 0);
		for (; next < m->chunks->len; next++) {
			const struct stored *chunk = m->chunks->pdata[next];

			if (rd_interval_search(k->merged, chunk->time_ns) != i)
				break;
			add_chunk(m, &head, chunk);
		}
		g_hash_table_iter_init(&iter, m->gains);
		while (g_hash_table_iter_next(&iter, NULL, (void **)&gains))
			rd_piece_write(m->pieces, &head, &gains->piece, gains->rows);
		g_hash_table_remove_all(m->gains);
		if (k->out.size - start + m->pieces->len > most_bytes)
			return (double)i / k->merged->len;
		history_write(&k->out, head, m->pieces);
	}
	return 1;
}

void merge_intervals(struct compaction *k, uint64_t bytes)
{
	g_autoptr(GHashTable) gains = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, gains_free);
	g_autoptr(GArray) intervals = g_array_copy(k->history->intervals);
	g_autoptr(GByteArray) pieces = g_byte_array_new();
	g_autoptr(GPtrArray) chunks = g_ptr_array_new();
	g_autoptr(GArray) rows = rd_rows_new();
	struct merger m = { k, chunks, .rows = rows, .gains = gains, .pieces = pieces };
	double planned = 0.9 * bytes;
	uint64_t start = k->out.size;
	struct stored *chunk;

	rd_for_each(chunk, k->contents.chunks) {
		if (chunk->type == REC_INTERVAL)
			g_ptr_array_add(chunks, chunk);
	}
	g_array_append_val(intervals, k->history->open);
	measure(&m, intervals);
	for (int tries = TRIES; tries--; ) {
		double done;

		plan(&m, planned);
		done = write_merged(&m, tries ? bytes : UINT64_MAX);
		if (done == 1)
			break;
		planned *= CLAMP(done, 0.5, 0.85);
		/* What is written next overwrites this, and the end of the file is cut off. */
		k->out.size = start;
	}
	g_array_set_size(k->merged, k->merged->len - 1);
	g_free(m.measured);
}
