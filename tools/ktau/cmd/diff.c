// SPDX-License-Identifier: MIT
/* ktau diff: the command line. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "commands.h"
#include "report/diff.h"
#include "util/util.h"
#include "when.h"

#define EXIT_THRESHOLD	3

struct choices {
	gboolean json, all;
	char *by, *threshold_text;
	char *since, *until;
	char *sides[2];			/* --before and --after */

	char **ends[2];			/* of those, which @ranges points to */
	struct range ranges[2];
	double threshold;
};

static bool is_word(const char *text, const char *word)
{
	return text && !g_ascii_strncasecmp(text, word, strlen(word)) &&
	       (!text[strlen(word)] || !g_ascii_strcasecmp(text + strlen(word), "s"));
}

static int parse_threshold(struct choices *c)
{
	char *end;

	c->threshold = NAN;
	if (!c->threshold_text)
		return 0;
	c->threshold = g_ascii_strtod(g_strstrip(c->threshold_text), &end);
	if (end == c->threshold_text || !isfinite(c->threshold) || c->threshold < 0 ||
	    (*end && strcmp(end + strspn(end, " "), "%")))
		return tool_usage("--threshold: '%s' is not a percentage, such as 10%%", c->threshold_text);
	if (!*end && c->threshold > 0 && c->threshold < 1)
		return tool_usage("--threshold: write %g%% or %g%%, whichever '%s' means", 100 * c->threshold,
				  c->threshold, c->threshold_text);
	return 0;
}

/* One time alone is where the stretch before ends, or where the one after starts. */
static int parse_side(struct choices *c, int side, char *const *operands)
{
	const char *option = side ? "--after" : "--before", *since, *until;
	struct range *range = &c->ranges[side];
	char **ends;

	if (!c->sides[side])
		return range_parse(range, c->since, c->until, operands);
	ends = g_regex_split_simple("\\.\\.+| +to +", c->sides[side], G_REGEX_CASELESS | G_REGEX_RAW, 0);
	c->ends[side] = ends;
	if (!ends[0] || g_strv_length(ends) > 2)
		return tool_usage("%s: '%s' is not a stretch, such as 03:00..04:00", option, c->sides[side]);
	if (!ends[1])
		return range_parse_one(side ? &range->since : &range->until, option, ends[0], operands);
	since = *g_strstrip(ends[0]) ? ends[0] : "start";
	until = *g_strstrip(ends[1]) ? ends[1] : "end";
	return range_parse_one(&range->since, option, since, (char *[]){ NULL }) ?:
	       range_parse_one(&range->until, option, until, (char *[]){ NULL });
}

static int check(struct choices *c, int nr_operands, char *const *operands)
{
	int nr_sides = !!c->sides[0] + !!c->sides[1];
	bool shared = c->since || c->until;
	int status = parse_threshold(c) ?: parse_side(c, 0, operands) ?: parse_side(c, 1, operands);

	if (status)
		return status;
	if (c->by && !is_word(g_strstrip(c->by), "rate") && !is_word(c->by, "total"))
		return tool_usage("--by: '%s' is neither rate nor total", c->by);
	if (nr_sides == 2 && shared)
		return tool_usage("--before and --after leave no run for --since and --until");
	if (nr_operands > 2 || (nr_operands < 2 && nr_sides + shared < 2))
		return tool_usage("give two runs to compare, or two stretches of one with --before and --after");
	return 0;
}

/* A directory of runs means its newest, so two different arguments may mean one run. */
static bool is_same_recording(struct rd_recording *const *recs)
{
	const struct rd_source *a = recs[0]->sources->pdata[0], *b = recs[1]->sources->pdata[0];
	struct stat x, y;

	return recs[0]->sources->len == recs[1]->sources->len && !stat(a->path, &x) &&
	       !stat(b->path, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static void note_overlap(const struct choices *c, struct rd_recording *const *recs)
{
	struct rd_stretch a = rd_chosen(recs[0]), b = rd_chosen(recs[1]);

	if (!is_same_recording(recs) || a.first >= b.first + b.count || b.first >= a.first + a.count)
		return;
	if (c->sides[0] || c->sides[1])
		tool_note("the two stretches overlap, which makes the change look smaller");
	else
		tool_note("both arguments mean %s; name each run's own directory",
			  ((const struct rd_run *)recs[0]->runs->pdata[0])->directory);
}

/* Why a threshold that holds would prove nothing; or NULL. A run that was killed has small totals. */
static const char *why_unjudged(const struct diff *d)
{
	if (!d->nr_threads[0] || !d->nr_threads[1])
		return "one side has no thread";
	if (d->by_rate)
		return d->by_event ? NULL : "rates need kernel time, which a run lacks; try --by total";
	return d->runs[0]->rec->complete && d->runs[1]->rec->complete ? NULL : "a run is incomplete";
}

static int compare(const struct choices *c, struct rd_recording *const *recs, struct diff_report *r)
{
	struct diff *d = diff_new(recs, c->by ? is_word(c->by, "rate") : diff_wants_rates(recs),
				  progress_profiles);
	bool exceeded = diff_judge(d, c->threshold) < DIFF_FIGURES;
	const char *unjudged = isnan(c->threshold) || exceeded ? NULL : why_unjudged(d);

	for (int side = 0; side < 2; side++) {
		if (d->own_functions[side])
			tool_note("only the run %s measured some functions; their time counts as their callers'",
				  side ? "after" : "before");
	}
	r->diff = d;
	r->threshold = unjudged ? NAN : c->threshold;
	(c->json ? report_diff_json : report_diff_text)(r);
	fflush(stdout);
	input_warn(recs[0]);
	if (!is_same_recording(recs))
		input_warn(recs[1]);
	if (exceeded && c->json) {
		g_autofree char *verdict = report_diff_verdict(r);

		tool_note("%s", verdict);
	}
	diff_free(d);
	if (unjudged)
		return tool_error("the threshold cannot be judged, as %s", unjudged);
	return exceeded ? EXIT_THRESHOLD : 0;
}

static int open_and_compare(const struct choices *c, char *const paths[2])
{
	struct diff_report r = { .out = stdout, .all = c->all };
	struct rd_recording *recs[2] = {};
	int status = 0;

	for (int side = 0; side < 2 && !status; side++) {
		recs[side] = input_open((char *[]){ paths[side], NULL });
		status = recs[side] ? range_choose(recs[side], &c->ranges[side], &r.fits[side]) : EXIT_FAILURE;
		if (status && recs[side] && paths[0] != paths[1])
			tool_note("that is the run %s, %s", side ? "after" : "before", paths[side]);
	}
	if (!status) {
		note_overlap(c, recs);
		status = compare(c, recs, &r);
	}
	rd_close(recs[0]);
	rd_close(recs[1]);
	return status;
}

int cmd_diff(int argc, char **argv)
{
	struct choices c = {};
	const GOptionEntry options[] = {
		{ "json", 'j', 0, G_OPTION_ARG_NONE, &c.json, "Print all changes as JSON", NULL },
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &c.all, "Leave no row out", NULL },
		{ "by", 0, 0, G_OPTION_ARG_FILENAME, &c.by,
		  "total, or rate as for attached runs and stretches", "WHAT" },
		{ "threshold", 0, 0, G_OPTION_ARG_FILENAME, &c.threshold_text,
		  "Exit with 3 if it got worse by more, beyond noise", "PERCENT" },
		RANGE_OPTIONS(&c.since, &c.until),
		{ "before", 0, 0, G_OPTION_ARG_FILENAME, &c.sides[0],
		  "Only this stretch of the first run", "TIME..TIME" },
		{ "after", 0, 0, G_OPTION_ARG_FILENAME, &c.sides[1],
		  "Only this stretch of the second run", "TIME..TIME" },
		{}
	};
	const struct tool_syntax syntax = {
		.operands = "BEFORE AFTER",
		.summary = "Rank what changed between two runs, by cause, region and event.\n"
			   "Each is a run's directory, or holds runs and means the newest.\n"
			   "With --before and --after, one run is enough.",
		.example = "  ktau diff --threshold 10% ktau.out/old ktau.out/new\n"
			   "  ktau diff --before 03:00..04:00 --after -1h ktau.out/service",
		.options = options,
	};
	int count = tool_parse(&syntax, argc, argv);
	int status = check(&c, count, argv + 1) ?:
		     open_and_compare(&c, (char *[]){ argv[1], argv[count == 2 ? 2 : 1] });

	for (int side = 0; side < 2; side++) {
		g_free(c.sides[side]);
		g_strfreev(c.ends[side]);
	}
	g_free(c.by);
	g_free(c.threshold_text);
	g_free(c.since);
	g_free(c.until);
	return status;
}
