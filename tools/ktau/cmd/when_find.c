// SPDX-License-Identifier: MIT
/* Where a time lies in a recording. Each interval has its own time of day, as clocks may be set. */
#include <stdlib.h>

#include "when.h"

#define DAY_NS		(86400 * SECOND_NS)
#define DAY_OF_1970	719163		/* as GDate counts */
/* A date without its year is looked for in the ten years before the recording's end. */
#define MAX_DAYS	3660

struct search {
	struct rd_recording *rec;
	const struct when *when;
	GArray *moments;
	int64_t first_ns, last_ns;	/* the least and the greatest Unix time of any boundary */
};

/* The clocks of neighbouring intervals never agree exactly, which makes no second moment. */
static void add(const struct search *s, struct moment moment)
{
	const struct moment *last = s->moments->len ?
				    &g_array_index(s->moments, struct moment, s->moments->len - 1) : NULL;

	if (!last || last->unix_ns != moment.unix_ns || moment.offset_ns - last->offset_ns > SECOND_NS)
		g_array_append_val(s->moments, moment);
}

/* A boundary's time may have been rounded, so each interval also takes what is that close to it. */
static void add_unix(const struct search *s, int64_t unix_ns, unsigned int day)
{
	unsigned int count = rd_intervals(s->rec)->len, found = s->moments->len;

	for (unsigned int i = 0; i < count; i++) {
		int64_t start_ns = boundary_offset_ns(s->rec, i), end_ns = boundary_offset_ns(s->rec, i + 1);
		int64_t into_ns = unix_ns - boundary_unix_ns(s->rec, i);
		int64_t reach_ns = end_ns + (i + 1 == count ? s->when->slack_ns : 0);

		/* What the clock jumped over lies at the interval's end. */
		if (into_ns >= -s->when->slack_ns &&
		    (start_ns + into_ns < reach_ns || unix_ns < boundary_unix_ns(s->rec, i + 1)))
			add(s, (struct moment){ MIN(start_ns + into_ns, reach_ns), unix_ns, day });
	}
	if (s->moments->len == found) {
		unsigned int end = unix_ns < boundary_unix_ns(s->rec, 0) ? 0 : count;

		add(s, (struct moment){
			boundary_offset_ns(s->rec, end) + (unix_ns - boundary_unix_ns(s->rec, end)), unix_ns, day
		});
	}
}

/*
 * Around a change of the zone, a reading of the clock may hold under either offset, both, or none.
 * Returns whether it was skipped in that way during the recording.
 */
static bool add_day(const struct search *s, GTimeZone *zone, unsigned int day)
{
	int64_t local = ((int64_t)day - DAY_OF_1970) * 86400 + s->when->ns / SECOND_NS, last = INT64_MIN;
	const char *abbreviation = s->when->abbreviation;
	bool missed = false;

	for (int64_t probe = local - 86400; probe <= local + 86400; probe += 2 * 86400) {
		int near = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, probe);
		int64_t time = local - g_time_zone_get_offset(zone, near);
		int then = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, time);
		int64_t unix_ns = CLAMP(time, 0, 2 * STRETCH_MAX_NS / SECOND_NS) * SECOND_NS +
				  s->when->ns % SECOND_NS;

		if (time + g_time_zone_get_offset(zone, then) != local) {
			missed |= unix_ns >= s->first_ns && unix_ns <= s->last_ns;
		} else if (time != last && (!*abbreviation ||
			   !g_ascii_strcasecmp(abbreviation, g_time_zone_get_abbreviation(zone, then)))) {
			add_unix(s, unix_ns, day);
			last = time;
		}
	}
	return missed && last == INT64_MIN;
}

static bool fits(const struct when *when, unsigned int day)
{
	GDate date = {};

	g_date_set_julian(&date, day);
	if (when->day)
		return g_date_get_day(&date) == when->day && (int)g_date_get_month(&date) == when->month;
	return !when->weekday || (int)g_date_get_weekday(&date) == when->weekday;
}

static void add_clock(const struct search *s)
{
	g_autoptr(GTimeZone) zone = when_zone(s->when);
	/* This far to either side there is a day that fits, so that a miss can be explained. */
	unsigned int margin = s->when->day ? 366 : s->when->weekday ? 8 : 2;
	unsigned int last = DAY_OF_1970 + s->last_ns / DAY_NS + margin;
	unsigned int first = MAX(DAY_OF_1970 + s->first_ns / DAY_NS - margin, last - MAX_DAYS);
	bool skipped = false;
	GDate date = {};

	if (s->when->year) {
		g_date_set_dmy(&date, s->when->day, s->when->month, s->when->year);
		first = g_date_get_julian(&date);
		last = first;
	}
	for (unsigned int day = first; day <= last; day++) {
		if (fits(s->when, day))
			skipped |= add_day(s, zone, day);
	}
	/* The same time on another day must not stand in for it, unless the recording has that too. */
	if (skipped && s->last_ns - s->first_ns < DAY_NS)
		g_array_set_size(s->moments, 0);
}

static int by_offset(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;

	return (a->offset_ns > b->offset_ns) - (a->offset_ns < b->offset_ns);
}

GArray *when_find(struct rd_recording *rec, const struct when *when)
{
	struct search s = { rec, when, g_array_new(FALSE, FALSE, sizeof(struct moment)), INT64_MAX, 0 };
	unsigned int count = rd_intervals(rec)->len;

	for (unsigned int i = 0; i <= count; i++) {
		s.first_ns = MIN(s.first_ns, boundary_unix_ns(rec, i));
		s.last_ns = MAX(s.last_ns, boundary_unix_ns(rec, i));
	}
	if (when->kind == WHEN_CLOCK)
		add_clock(&s);
	else if (when->kind == WHEN_UNIX)
		add_unix(&s, when->ns, 0);
	else if (when->kind == WHEN_BACK)
		add(&s, (struct moment){ .offset_ns = boundary_offset_ns(rec, count) - when->ns });
	else
		add(&s, (struct moment){ .offset_ns = when->ns });
	g_array_sort(s.moments, by_offset);
	return s.moments;
}
