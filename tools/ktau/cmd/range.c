// SPDX-License-Identifier: MIT
/* From --since and --until to whole intervals, or to a message that says why there are none. */
#include <stdlib.h>
#include <string.h>

#include "util/util.h"
#include "when.h"

#define HOUR_NS		(3600 * SECOND_NS)
/* The collector's ticks are late by less than this, and by less than a tenth of an interval. */
#define JITTER_NS	50000000

#define moment_at(moments, i)	(&g_array_index(moments, struct moment, i))

struct choice {
	struct rd_recording *rec;
	const struct range *range;
	int64_t length_ns;		/* of the recording */
	GArray *since, *until;		/* the moments that each may mean */
	unsigned int nr_pairs;		/* of those, that have some of the recording between them */
	struct moment from, to;		/* the first such pair */
	struct moment last_from, last_to;
};

static char *join_operands(const char *text, char *const *operands)
{
	GString *whole = g_string_new(text);

	for (; *operands && !g_file_test(*operands, G_FILE_TEST_EXISTS); operands++)
		g_string_append_printf(whole, " %s", *operands);
	return g_string_free(whole, FALSE);
}

int range_parse_one(struct when *when, const char *option, const char *text, char *const *operands)
{
	g_autofree char *longer = text ? join_operands(text, operands) : NULL;
	const char *problem;

	*when = (struct when){};
	if (!text)
		return 0;
	if (strcmp(longer, text) && !when_parse(when, option, longer))
		return tool_usage("put a time that has blanks in quotes: %s '%s'", option, longer);
	problem = when_parse(when, option, text);
	return problem ? tool_usage("%s: '%s' %s", option, text, problem) : 0;
}

int range_parse(struct range *range, const char *since, const char *until, char *const *operands)
{
	return range_parse_one(&range->since, "--since", since, operands) ?:
	       range_parse_one(&range->until, "--until", until, operands);
}

/* The second line of every error. */
static int tell_span(const struct choice *c)
{
	unsigned int count = rd_intervals(c->rec)->len;
	g_autofree char *times = stretch_times_text(c->rec, (struct rd_stretch){ 0, count });
	g_autofree char *length = boundary_offset_text(c->rec, count);

	return tool_error("the recording runs from %s, or from 0s to %s", times, length);
}

static int64_t distance_ns(const struct choice *c, const struct moment *moment)
{
	return MAX(MAX(-moment->offset_ns, moment->offset_ns - c->length_ns), 0);
}

/* The ends of a recording are printed to the nearest second. */
static bool is_inside(const struct choice *c, const struct moment *moment)
{
	return distance_ns(c, moment) <= SECOND_NS / 2;
}

static bool has_inside(const struct choice *c, const GArray *moments)
{
	for (unsigned int i = 0; i < moments->len; i++) {
		if (is_inside(c, moment_at(moments, i)))
			return true;
	}
	return false;
}

static bool is_on_date_of(const struct choice *c, const struct moment *moment, unsigned int boundary)
{
	g_autofree char *date = stretch_clock_text(moment->unix_ns, "%F");
	g_autofree char *other = stretch_clock_text(boundary_unix_ns(c->rec, boundary), "%F");

	return !strcmp(date, other);
}

/* Of moments outside the recording: one that is close, else one on its dates, else the nearest. */
static const struct moment *likeliest(const struct choice *c, const GArray *moments)
{
	const struct moment *best = NULL;
	bool best_is_near = false;

	for (unsigned int i = 0; i < moments->len; i++) {
		const struct moment *moment = moment_at(moments, i);
		bool is_near = distance_ns(c, moment) <= HOUR_NS || is_on_date_of(c, moment, 0) ||
			       is_on_date_of(c, moment, rd_intervals(c->rec)->len);

		if (!best || is_near > best_is_near ||
		    (is_near == best_is_near && distance_ns(c, moment) < distance_ns(c, best))) {
			best = moment;
			best_is_near = is_near;
		}
	}
	return best;
}

/* Keep the moments within the recording, or else the likeliest. */
static void narrow(const struct choice *c, GArray *moments)
{
	struct moment best = *likeliest(c, moments);
	unsigned int kept = 0;

	for (unsigned int i = 0; i < moments->len; i++) {
		if (is_inside(c, moment_at(moments, i)))
			*moment_at(moments, kept++) = *moment_at(moments, i);
	}
	if (!kept)
		*moment_at(moments, kept++) = best;
	g_array_set_size(moments, kept);
}

static int tell_no_moment(const struct choice *c, const struct when *when)
{
	g_autofree char *zone = stretch_clock_text(boundary_unix_ns(c->rec, 0), "%Z");

	if (*when->abbreviation)
		tool_error("%s: '%s' is not in the local time zone, %s; give its offset, such as -08:00, or set TZ",
			   when->option, when->text, zone);
	else
		tool_error("%s: no clock showed '%s', as on a night when they go forward; give the time after it",
			   when->option, when->text);
	return tell_span(c);
}

static int tell_outside(const struct choice *c, const struct when *when, const struct moment *moment)
{
	bool dated = when->kind == WHEN_CLOCK || when->kind == WHEN_UNIX;
	g_autofree char *meaning = dated ? stretch_clock_text(moment->unix_ns, " (%F %T %Z)") : g_strdup("");
	const char *fix = "give a time within it";

	if (when->ago)
		fix = "to count back from its end and not from now, write it as -10m";
	else if (when->kind == WHEN_CLOCK && !when->day && !when->weekday)
		fix = "give a time of day within it, or an offset with units, such as 1m30s";
	tool_error("%s '%s'%s leaves nothing, as the recording %s; %s", when->option, when->text, meaning,
		   when == &c->range->since ? "had ended by then" : "had not begun by then", fix);
	return tell_span(c);
}

static int tell_reversed(const struct choice *c)
{
	const struct when *since = &c->range->since, *until = &c->range->until;
	const char *fix = "swap them";

	if (until->kind == WHEN_OFFSET)
		fix = "an offset counts from the start of the recording";
	else if (until->kind == WHEN_CLOCK && !until->ns && until->day)
		fix = "a date alone means the start of that day";
	else if (until->kind == WHEN_CLOCK && !until->day)
		fix = "swap them, or add their dates";
	tool_error("%s '%s' is not after %s '%s'; %s", until->option, until->text, since->option,
		   since->text, fix);
	return tell_span(c);
}

/* @a and @b are two of the moments that @when may mean. */
static int tell_ambiguous(const struct choice *c, const struct when *when, const struct moment *a,
			  const struct moment *b)
{
	const char *format = a->day == b->day ? "%F %T %:z" : "%F %T";
	g_autofree char *first = NULL;
	g_autofree char *last = NULL;

	if (a->unix_ns == b->unix_ns) {
		first = stretch_length_text(MAX(a->offset_ns, 0));
		last = stretch_length_text(MAX(b->offset_ns, 0));
	} else {
		first = stretch_clock_text(a->unix_ns, format);
		last = stretch_clock_text(b->unix_ns, format);
	}
	tool_error("%s '%s' %s; say which, as in '%s' or '%s'", when->option, when->text,
		   a->unix_ns == b->unix_ns ? "occurs more than once, as the machine's clock was set back" :
		   a->day == b->day ? "occurs twice, as the clocks went back that night" :
				      "occurs on several days of the recording", first, last);
	return tell_span(c);
}

/* Whether a moment of another day lies between @moments' number @i and @other. */
static bool skips_day(const GArray *moments, unsigned int i, const struct moment *other)
{
	const struct moment *own = moment_at(moments, i);
	int step = other->offset_ns > own->offset_ns ? 1 : -1;

	for (i += step; i < moments->len; i += step) {
		const struct moment *next = moment_at(moments, i);

		if (step > 0 ? next->offset_ns >= other->offset_ns : next->offset_ns <= other->offset_ns)
			break;
		if (next->day != own->day)
			return true;
	}
	return false;
}

/* Each --since goes with the next --until. Returns whether both of any pair lie within the recording. */
static bool pair_up(struct choice *c)
{
	bool inside = false;

	for (unsigned int i = 0; i < c->since->len; i++) {
		for (unsigned int j = 0; j < c->until->len; j++) {
			const struct moment *from = moment_at(c->since, i), *to = moment_at(c->until, j);

			if (to->offset_ns <= MAX(from->offset_ns, 0) || from->offset_ns >= c->length_ns ||
			    skips_day(c->since, i, to) || skips_day(c->until, j, from))
				continue;
			inside |= is_inside(c, from) && is_inside(c, to);
			if (!c->nr_pairs++) {
				c->from = *from;
				c->to = *to;
			}
			c->last_from = *from;
			c->last_to = *to;
		}
	}
	return inside;
}

static int find_moments(struct choice *c)
{
	const struct range *range = c->range;
	bool both = range->since.kind && range->until.kind;

	if (!c->since->len || !c->until->len)
		return tell_no_moment(c, c->since->len ? &range->until : &range->since);
	/* Only a time of day or a date tells which day another one means. */
	for (int side = 0; side < 2; side++) {
		const struct when *other = side ? &range->since : &range->until;
		GArray *moments = side ? c->until : c->since;

		if (other->kind == WHEN_CLOCK || other->kind == WHEN_UNIX)
			continue;
		narrow(c, moments);
		if (moments->len > 1)
			return tell_ambiguous(c, side ? &range->until : &range->since, moment_at(moments, 0),
					      moment_at(moments, moments->len - 1));
	}
	/* Two times that the recording holds only the wrong way round do not mean the next day. */
	if (!pair_up(c) && both && c->nr_pairs && has_inside(c, c->since) && has_inside(c, c->until))
		return tell_reversed(c);
	if (c->nr_pairs > 1 && c->from.offset_ns != c->last_from.offset_ns)
		return tell_ambiguous(c, &range->since, &c->from, &c->last_from);
	if (c->nr_pairs > 1)
		return tell_ambiguous(c, &range->until, &c->to, &c->last_to);
	if (c->nr_pairs)
		return 0;
	if (range->since.kind && likeliest(c, c->since)->offset_ns >= c->length_ns)
		return tell_outside(c, &range->since, likeliest(c, c->since));
	if (range->until.kind && likeliest(c, c->until)->offset_ns <= 0)
		return tell_outside(c, &range->until, likeliest(c, c->until));
	return tell_reversed(c);
}

static int64_t length_of(struct rd_recording *rec, unsigned int interval)
{
	return boundary_offset_ns(rec, interval + 1) - boundary_offset_ns(rec, interval);
}

/* The boundary that @when stands for, or -1 if it lies within an interval. @end is its side's last. */
static int snap(const struct choice *c, const struct when *when, int64_t offset_ns, unsigned int end)
{
	int64_t jitter_ns = MIN(length_of(c->rec, boundary_before(c->rec, offset_ns)) / 10, JITTER_NS);
	int64_t within_ns = end ? c->length_ns - offset_ns : offset_ns;

	if (within_ns <= (when->kind == WHEN_CLOCK ? when->slack_ns : 0))
		return end;
	return boundary_near(c->rec, offset_ns, MAX(when->slack_ns, jitter_ns));
}

/* The newest intervals are never merged, but the very last may be cut short. */
static void note_cut(const struct choice *c, struct stretch_fit *fit, unsigned int interval)
{
	unsigned int count = rd_intervals(c->rec)->len;

	fit->wider = true;
	fit->cut_ns = MAX((int64_t)fit->cut_ns, length_of(c->rec, interval));
	fit->merged |= count > 2 && length_of(c->rec, interval) / 3 * 2 > length_of(c->rec, count - 2);
}

static struct rd_stretch find_intervals(const struct choice *c, struct stretch_fit *fit)
{
	int first = snap(c, &c->range->since, c->from.offset_ns, 0);
	int end = snap(c, &c->range->until, c->to.offset_ns, rd_intervals(c->rec)->len);
	int outer_first = boundary_before(c->rec, c->from.offset_ns);
	int outer_end = boundary_before(c->rec, c->to.offset_ns - 1) + 1;

	if ((first < 0 ? outer_first : first) >= (end < 0 ? outer_end : end)) {
		first = c->from.offset_ns > 0 ? -1 : 0;
		end = c->to.offset_ns < c->length_ns ? -1 : outer_end;
	}
	if (first < 0) {
		first = outer_first;
		note_cut(c, fit, first);
	}
	if (end < 0) {
		end = outer_end;
		note_cut(c, fit, end - 1);
	}
	return (struct rd_stretch){ first, end - first };
}

int range_choose(struct rd_recording *rec, const struct range *range, struct stretch_fit *fit)
{
	struct choice c = { .rec = rec, .range = range };
	int status;

	*fit = (struct stretch_fit){ .asked = range->since.kind || range->until.kind };
	if (!fit->asked)
		return 0;
	c.length_ns = MAX(boundary_offset_ns(rec, rd_intervals(rec)->len), 1);
	c.since = when_find(rec, &range->since);
	c.until = when_find(rec, &range->until);
	if (!range->until.kind)
		moment_at(c.until, 0)->offset_ns = c.length_ns;
	status = find_moments(&c);
	if (!status)
		rd_choose(rec, find_intervals(&c, fit));
	g_array_unref(c.since);
	g_array_unref(c.until);
	return status;
}
