// SPDX-License-Identifier: MIT
/* The open interval, and when the file has to be compacted. */
#include "internal.h"

/* Without a limit on the file, its intervals are merged when they pass this size. */
#define UNBOUNDED_BYTES		(32ULL << 20)
/* Copying a larger file would hold up the collector, so it must be worth more. */
#define QUICK_COPY_BYTES	(64ULL << 20)
/* A report's time follows the number of intervals and threads, however small they are. */
#define KEEP_FOR_EACH		(16 << 10)
#define LEAST_INTERVALS		8192
#define LEAST_ENDED		1024
#define MOST_OF_EACH		(1 << 18)
#define LEAST_GROWTH_BYTES	(256 << 10)

void history_start(struct history *h, const struct rec_clock *now)
{
	h->unbounded_bytes = UNBOUNDED_BYTES;
	h->threads = history_threads_new();
	h->open = (struct history_interval){ .start_ns = now->time_ns, .end_ns = now->time_ns };
	h->pieces = g_byte_array_new();
	h->intervals = g_array_new(FALSE, FALSE, sizeof(struct history_interval));
	for (size_t i = 0; i < G_N_ELEMENTS(h->rows); i++)
		h->rows[i] = rd_rows_new();
}

void history_free(struct history *h)
{
	g_hash_table_unref(h->threads);
	g_byte_array_unref(h->pieces);
	g_array_unref(h->intervals);
	for (size_t i = 0; i < G_N_ELEMENTS(h->rows); i++)
		g_array_unref(h->rows[i]);
}

struct rec_interval history_head(const struct history *h, const struct history_interval *interval)
{
	return (struct rec_interval){
		.chunk = { .type = REC_INTERVAL, .id = h->watch->id },
		.start_ns = interval->start_ns,
		.end_ns = interval->end_ns,
		.realtime_ns = interval->realtime_ns,
	};
}

/* Without the module there is no watch, and so no interval. */
int history_write(struct rec_writer *writer, struct rec_interval head, const GByteArray *pieces)
{
	const struct iovec parts[] = { { &head, sizeof(head) }, { pieces->data, pieces->len } };

	head.pieces = (struct ktau_array){ sizeof(head), pieces->len, 1, 0 };
	return head.chunk.id ? ktau_writer_put(writer, parts, pieces->len ? 2 : 1) : 0;
}

void history_write_open(struct history *h, const struct rec_clock *now)
{
	struct rec_writer *writer = h->writer;

	h->open.end_ns = MAX(now->time_ns, h->open.end_ns);
	h->open.realtime_ns = now->realtime_ns;
	/* On a full disk, the threads' totals come first. */
	if (ktau_writer_has_room(writer, h->pieces->len))
		history_write(writer, history_head(h, &h->open), h->pieces);
	else
		ktau_writer_lose(writer, REC_LOST_INTERVALS, 1);
	h->bytes += sizeof(struct rec_interval) + h->pieces->len;
	g_byte_array_set_size(h->pieces, 0);
}

void history_close_interval(struct history *h, const struct rec_clock *now)
{
	history_write_open(h, now);
	if (h->open.end_ns == h->open.start_ns)
		return;
	h->open.ns[HISTORY_WAITING] += h->nr_waiting * (h->open.end_ns - h->open.start_ns);
	g_array_append_val(h->intervals, h->open);
	h->open = (struct history_interval){ .start_ns = h->open.end_ns, .end_ns = h->open.end_ns };
}

unsigned int history_max_intervals(const struct history *h)
{
	return CLAMP(h->keep / KEEP_FOR_EACH, LEAST_INTERVALS, MOST_OF_EACH);
}

unsigned int history_max_ended(const struct history *h)
{
	return CLAMP(h->keep / KEEP_FOR_EACH, LEAST_ENDED, MOST_OF_EACH);
}

/*
 * The old file and the new one exist side by side for a moment, so the old may take only 60% of the
 * limit. If the last compaction left more than planned, the next waits until it can gain something.
 */
bool history_is_full(const struct history *h)
{
	uint64_t size = h->writer->size + h->pieces->len, rest = rd_minus(h->writer->size, h->bytes);
	bool too_many = h->intervals->len >= history_max_intervals(h);

	if (!h->keep)
		return h->bytes > MAX(h->unbounded_bytes, rest) ||
		       (too_many && rest < QUICK_COPY_BYTES && size > h->compacted_bytes / 4 * 5);
	if (size < h->compacted_bytes + MIN(h->keep / 20, LEAST_GROWTH_BYTES))
		return false;
	return size >= MAX(h->keep / 10 * 6, (h->compacted_bytes + h->keep) / 2 - h->keep / 10) ||
	       too_many || h->nr_ended >= history_max_ended(h);
}
