// SPDX-License-Identifier: MIT
/* The chart's figures, as lines for history.js. html() leaves no tab or line break in a name. */
#include <inttypes.h>
#include <time.h>

#include "analysis/cause.h"
#include "series.h"
#include "util/text.h"

/* A line for each boundary: its offset, and the words for it that --since and --until take. */
static void put_edges(const struct report *r, const struct chart *chart)
{
	html(r, "<template id='edges'>");
	for (unsigned int edge = chart->first; edge <= chart->first + chart->count; edge++) {
		g_autofree char *offset = boundary_offset_text(r->rec, edge);
		g_autofree char *time = boundary_time_text(r->rec, edge, true);

		html(r, "%s\t%s\t%s\n", text_index(boundary_offset_ns(r->rec, edge)).s, offset, time);
	}
	html(r, "</template>");
}

/* A line of headings, and then the times of each interval. */
static void put_intervals(const struct report *r, const struct chart *chart)
{
	unsigned int states[NR_STATES], nr_states = chart_states(chart, states);

	html(r, "<template id='intervals'>");
	for (unsigned int i = 0; i < nr_states; i++)
		html(r, "%s\t", html_state_name(states[i]));
	html(r, "culprits\n");
	for (unsigned int at = 0; at < chart->count; at++) {
		for (unsigned int i = 0; i < nr_states; i++)
			fprintf(r->out, "%" PRIu64 "\t", chart->sums[at].state_ns[states[i]]);
		fprintf(r->out, "%" PRIu64 "\n", chart->sums[at].culprits_ns);
	}
	html(r, "</template>");
}

/* From @at_ns after the start of the run, the local time of day is the offset plus @ms. */
struct clock {
	uint64_t at_ns;
	int64_t ms;
	char zone[16];
};

static struct clock clock_at(const struct chart *chart, const struct rd_interval *interval, uint64_t after_ns)
{
	struct clock clock = { .at_ns = interval->start_ns - chart->origin_ns + after_ns };
	int64_t unix_ns = (uint64_t)interval->unix_ns + after_ns;
	time_t seconds = unix_ns / SECOND_NS;
	struct tm local = {};

	localtime_r(&seconds, &local);
	clock.ms = (int64_t)(unix_ns - clock.at_ns) / MILLISECOND_NS + 1000LL * local.tm_gmtoff;
	g_strlcpy(clock.zone, local.tm_zone ?: "", sizeof(clock.zone));
	return clock;
}

/* The clock at the end of @interval, from when it took effect: summer time may begin or end within it. */
static struct clock last_clock(const struct chart *chart, const struct rd_interval *interval, int64_t first_ms)
{
	uint64_t low = 0, high = rd_minus(interval->end_ns - interval->start_ns, 1);
	struct clock last = clock_at(chart, interval, high);

	while (last.ms != first_ms && high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		if (clock_at(chart, interval, middle).ms == first_ms)
			low = middle;
		else
			high = middle;
	}
	last.at_ns = interval->start_ns - chart->origin_ns + high;
	return last;
}

static void put_clock(const struct report *r, const struct clock *clock)
{
	fprintf(r->out, "%" PRIu64 "\t%" PRId64, clock->at_ns, clock->ms);
	html(r, "\t%s\n", clock->zone);
}

/* Times of day are in the zone of this command, as in the text report, wherever the page is read. */
static void put_clocks(const struct report *r, const struct chart *chart)
{
	struct clock last = {};

	tzset();
	html(r, "<template id='clocks'>");
	for (unsigned int at = 0; at < chart->count; at++) {
		struct clock first = clock_at(chart, &chart->intervals[at], 0);

		if (!at || first.ms != last.ms)
			put_clock(r, &first);
		last = last_clock(chart, &chart->intervals[at], first.ms);
		if (last.ms != first.ms)
			put_clock(r, &last);
	}
	html(r, "</template>");
}

static void put_points(const struct report *r, const char *kind, const struct series *series)
{
	unsigned int count = series_is_only_waker(series) ? 0 : series->points->len, before = 0;

	html(r, "%s\t", kind);
	for (unsigned int i = 0; i < count; i++) {
		const struct series_point *point = &g_array_index(series->points, struct series_point, i);

		fprintf(r->out, "%s%u %" PRIu64 " %" PRIu64, i ? " " : "", point->interval - before,
			point->ns, point->calls);
		before = point->interval;
	}
}

static void put_name(const struct report *r, const char *name)
{
	g_autofree char *cut = text_cut(name ?: "", HTML_NAME_COLUMNS);

	html(r, "\t%s", cut);
}

/* Its host is named if that is not the first. */
static void put_culprit(const struct report *r, const struct rd_cell *culprit,
			char *(*describe)(const struct rd_cell *culprit))
{
	const struct rd_process *first = r->rec->processes->pdata[0];
	g_autofree char *text = describe(culprit);

	put_name(r, text);
	if (culprit->host && culprit->host != first->source->host)
		html(r, " on %s", culprit->host);
	html(r, "\n");
}

static void put_wait(const struct report *r, const struct series *series)
{
	const struct rd_wait *wait = series->cell->wait;
	const struct series *waker;

	put_points(r, wait->idle ? "idle" : "wait", series);
	put_name(r, series->cell->name);
	put_name(r, wait->object);
	put_name(r, wait->call ? wait->call->name : NULL);
	html(r, "\n");
	rd_for_each(waker, series->wakers) {
		if (waker->kept) {
			put_points(r, "waker", waker);
			put_culprit(r, waker->cell, culprit_text);
		}
	}
}

/* Each line is a kind, the points, and the cells of a table. A wait is followed by its wakers. */
static void put_series(const struct report *r, const struct chart *chart)
{
	const struct series *series;

	html(r, "<template id='series'>");
	rd_for_each(series, chart->series) {
		if (series->kept && series->kind == SERIES_WAIT) {
			put_wait(r, series);
		} else if (series->kept && series->kind == SERIES_CULPRIT) {
			put_points(r, "culprit", series);
			put_name(r, series->cell->event->name);
			put_culprit(r, series->cell, culprit_phrase);
		}
	}
	html(r, "</template>\n");
}

void chart_put_data(const struct report *r, const struct chart *chart)
{
	put_edges(r, chart);
	put_intervals(r, chart);
	put_clocks(r, chart);
	put_series(r, chart);
}
