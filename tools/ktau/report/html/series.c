// SPDX-License-Identifier: MIT
/* Sum the threads by interval, and choose the waits and culprits that the page has room for. */
#include <string.h>

#include "series.h"

/* These bound the size of the page. */
#define ROOM_BYTES		1500000
#define ROOM_BYTES_OF_ALL	15000000
#define POINT_BYTES		14
#define SERIES_BYTES		40

struct loader {
	struct chart *chart;
	bool with_wakers;		/* keep the culprits of blocked, which repeat the waits' wakers */
	struct rd_usage *usages;	/* the waits and culprits of each interval */
	GHashTable *by_cell;		/* a wait or a culprit -> struct series of its waker, or its own */
	GHashTable *by_key;		/* text -> struct series of a wait or a waker */
};

static void add_row(const struct loader *l, unsigned int at, const struct rd_row *row)
{
	struct interval_sums *sums = &l->chart->sums[at];
	const struct rd_cell *cell = row->cell;

	if (cell->kind == RD_WAIT && (l->chart->with_idle || !cell->wait->idle)) {
		sums->state_ns[cell->wait->idle ? STATE_IDLE : REC_NOISE_BLOCKED] += row->excl_ns;
		rd_usage_add_row(&l->usages[at], row);
	} else if (cell->kind == RD_CULPRIT &&
		   (l->with_wakers || !rd_is_builtin(cell->event, KTAU_EV_BLOCKED))) {
		sums->culprits_ns += row->excl_ns;
		rd_usage_add_row(&l->usages[at], row);
	} else if ((RD_KIND(cell->kind) & RD_EVENTS) && !rd_is_builtin(cell, KTAU_EV_BLOCKED)) {
		sums->state_ns[html_state_of(cell)] += row->excl_ns;
	}
}

static void add_gain(void *context, const struct rd_gain *gain)
{
	const struct loader *l = context;

	for (uint32_t i = 0; i < gain->count; i++)
		add_row(l, gain->interval - l->chart->first, &gain->rows[i]);
}

static void series_free(void *data)
{
	struct series *series = data;

	g_clear_pointer(&series->wakers, g_ptr_array_unref);
	g_array_unref(series->points);
	g_free(series);
}

static struct series *series_new(const struct loader *l, enum series_kind kind, const struct rd_cell *cell)
{
	struct series *series = g_new(struct series, 1);

	*series = (struct series){
		.kind = kind, .cell = cell,
		.wakers = kind == SERIES_WAIT ? g_ptr_array_new() : NULL,
		.points = g_array_new(FALSE, FALSE, sizeof(struct series_point)),
	};
	g_ptr_array_add(l->chart->series, series);
	return series;
}

/* This takes over @key. */
static struct series *series_of_key(const struct loader *l, char *key, enum series_kind kind,
				    const struct rd_cell *cell)
{
	struct series *series = g_hash_table_lookup(l->by_key, key) ?: series_new(l, kind, cell);

	g_hash_table_insert(l->by_key, key, series);
	return series;
}

static struct series *waker_series(const struct loader *l, const struct rd_cell *cell)
{
	const struct rd_wait *wait = cell->wait;
	char *key = g_strdup_printf("%d %d %p %p", wait->reason, wait->idle, wait->object, wait->call);
	struct series *whole = series_of_key(l, key, SERIES_WAIT, cell);
	struct series *waker = series_of_key(l, g_strdup_printf("%p %p", whole, wait->waker),
					     SERIES_WAKER, wait->waker);

	if (!waker->wait)
		g_ptr_array_add(whole->wakers, waker);
	waker->wait = whole;
	return waker;
}

static void add_point(const struct chart *chart, struct series *series, unsigned int at,
		      const struct rd_row *row)
{
	uint64_t length_ns = chart->intervals[at].end_ns - chart->intervals[at].start_ns;
	GArray *points = series->points;
	struct series_point *point;

	if (!points->len || g_array_index(points, struct series_point, points->len - 1).interval != at)
		g_array_append_vals(points, &(struct series_point){ .interval = at }, 1);
	point = &g_array_index(points, struct series_point, points->len - 1);
	point->ns += row->excl_ns;
	point->calls += row->calls;
	series->total_ns += row->excl_ns;
	series->peak = MAX(series->peak, (double)point->ns / MAX(length_ns, 1));
}

static void add_points(const struct loader *l, unsigned int at)
{
	const struct rd_row *row;

	rd_usage_for_each(row, &l->usages[at]) {
		struct series *series = g_hash_table_lookup(l->by_cell, row->cell);

		if (!series) {
			series = row->cell->kind == RD_WAIT ? waker_series(l, row->cell) :
							      series_new(l, SERIES_CULPRIT, row->cell);
			g_hash_table_insert(l->by_cell, (void *)row->cell, series);
		}
		for (; series; series = series->wait)
			add_point(l->chart, series, at, row);
	}
}

static size_t estimate_bytes(const struct series *series)
{
	const char *name = series->kind == SERIES_WAIT ? series->cell->wait->object : series->cell->name;

	return SERIES_BYTES + strnlen(name ?: "", HTML_NAME_COLUMNS) +
	       (series_is_only_waker(series) ? 0 : POINT_BYTES * (size_t)series->points->len);
}

static int descending(double a, double b)
{
	return (a < b) - (a > b);
}

static int by_time(const void *left, const void *right)
{
	const struct series *a = *(struct series **)left, *b = *(struct series **)right;

	return rd_descending(a->total_ns, b->total_ns) ?: strcmp(a->cell->name, b->cell->name);
}

static int by_peak(const void *left, const void *right)
{
	const struct series *a = *(struct series **)left, *b = *(struct series **)right;

	return descending(a->peak, b->peak) ?: by_time(left, right);
}

static int by_peak_for_size(const void *left, const void *right)
{
	const struct series *a = *(struct series **)left, *b = *(struct series **)right;

	return descending(a->peak / a->bytes, b->peak / b->bytes) ?: by_time(left, right);
}

/* Keep what fits in @room bytes, in the order of @compare. Returns the room that is left. */
static size_t keep(GPtrArray *all, GCompareFunc compare, size_t room)
{
	struct series *series;

	g_ptr_array_sort(all, compare);
	rd_for_each(series, all) {
		struct series *with = series->wait;
		size_t bytes = series->bytes;

		if (series->wakers && series->wakers->len == 1)
			with = series->wakers->pdata[0];
		bytes += with && !with->kept ? with->bytes : 0;
		if (series->kept || bytes > room)
			continue;
		room -= bytes;
		series->kept = true;
		if (with)
			with->kept = true;
	}
	return room;
}

/*
 * Time alone would lose the cause of two bad seconds in a month. So the room goes in turn to those
 * with most time, to those that were largest at some moment, and to the brief ones, which are cheap.
 */
static size_t keep_in_turn(GPtrArray *some, size_t room)
{
	size_t left = keep(some, by_time, room / 5 * 2);

	left = keep(some, by_peak, room / 5 * 2 + left);
	return keep(some, by_peak_for_size, room / 5 + left);
}

/* The culprits have a table of their own, so long waits must not crowd them all out. */
static void choose(GPtrArray *all, size_t room)
{
	g_autoptr(GPtrArray) culprits = g_ptr_array_new();
	struct series *series;

	rd_for_each(series, all) {
		series->bytes = estimate_bytes(series);
		if (series->kind == SERIES_CULPRIT)
			g_ptr_array_add(culprits, series);
	}
	keep_in_turn(all, room / 3 * 2 + keep_in_turn(culprits, room / 3));
	g_ptr_array_sort(all, by_time);
}

struct chart chart_load(const struct report *r)
{
	const GArray *intervals = rd_intervals(r->rec);
	struct rd_stretch chosen = rd_chosen(r->rec);
	struct chart chart = {
		.intervals = rd_interval_at(intervals, chosen.first),
		.sums = g_new0(struct interval_sums, chosen.count),
		.first = chosen.first,
		.count = chosen.count,
		.origin_ns = rd_interval_at(intervals, 0)->start_ns,
		.with_idle = r->all || r->summary->idle_ns == r->summary->total_ns,
		.series = g_ptr_array_new_with_free_func(series_free),
	};
	g_autoptr(GHashTable) by_cell = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree struct rd_usage *usages = g_new0(struct rd_usage, chosen.count);
	struct loader l = { &chart, r->all, usages, by_cell, by_key };

	rd_intervals_visit(r->rec, r->threads, chart.with_idle ? 0 : RD_SKIP_IDLE, add_gain, &l);
	for (unsigned int at = 0; at < chart.count; at++) {
		add_points(&l, at);
		rd_usage_clear(&usages[at]);
	}
	choose(chart.series, r->all ? ROOM_BYTES_OF_ALL : ROOM_BYTES);
	return chart;
}

void chart_clear(struct chart *chart)
{
	g_ptr_array_unref(chart->series);
	g_free(chart->sums);
}

unsigned int chart_states(const struct chart *chart, unsigned int states[NR_STATES])
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < NR_STATES; i++) {
		unsigned int at = 0;

		while (at < chart->count && !chart->sums[at].state_ns[html_states[i]])
			at++;
		if (at < chart->count)
			states[count++] = html_states[i];
	}
	return count;
}
