// SPDX-License-Identifier: MIT
/* The text report's regions: an overview, and for each a budget, top events and slowest calls. */
#include <inttypes.h>

#include "analysis/cause.h"
#include "print.h"
#include "util/table.h"
#include "util/text.h"

#define OVERVIEW_SHOWN	30
#define PROGRAMS_SHOWN	4
#define DETAILS_SHOWN	12
#define EVENTS_SHOWN	8
#define SLOWEST_SHOWN	3	/* and those that took twice the median */

static void print_slowest(const struct report *r, const struct summary_region *region)
{
	struct table *table = table_new("<thread|>call|>time|~mostly");
	const struct rd_region *sum = &region->sum;
	uint64_t median = rd_region_percentile(sum, 50);

	for (uint32_t i = 0; i < sum->nr_slowest && sum->calls > 1; i++) {
		const struct rd_call *call = &sum->slowest[i];
		g_autofree char *thread = NULL;
		g_autofree char *why = NULL;

		if ((i >= SLOWEST_SHOWN && call->incl_ns / 2 < median && !r->all) ||
		    (r->rows && i >= r->rows))
			break;
		thread = region->nr_threads > 1 ? thread_text(r->rec, call->thread) : NULL;
		why = cause_text(call);
		table_row(table, thread, text_index(call->index).s, text_duration(call->incl_ns).s,
			  why);
	}
	table_print(table, r->out);
}

static void print_heading(const struct report *r, const struct summary_region *region)
{
	const struct rd_region *sum = &region->sum;
	g_autoptr(GString) text = g_string_new(text_duration(sum->incl_ns).s);

	if (sum->root)
		report_title(r, "%s: the whole program", sum->name);
	else if (sum->latency.count > 1)
		report_title(r, "%s: %" PRIu64 " calls, median %s, p99 %s, maximum %s", sum->name,
			     sum->calls, text_duration(rd_region_percentile(sum, 50)).s,
			     text_duration(rd_region_percentile(sum, 99)).s,
			     text_duration(sum->latency.max_ns).s);
	else
		report_title(r, "%s: %" PRIu64 " call%s%s", sum->name, sum->calls,
			     PLURAL(sum->calls), sum->calls ? "" : " completed");

	if (r->rows)
		return;
	if (region->nr_threads > 1)
		g_string_append_printf(text, " in %u threads", region->nr_threads);
	if (sum->excl_ns != sum->incl_ns)
		g_string_append_printf(text, ", of which %s in regions within it",
				       text_duration(sum->incl_ns - sum->excl_ns).s);
	if (sum->detail.group)
		g_string_append_printf(text, "; group %s", sum->detail.group);
	if (sum->detail.file)
		g_string_append_printf(text, "; at %s:%u", sum->detail.file, sum->detail.line);
	paragraph(r->out, 2, 4, "%s", text->str);
}

static void print_region(const struct report *r, const struct summary_region *region)
{
	const struct rd_region *sum = &region->sum;

	print_heading(r, region);
	if (sum->usage.count && (!r->rows || r->rows >= MANY_ROWS))
		report_region_budget(r, region);
	if (sum->usage.count && !r->rows) {
		report_events(r, &sum->usage, sum->incl_ns, RD_SYSCALL, EVENTS_SHOWN);
		report_events(r, &sum->usage, sum->incl_ns, RD_FUNCTION, EVENTS_SHOWN);
	}
	print_slowest(r, region);
}

/*
 * The names of OpenMP's constructs are long and alike, so they come last and are never shortened.
 * Its threads wait both asleep and awake.
 */
static void print_overview(const struct report *r, const GPtrArray *regions, const char *what)
{
	unsigned int shown = report_limit(r, regions->len, OVERVIEW_SHOWN);
	bool name_last = r->openmp && r->summary->usage.count;
	g_autofree char *headings =
		g_strdup_printf("<%s|>%s|>time|>self|>user|>kernel|>%s|>no CPU|~%s", what,
				*what == 'r' ? "calls" : "threads", r->openmp ? "waits" : "blocked", what);
	struct table *table = table_new(headings);

	for (unsigned int i = 0; i < shown; i++) {
		const struct summary_region *region = regions->pdata[i];
		const struct rd_region *sum = &region->sum;
		uint64_t known_ns = sum->incl_ns - region->absent_ns;
		uint64_t whole = report_whole_ns(r, known_ns, rd_usage_idle_ns(&sum->usage));
		struct summary_shares shares = summary_less_idle(summary_shares(&sum->usage),
								 known_ns - whole);
		struct text parts[] = {
			text_percent(shares.user_ns, whole),
			text_percent(shares.kernel_ns, whole),
			text_percent(shares.blocked_ns + shares.spinning_ns, whole),
			text_percent(shares.queued_ns, whole),
		};

		for (size_t p = 0; p < G_N_ELEMENTS(parts) && !r->summary->usage.count; p++)
			parts[p].s[0] = 0;
		table_row(table, name_last ? NULL : sum->name, text_count(sum->calls).s,
			  text_duration(sum->incl_ns).s, text_duration(sum->excl_ns).s, parts[0].s,
			  parts[1].s, parts[2].s, parts[3].s, name_last ? sum->name : NULL);
	}
	table_print(table, r->out);
	report_more(r, regions->len, shown, *what == 'r' ? "regions" : "programs");
}

static void print_throttled(const struct report *r, const GPtrArray *regions)
{
	struct table *table = table_new("<throttled region|>calls measured|>calls only counted");
	const struct summary_region *region;
	unsigned int count = 0;

	rd_for_each(region, regions) {
		if (region->sum.throttled && (count++ < r->rows || !r->rows))
			table_row(table, region->sum.name, text_count(region->sum.calls).s,
				  text_count(region->sum.skipped).s);
	}
	table_print(table, r->out);
	report_more(r, count, r->rows ?: count, "throttled regions");
}

static unsigned int print_details(const struct report *r, const GPtrArray *regions,
				  unsigned int usual)
{
	unsigned int shown = r->region_glob ? regions->len : report_limit(r, regions->len, usual);

	for (unsigned int i = 0; i < shown; i++)
		print_region(r, regions->pdata[i]);
	return regions->len - shown;
}

/* The programs, or the other regions, that --region selects. */
static GPtrArray *choose_regions(const struct report *r, bool root)
{
	GPtrArray *regions = g_ptr_array_new();
	struct summary_region *region;

	rd_for_each(region, r->summary->regions) {
		if (region->sum.root == root && report_wants(r, region->sum.name))
			g_ptr_array_add(regions, region);
	}
	return regions;
}

void report_region_table(const struct report *r)
{
	g_autoptr(GPtrArray) regions = choose_regions(r, false);

	print_overview(r, regions, "region");
	print_throttled(r, regions);
}

/* A region that was entered once has no more to tell than its row, unless there is much room. */
void report_main_regions(const struct report *r)
{
	g_autoptr(GPtrArray) regions = choose_regions(r, false);
	unsigned int left = r->rows > FEW_ROWS ? 3 : 1;
	const struct summary_region *region;

	rd_for_each(region, regions) {
		if (left && (region->sum.calls > region->nr_threads || regions->len == 1)) {
			print_region(r, region);
			left--;
		}
	}
}

void report_regions(const struct report *r)
{
	g_autoptr(GPtrArray) programs = choose_regions(r, true);
	g_autoptr(GPtrArray) regions = choose_regions(r, false);
	unsigned int left_out;

	if (programs->len > 1)
		print_overview(r, programs, "program");
	if (regions->len > 1)
		print_overview(r, regions, "region");
	print_throttled(r, regions);

	left_out = print_details(r, programs, PROGRAMS_SHOWN);
	left_out += print_details(r, regions, DETAILS_SHOWN);
	if (left_out)
		report_title(r,
			     "%u smaller ones are not shown in full: see --region NAME, or --all",
			     left_out);
}
