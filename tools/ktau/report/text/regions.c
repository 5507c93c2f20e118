// SPDX-License-Identifier: MIT
/* The text report's regions: an overview, and for each a budget, top events and slowest calls. */
#include <inttypes.h>
#include <math.h>

#include "analysis/cause.h"
#include "print.h"
#include "util/table.h"
#include "util/text.h"

#define OVERVIEW_SHOWN	30
#define PROGRAMS_SHOWN	4
#define DETAILS_SHOWN	12
#define EVENTS_SHOWN	5
#define SLOWEST_SHOWN	3	/* and those that took twice the median */
#define BAR_COLUMNS	10
#define MIN_CULPRIT_SHARE	0.005	/* the share from which a line names its culprit */

/* The lines of a budget: the built-in events by id, and then these. */
enum {
	LINE_SYSCALLS = RD_NR_BUILTINS,
	LINE_FUNCTIONS,
	LINE_ABSENT,
	NR_LINES,
};

static const struct {
	int line;
	const char *name;
} budget_lines[] = {
	{ KTAU_EV_USER, "user" },
	{ LINE_SYSCALLS, "system calls" },
	{ LINE_FUNCTIONS, "functions" },
	{ KTAU_EV_FAULT, "fault" },
	{ RD_EXTRA(RECLAIM), "reclaim" },
	{ RD_EXTRA(TASK_WORK), "task_work" },
	{ RD_EXTRA(SIGNAL), "signal" },
	{ RD_EXTRA(WORKER), "worker" },
	{ RD_ENTRY, "entry" },
	{ KTAU_EV_IRQ, "irq" },
	{ KTAU_EV_SOFTIRQ, "softirq" },
	{ KTAU_EV_BLOCKED, "blocked" },
	{ KTAU_EV_RUNNABLE, "runnable" },
	{ KTAU_EV_PREEMPTED, "preempted" },
	{ RD_EXTRA(THROTTLED), "throttled" },
	{ LINE_ABSENT, "no kernel data" },
};

static void sum_lines(const struct summary_region *region, struct rd_row *lines)
{
	const struct rd_row *row;

	rd_usage_for_each(row, &region->sum.usage) {
		enum rd_cell_kind kind = row->cell->kind;
		struct rd_row *line = &lines[kind == RD_BUILTIN ? row->cell->id :
					     kind == RD_SYSCALL ? LINE_SYSCALLS : LINE_FUNCTIONS];

		if (RD_KIND(kind) & RD_EVENTS) {
			line->cell = row->cell;
			line->calls += row->calls;
			line->excl_ns += row->excl_ns;
		}
	}
	lines[LINE_ABSENT].excl_ns = region->absent_ns;
}

static char *main_culprit(const struct rd_usage *usage, const struct rd_row *line)
{
	const struct rd_row *row = line->cell ? rd_usage_culprit(usage, line->cell) : NULL;
	g_autofree char *phrase = row ? culprit_phrase(row->cell) : NULL;

	if (!row || !line->excl_ns || row->cell->culprit == KTAU_CULPRIT_UNKNOWN)
		return NULL;
	return g_strdup_printf("%3.0f%% %s",
			       100.0 * MIN(row->excl_ns, line->excl_ns) / line->excl_ns, phrase);
}

static void print_budget(const struct report *r, const struct summary_region *region)
{
	struct table *table = table_new("=time spent in|>time|>share|>calls|=|~main culprit");
	uint64_t whole = region->sum.incl_ns;
	struct rd_row lines[NR_LINES] = {};

	sum_lines(region, lines);
	for (size_t i = 0; i < G_N_ELEMENTS(budget_lines); i++) {
		const struct rd_row *line = &lines[budget_lines[i].line];
		double share = (double)MIN(line->excl_ns, whole) / MAX(whole, 1);
		g_autofree char *bar = g_strnfill(lround(BAR_COLUMNS * share), '#');
		g_autofree char *culprit =
			share >= MIN_CULPRIT_SHARE ? main_culprit(&region->sum.usage, line) : NULL;

		if (line->excl_ns || line->calls)
			table_row(table, budget_lines[i].name, text_duration(line->excl_ns).s,
				  text_percent(line->excl_ns, whole).s,
				  line->calls ? text_count(line->calls).s : NULL, bar, culprit);
	}
	table_row(table, "total", text_duration(whole).s, text_percent(whole, whole).s, NULL, NULL,
		  NULL);
	table_print(table, r->out);
}

static int by_inclusive(const void *a, const void *b)
{
	return rd_descending((*(struct rd_row **)a)->incl_ns, (*(struct rd_row **)b)->incl_ns);
}

/* A system call matters by how long it took, a function by what it took itself. */
static void print_events(const struct report *r, const struct rd_region *region,
			 enum rd_cell_kind kind)
{
	g_autoptr(GPtrArray) rows = rd_usage_ranked(&region->usage, RD_KIND(kind));
	unsigned int shown = report_limit(r, rows->len,
					  EVENTS_SHOWN * (r->summary->regions->len == 1 ? 2 : 1));
	struct table *table = table_new(kind == RD_SYSCALL ?
					"<system call|>calls|>inclusive|>share|>exclusive|>mean" :
					"<function|>calls|>inclusive|>share|>exclusive|>mean");

	if (kind == RD_SYSCALL)
		g_ptr_array_sort(rows, by_inclusive);
	for (unsigned int i = 0; i < shown; i++) {
		const struct rd_row *row = rows->pdata[i];

		table_row(table, row->cell->name, text_count(row->calls).s,
			  text_duration(row->incl_ns).s,
			  text_percent(row->incl_ns, region->incl_ns).s,
			  text_duration(row->excl_ns).s,
			  row->calls ? text_duration(row->incl_ns / row->calls).s : "-");
	}
	table_print(table, r->out);
	report_more(r, rows->len, shown, kind == RD_SYSCALL ? "system calls" : "functions");
}

static void print_slowest(const struct report *r, const struct summary_region *region)
{
	struct table *table = table_new("<thread|>call|>time|~mostly");
	const struct rd_region *sum = &region->sum;
	uint64_t median = rd_region_percentile(sum, 50);

	for (uint32_t i = 0; i < sum->nr_slowest && sum->calls > 1; i++) {
		const struct rd_call *call = &sum->slowest[i];
		g_autofree char *thread = NULL;
		g_autofree char *why = NULL;

		if (i >= SLOWEST_SHOWN && call->incl_ns / 2 < median && !r->all)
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
	print_heading(r, region);
	if (region->sum.usage.count) {
		print_budget(r, region);
		print_events(r, &region->sum, RD_SYSCALL);
		print_events(r, &region->sum, RD_FUNCTION);
	}
	print_slowest(r, region);
}

static void print_overview(const struct report *r, const GPtrArray *regions, const char *what)
{
	unsigned int shown = report_limit(r, regions->len, OVERVIEW_SHOWN);
	g_autofree char *headings = g_strdup_printf("<%s|>%s|>time|>self|%s", what,
						    *what == 'r' ? "calls" : "threads",
						    ">user|>kernel|>blocked|>no CPU");
	struct table *table = table_new(headings);

	for (unsigned int i = 0; i < shown; i++) {
		const struct summary_region *region = regions->pdata[i];
		const struct rd_region *sum = &region->sum;
		struct summary_shares shares = summary_shares(&sum->usage);
		struct text parts[] = {
			text_percent(shares.user_ns, sum->incl_ns - region->absent_ns),
			text_percent(shares.kernel_ns, sum->incl_ns - region->absent_ns),
			text_percent(shares.blocked_ns, sum->incl_ns - region->absent_ns),
			text_percent(shares.queued_ns, sum->incl_ns - region->absent_ns),
		};

		for (size_t p = 0; p < G_N_ELEMENTS(parts) && !r->summary->usage.count; p++)
			parts[p].s[0] = 0;
		table_row(table, sum->name, text_count(sum->calls).s, text_duration(sum->incl_ns).s,
			  text_duration(sum->excl_ns).s, parts[0].s, parts[1].s, parts[2].s,
			  parts[3].s);
	}
	table_print(table, r->out);
	report_more(r, regions->len, shown, *what == 'r' ? "regions" : "programs");
}

static void print_throttled(const struct report *r, const GPtrArray *regions)
{
	struct table *table = table_new("<throttled region|>calls measured|>calls only counted");
	const struct summary_region *region;

	rd_for_each(region, regions) {
		if (region->sum.throttled)
			table_row(table, region->sum.name, text_count(region->sum.calls).s,
				  text_count(region->sum.skipped).s);
	}
	table_print(table, r->out);
}

static unsigned int print_details(const struct report *r, const GPtrArray *regions,
				  unsigned int usual)
{
	unsigned int shown = r->region_glob ? regions->len : report_limit(r, regions->len, usual);

	for (unsigned int i = 0; i < shown; i++)
		print_region(r, regions->pdata[i]);
	return regions->len - shown;
}

void report_regions(const struct report *r)
{
	g_autoptr(GPtrArray) programs = g_ptr_array_new();
	g_autoptr(GPtrArray) regions = g_ptr_array_new();
	struct summary_region *region;
	unsigned int left_out;

	rd_for_each(region, r->summary->regions) {
		if (report_wants(r, region->sum.name))
			g_ptr_array_add(region->sum.root ? programs : regions, region);
	}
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
