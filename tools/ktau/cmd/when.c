// SPDX-License-Identifier: MIT
/* The syntax of times. The parts of a date and a time of day may come in any order. */
#include <stdlib.h>
#include <string.h>

#include "settings/settings.h"
#include "when.h"

#define NUMBER		"(\\d+\\.?\\d*|\\.\\d+)"
#define HALF_DAY	" *([ap])\\.?m\\b\\.?"
/* From here on a bare number is a Unix time, and from a thousand times this it counts milliseconds. */
#define LEAST_UNIX	1e9

static const char not_a_time[] =
	"is not a time; give an offset (90s, 1h30m), one from the end (-10m), or a time of day (03:12, 'yesterday 23:50', '2026-01-05 03:12')";

static const char *const months[] = {
	"january", "february", "march", "april", "may", "june", "july", "august", "september",
	"october", "november", "december", NULL,
};

static const char *const weekdays[] = {
	"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", NULL,
};

/* The units that ktau_parse_duration() lacks. Each word may also end in "s". */
static const struct {
	const char *word, *unit;
	int times;
} units[] = {
	{ "msec", "ms", 1 }, { "millisecond", "ms", 1 }, { "sec", "s", 1 }, { "second", "s", 1 },
	{ "min", "m", 1 }, { "minute", "m", 1 }, { "hr", "h", 1 }, { "hour", "h", 1 },
	{ "d", "h", 24 }, { "day", "h", 24 }, { "w", "h", 168 }, { "week", "h", 168 },
};

struct parser {
	struct when *when;
	const char *at;
	char **groups;		/* of the last match */
	bool has_clock;
	bool has_zone;
	bool relative;		/* the date is @days from today */
	int days;
	const char *problem;
};

/* Take @pattern, and the blanks after it, if it comes next. */
static bool take(struct parser *p, const char *pattern)
{
	g_autofree char *whole = g_strconcat("(?:", pattern, ") *", NULL);
	g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_ANCHORED | G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(regex, p->at, 0, &match))
		return false;
	g_strfreev(p->groups);
	p->groups = g_match_info_fetch_all(match);
	p->at += strlen(p->groups[0]);
	return true;
}

static const char *group(const struct parser *p, unsigned int which)
{
	return which < g_strv_length(p->groups) ? p->groups[which] : "";
}

static int number(const struct parser *p, unsigned int which)
{
	return g_ascii_strtoll(group(p, which), NULL, 10);
}

/* Half of the last digit of @digits, which count @unit_ns; but at most half a second. */
static int64_t slack_of(const char *digits, int64_t unit_ns)
{
	for (const char *at = strchr(digits, '.'); at && *++at;)
		unit_ns /= 10;
	return MIN(unit_ns, SECOND_NS) / 2;
}

/* Add @digits times the unit @word to the time, which stops at twice STRETCH_MAX_NS. */
static bool add_quantity(struct when *when, const char *digits, const char *word)
{
	g_autofree char *lower = g_ascii_strdown(word, -1);
	g_autofree char *one = NULL;
	g_autofree char *all = NULL;
	uint64_t unit_ns, ns = 0;
	int times = 1;

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		const char *rest = g_str_has_prefix(lower, units[i].word) ? lower + strlen(units[i].word) : NULL;

		if (rest && (!*rest || !strcmp(rest, "s"))) {
			word = units[i].unit;
			times = units[i].times;
		}
	}
	one = g_strconcat("1", word, NULL);
	all = g_strconcat(digits, word, NULL);
	if (ktau_parse_duration("", one, &unit_ns) ||
	    (g_ascii_strtod(digits, NULL) && ktau_parse_duration("", all, &ns)))
		return false;
	when->ns = MIN(when->ns + (__int128)ns * times, 2 * STRETCH_MAX_NS);
	when->slack_ns = slack_of(digits, unit_ns * times);
	return true;
}

static bool take_length(struct parser *p)
{
	bool any = false;

	while (take(p, "(?:" NUMBER " *|an? +)(?!ago)(\\p{L}+)(?:,| +and\\b)?")) {
		if (!add_quantity(p->when, *group(p, 1) ? group(p, 1) : "1", group(p, 2)))
			return false;
		any = true;
	}
	return any || (take(p, NUMBER "$") && add_quantity(p->when, group(p, 1), "s"));
}

static bool take_unix(struct parser *p)
{
	double value;

	if (!take(p, "(@?) *" NUMBER "$"))
		return false;
	value = g_ascii_strtod(group(p, 2), NULL);
	p->when->kind = WHEN_UNIX;
	return (*group(p, 1) || value >= LEAST_UNIX) &&
	       add_quantity(p->when, group(p, 2), value >= 1000 * LEAST_UNIX ? "ms" : "s");
}

static bool take_offset(struct parser *p)
{
	struct when *when = p->when;

	if (take(p, "(start|beginning)$|end$")) {
		when->kind = *group(p, 1) ? WHEN_OFFSET : WHEN_BACK;
		return true;
	}
	when->kind = take(p, "-|\\x{2212}|last\\b") ? WHEN_BACK : WHEN_OFFSET;
	if (when->kind == WHEN_OFFSET && take(p, "now$")) {
		when->ago = true;
	} else {
		take(p, when->kind == WHEN_OFFSET ? "\\+" : "");
		if (!take_length(p))
			return false;
		when->ago = take(p, "ago");
	}
	when->ns = MIN(when->ns, STRETCH_MAX_NS);
	if (when->ago) {
		when->kind = WHEN_UNIX;
		when->ns = MAX(g_get_real_time() * 1000 - when->ns, 0);
	}
	return !*p->at;
}

/* Set a part that may be given only once. */
static bool set(int *part, int value)
{
	bool first = !*part;

	*part = value ?: -1;
	return first;
}

static bool set_date(struct when *when, int year, int month, int day)
{
	return set(&when->year, year) && set(&when->month, month) && set(&when->day, day);
}

/* The groups are the hour, the minute, the second, its fraction, and "a" or "p". */
static bool set_clock(struct parser *p)
{
	g_autofree char *fraction = g_strconcat(*group(p, 4) ? "0." : "0", group(p, 4), NULL);
	int hour = number(p, 1), minute = number(p, 2), second = number(p, 3);
	char half = g_ascii_tolower(*group(p, 5));

	if (half && (hour > 12 || (!hour && half == 'p')))
		p->problem = "is no time of day: with am or pm, the hour is from 1 to 12";
	else if (hour > 24 || minute > 59 || second > 59 || (hour == 24 && (minute || second)))
		p->problem = "is no time of day; write an offset with units, as in 45m30s";
	hour = half ? hour % 12 + 12 * (half == 'p') : hour;
	p->when->ns = ((hour * 60 + minute) * 60 + second) * SECOND_NS;
	if (p->has_clock)
		return false;
	p->has_clock = true;
	return add_quantity(p->when, fraction, "s");
}

static bool set_zone(struct parser *p, const char *name)
{
	bool first = !p->has_zone;

	p->has_zone = true;
	return g_strlcpy(p->when->zone, name, sizeof(p->when->zone)) < sizeof(p->when->zone) && first;
}

static bool set_zone_offset(struct parser *p)
{
	g_autofree char *name = g_strdup_printf("%s%02d:%02d", group(p, 1), number(p, 2), number(p, 3));

	return number(p, 2) < 24 && number(p, 3) < 60 && set_zone(p, name);
}

static bool set_named_zone(struct parser *p)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new(group(p, 1));

	if (strcmp(g_time_zone_get_identifier(zone), group(p, 1)))
		p->problem = "names a time zone that this machine does not know; give an offset such as +01:00";
	return set_zone(p, group(p, 1));
}

/* The place, from 1, of the name that starts with @word; or 0. */
static int find_name(const char *const *names, const char *word)
{
	for (int i = 0; strlen(word) >= 3 && names[i]; i++) {
		if (g_str_has_prefix(names[i], word))
			return i + 1;
	}
	return 0;
}

static bool set_word(struct parser *p)
{
	static const char *const days[] = { "yesterday", "today", "tomorrow" };
	g_autofree char *word = g_ascii_strdown(group(p, 1), -1);
	struct when *when = p->when;

	for (int i = 0; i < 3; i++) {
		if (!strcmp(word, days[i]) && !p->relative) {
			p->days = i - 1;
			p->relative = true;
			return true;
		}
	}
	if (!strcmp(word, "noon") || !strcmp(word, "midnight")) {
		bool first = !p->has_clock;

		when->ns = *word == 'n' ? SECOND_NS * 12 * 3600 : 0;
		p->has_clock = true;
		return first;
	}
	if (find_name(months, word))
		return set(&when->month, find_name(months, word));
	if (find_name(weekdays, word))
		return set(&when->weekday, find_name(weekdays, word));
	return p->has_clock && strlen(word) >= 3 && strlen(word) <= 5 && set_zone(p, "") &&
	       g_strlcpy(when->abbreviation, word, sizeof(when->abbreviation));
}

static bool take_part(struct parser *p)
{
	if (take(p, "(\\d{4})[-/.](\\d\\d?)[-/.](\\d\\d?)(?:[t_](?=\\d))?"))
		return set_date(p->when, number(p, 1), number(p, 2), number(p, 3));
	if (take(p, "(\\d{4})(\\d\\d)(\\d\\d)[-t]"))
		return set_date(p->when, number(p, 1), number(p, 2), number(p, 3)) &&
		       take(p, "(\\d\\d)(\\d\\d)(\\d\\d)?") && set_clock(p);
	if (take(p, "(\\d\\d?):(\\d\\d)(?::(\\d\\d)(?:[.,](\\d{1,9}))?)?(?!\\d)(?:" HALF_DAY ")?") ||
	    take(p, "(\\d\\d?)()()()" HALF_DAY))
		return set_clock(p);
	if (take(p, "\\d\\d?[-/.]\\d\\d?[-/.]\\d+|\\d\\d?/\\d\\d?")) {
		p->problem = "has a date whose day and month could be either way round; write it as 2026-01-05";
		return false;
	}
	if (p->has_clock && take(p, "(?:utc|gmt)?([-+])(\\d\\d?):?(\\d\\d)?(?!\\d)"))
		return set_zone_offset(p);
	if (take(p, "(?:utc|gmt|z)\\b"))
		return p->has_zone || set_zone(p, "UTC");
	if (take(p, "([a-z]+(?:/[a-z][-a-z_]*)+)"))
		return set_named_zone(p);
	if (take(p, "(\\d{4})(?!\\d)"))
		return set(&p->when->year, number(p, 1));
	if (take(p, "(\\d\\d?)(?:st|nd|rd|th)?(?!\\d)"))
		return set(&p->when->day, number(p, 1));
	return take(p, "[,/:]|(?:at|on)\\b") || (take(p, "([a-z]+)\\.?") && set_word(p));
}

GTimeZone *when_zone(const struct when *when)
{
	return *when->zone ? g_time_zone_new(when->zone) : g_time_zone_new_local();
}

static bool set_relative_date(const struct parser *p)
{
	g_autoptr(GTimeZone) zone = when_zone(p->when);
	g_autoptr(GDateTime) now = g_date_time_new_now(zone);
	GDate date = {};

	g_date_set_dmy(&date, g_date_time_get_day_of_month(now), g_date_time_get_month(now),
		       g_date_time_get_year(now));
	g_date_set_julian(&date, g_date_get_julian(&date) + p->days);
	return set_date(p->when, g_date_get_year(&date), g_date_get_month(&date), g_date_get_day(&date));
}

static bool take_clock(struct parser *p)
{
	struct when *when = p->when;

	when->kind = WHEN_CLOCK;
	when->slack_ns = SECOND_NS / 2;
	while (*p->at) {
		if (!take_part(p) || p->problem)
			return false;
	}
	if ((p->relative && !set_relative_date(p)) || !when->day != !when->month || (when->year && !when->day))
		return false;
	/* Without a year, the 29th of February may be meant. */
	if (when->day && (when->day < 0 || when->month < 0 || when->year < 0 ||
			  !g_date_valid_dmy(when->day, when->month, when->year ?: 2000)))
		p->problem = "has a date that no calendar has; write it as 2026-01-05, with the month before the day";
	return !p->problem && (p->has_clock || when->day || when->weekday);
}

const char *when_parse(struct when *when, const char *option, const char *text)
{
	static bool (*const forms[])(struct parser *p) = { take_unix, take_offset, take_clock };
	/* This turns the no-break spaces of copied text into plain ones. */
	g_autofree char *plain = g_utf8_validate(text, -1, NULL) ?
				 g_utf8_normalize(text, -1, G_NORMALIZE_NFKC) : g_strdup("");
	const char *problem = NULL;

	g_strstrip(g_strdelimit(plain, "\t\r\n", ' '));
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		struct parser p = { .when = when, .at = plain };
		bool taken;

		*when = (struct when){ .option = option, .text = text };
		taken = forms[i](&p);
		g_strfreev(p.groups);
		if (taken)
			return NULL;
		problem = p.problem;
	}
	return problem ?: not_a_time;
}
