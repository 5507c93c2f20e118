// SPDX-License-Identifier: MIT
/* The episodes, in the order of time. A page has room only for the costliest. */
#include <string.h>

#include "print.h"
#include "util/table.h"

/* A path can have thousands of bytes. The JSON has the whole text. */
#define EPISODE_COLUMNS	(6 * PAGE_COLUMNS)

static bool spans_days(struct rd_recording *rec)
{
	g_autofree char *first = stretch_clock_text(boundary_unix_ns(rec, 0), "%F");
	g_autofree char *last = stretch_clock_text(boundary_unix_ns(rec, rd_intervals(rec)->len), "%F");

	return strcmp(first, last);
}

static void print_episode(const struct report *r, const struct episode *episode, bool with_date)
{
	g_autofree char *time = boundary_time_text(r->rec, episode->stretch.first, with_date);
	g_autofree char *text = text_cut(episode->finding.text, EPISODE_COLUMNS);

	paragraph(r->out, 2, 4, "%s, for %s: %s", time,
		  text_duration(episode->end_ns - episode->start_ns).s, text);
}

/* An offset means the same in every time zone, and needs no quotes. */
static void print_hint(const struct report *r, const struct episode *episode)
{
	struct rd_stretch stretch = episode->stretch, chosen = rd_chosen(r->rec);
	g_autofree char *since = boundary_offset_text(r->rec, stretch.first);
	g_autofree char *until = boundary_offset_text(r->rec, stretch.first + stretch.count);

	if (stretch.first > chosen.first || stretch.first + stretch.count < chosen.first + chosen.count)
		paragraph(r->out, 2, 4, "For only %s: ktau report --since %s --until %s",
			  r->episodes->count > 1 ? "the costliest" : "that", since, until);
}

void report_episodes(const struct report *r)
{
	const struct episode *episode, *costliest = NULL;
	unsigned int count = r->episodes ? r->episodes->count : 0, shown;
	bool with_date;

	if (!count) {
		if (r->sections & REPORT_EPISODES)
			report_title(r, "No stretch stands out from the time around it.");
		return;
	}
	shown = MIN(r->rows ?: count, r->episodes->list->len);
	with_date = spans_days(r->rec);
	report_title(r, "%u episode%s out%s", count, count > 1 ? "s stand" : " stands",
		     shown == count ? "" : r->rows ? "; these cost most (--episodes)" :
						     "; these cost most (--since finds the others)");
	rd_for_each(episode, r->episodes->list) {
		if (episode->rank < shown)
			print_episode(r, episode, with_date);
		if (!episode->rank)
			costliest = episode;
	}
	if (costliest)
		print_hint(r, costliest);
}
