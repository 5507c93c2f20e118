/* SPDX-License-Identifier: MIT */
/* Times as people type them, and the intervals that two of them choose. */
#ifndef KTAU_CMD_WHEN_H
#define KTAU_CMD_WHEN_H

#include "analysis/stretch.h"

enum when_kind {
	WHEN_NONE,
	WHEN_OFFSET,	/* @ns after the start of the recording */
	WHEN_BACK,	/* @ns before its end */
	WHEN_UNIX,	/* at @ns */
	WHEN_CLOCK,	/* on any day that fits, when a clock shows @ns after midnight */
};

/* It points to the strings that it was parsed from. */
struct when {
	const char *option;	/* for messages */
	const char *text;
	enum when_kind kind;
	int64_t ns;
	int64_t slack_ns;	/* by how much the last digit may have been rounded */
	bool ago;		/* it was counted back from now */

	/* Of WHEN_CLOCK. What was not given is 0 or empty. Monday is 1. */
	int year, month, day, weekday;
	char zone[64];		/* for g_time_zone_new() */
	char abbreviation[8];	/* of the local zone, such as CEST */
};

/* when.c */

/* Returns NULL, or what is wrong with @text as the rest of a sentence that starts with it. */
const char *when_parse(struct when *when, const char *option, const char *text);
/* Its own zone, or else the local one; for g_time_zone_unref(). */
GTimeZone *when_zone(const struct when *when);

/* when_find.c */

/* A moment that a time may mean. It need not lie within the recording. */
struct moment {
	int64_t offset_ns;
	int64_t unix_ns;
	unsigned int day;	/* a number that moments of one date share */
};

/* The struct moment that @when may mean, earliest first. A time that the clocks skipped has none. */
GArray *when_find(struct rd_recording *rec, const struct when *when);

/* range.c */

struct range {
	struct when since, until;
};

#define RANGE_OPTIONS(since, until) \
	{ "since", 0, 0, G_OPTION_ARG_FILENAME, since, \
	  "Only from then on: 90s, -10m, 03:12, 'yesterday 23:50'", "TIME" }, \
	{ "until", 0, 0, G_OPTION_ARG_FILENAME, until, "Only up to then", "TIME" }

/* These print what is wrong, and return an exit status. */

/* Either text may be NULL. @operands, up to a NULL, are checked for the rest of a time without quotes. */
int range_parse(struct range *range, const char *since, const char *until, char *const *operands);
int range_parse_one(struct when *when, const char *option, const char *text, char *const *operands);
/* Call rd_choose(), unless no time was given. */
int range_choose(struct rd_recording *rec, const struct range *range, struct stretch_fit *fit);

#endif /* KTAU_CMD_WHEN_H */
