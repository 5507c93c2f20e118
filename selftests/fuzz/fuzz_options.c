// SPDX-License-Identifier: GPL-2.0
/*
 * The lines of the input are values of the tool's options: two times, a threshold, and a choice for
 * --by. The times are looked up in the recording that $FUZZ_HISTORY names. The words of the input are
 * also a command line of ktau run or ktau attach.
 */
#include <stdlib.h>
#include <string.h>

/* Its parsers of --sample are static. */
#include "run/measure.c"	/* NOLINT(bugprone-suspicious-include) */

#include "cmd/commands.h"
#include "cmd/when.h"
#include "fuzz.h"
#include "live/inspect.h"

enum { FIRST_TIME, SECOND_TIME, THRESHOLD, BY, VALUES };

static struct rd_recording *rec;

/* A value may be NULL. */
static int choose(void *context)
{
	char **values = context;
	struct stretch_fit fit;
	struct range range;

	return range_parse(&range, values[FIRST_TIME], values[SECOND_TIME], (char *[]){ NULL }) ?:
	       range_choose(rec, &range, &fit);
}

/* The times that a report prints for a stretch choose that stretch again. */
static void check_stretch(bool as_offsets)
{
	struct rd_stretch chosen = rd_chosen(rec);
	char *ends[2];

	g_assert(chosen.count && chosen.first + chosen.count <= rd_intervals(rec)->len);
	for (int i = 0; i < 2; i++) {
		unsigned int boundary = chosen.first + i * chosen.count;

		ends[i] = as_offsets ? boundary_offset_text(rec, boundary) :
				       boundary_time_text(rec, boundary, true);
	}
	/* A time of day may occur twice. */
	g_assert(!fuzz_call_tool(choose, ends) || !as_offsets);
	g_assert(rd_chosen(rec).first == chosen.first && rd_chosen(rec).count == chosen.count);
	g_free(ends[0]);
	g_free(ends[1]);
}

static int diff(void *context)
{
	char **values = context;
	g_autofree char *before = g_strconcat("--before=", values[FIRST_TIME], NULL);
	g_autofree char *after = g_strconcat("--after=", values[SECOND_TIME], NULL);
	g_autofree char *threshold = g_strconcat("--threshold=", values[THRESHOLD], NULL);
	g_autofree char *by = g_strconcat("--by=", values[BY] ?: "rate", NULL);

	return cmd_diff(6, (char *[]){ "diff", before, after, threshold, by, getenv("FUZZ_HISTORY"), NULL });
}

static int parse_lengths(void *text)
{
	g_assert(measure_parse_time("--duration", text) && inspect_parse_interval(text));
	return 0;
}

static int parse_pids(void *text)
{
	g_autoptr(GArray) pids = inspect_parse_pids(1, (char *[]){ "attach", text });

	g_assert(pids->len);
	return 0;
}

/* Only an option that may lack its value is found to lack it. */
static int find_missing_values(void *text)
{
	g_auto(GStrv) argv = g_strsplit(text, " ", 0);
	const struct tool_syntax syntax = { .runs_program = strlen(text) % 2 };
	int argc = g_strv_length(argv), trace = find_trace_without_value(argc, argv);
	int sample = find_sample_without_value(&syntax, argc, argv);

	g_assert(!trace || !strcmp(argv[trace], "--trace") || !strcmp(argv[trace], "-t"));
	g_assert(!sample || !strcmp(argv[sample], "--sample"));
	g_assert(parse_rate(text) <= KTAU_MAX_SAMPLE_HZ);
	return 0;
}

void fuzz_one(const char *data, size_t size)
{
	g_auto(GStrv) lines = g_strsplit(data, "\n", VALUES);
	char *values[VALUES] = {};

	if (!rec) {
		/* The recording spans a night on which this zone's clocks go back. */
		setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
		rec = rd_open((const char *[]){ getenv("FUZZ_HISTORY"), NULL }, NULL);
		g_assert(rec);
	}
	for (int i = 0; lines[i]; i++)
		values[i] = *lines[i] ? lines[i] : NULL;
	if (values[THRESHOLD]) {
		fuzz_call_tool(diff, values);
		return;
	}
	rd_choose(rec, (struct rd_stretch){ 0, rd_intervals(rec)->len });
	if (!fuzz_call_tool(choose, values))
		check_stretch(size % 2);
	fuzz_call_tool(parse_lengths, (void *)data);
	fuzz_call_tool(parse_pids, (void *)data);
	fuzz_call_tool(find_missing_values, (void *)data);
}
