// SPDX-License-Identifier: MIT
/* The budget of a region or of the whole run: exclusive times, which add up to its time. */
#include <math.h>

#include "analysis/cause.h"
#include "print.h"
#include "util/table.h"

#define BAR_COLUMNS		10
#define MIN_CULPRIT_SHARE	0.005	/* the share from which a line names its culprit */

/* The lines of a budget: the built-in events by id, and then these. */
enum {
	LINE_SYSCALLS = RD_NR_BUILTINS,
	LINE_FUNCTIONS,
	LINE_SPINNING,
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
	{ LINE_SPINNING, "spinning" },
	{ KTAU_EV_BLOCKED, "blocked" },
	{ KTAU_EV_RUNNABLE, "runnable" },
	{ KTAU_EV_PREEMPTED, "preempted" },
	{ RD_EXTRA(THROTTLED), "throttled" },
	{ LINE_ABSENT, "no kernel data" },
};

static int line_of(const struct rd_cell *event)
{
	return event->kind == RD_BUILTIN ? (int)event->id :
	       event->kind == RD_SYSCALL ? LINE_SYSCALLS : LINE_FUNCTIONS;
}

static void sum_lines(const struct summary_region *region, struct rd_row *lines)
{
	const struct rd_row *row;

	rd_usage_for_each(row, &region->sum.usage) {
		struct rd_row *line = &lines[line_of(row->cell)];

		if (RD_KIND(row->cell->kind) & RD_EVENTS) {
			line->cell = row->cell;
			line->calls += row->calls;
			line->excl_ns += row->excl_ns;
		} else if (rd_is_spinning(row->cell)) {
			lines[line_of(row->cell->event)].excl_ns -= row->excl_ns;
			lines[LINE_SPINNING].calls += row->calls;
			lines[LINE_SPINNING].excl_ns += row->excl_ns;
		}
	}
	lines[LINE_ABSENT].excl_ns = region->absent_ns;
}

/* Idle waits would make their waker the main one of blocked. */
static struct rd_row main_waker(const struct rd_usage *usage)
{
	struct rd_usage wakers = {};
	const struct rd_row *row;
	struct rd_row best;

	rd_usage_for_each(row, usage) {
		if (row->cell->kind == RD_WAIT && !row->cell->wait->idle && !row->cell->wait->awake)
			rd_usage_add_ns(&wakers, row->cell->wait->waker, row->excl_ns);
	}
	row = rd_usage_culprit(&wakers, NULL);
	best = row ? *row : (struct rd_row){};
	rd_usage_clear(&wakers);
	return best;
}

static char *main_culprit(const struct rd_usage *usage, const struct rd_row *line, uint64_t idle_ns)
{
	const struct rd_row *row = line->cell ? rd_usage_culprit(usage, line->cell) : NULL;
	g_autofree char *phrase = NULL;
	struct rd_row waker;

	if (row && idle_ns && line->cell->id == KTAU_EV_BLOCKED) {
		waker = main_waker(usage);
		row = waker.cell ? &waker : NULL;
	}
	if (!row || !line->excl_ns || row->cell->culprit == KTAU_CULPRIT_UNKNOWN)
		return NULL;
	phrase = culprit_phrase(row->cell);
	return g_strdup_printf("%3.0f%% %s",
			       100.0 * MIN(row->excl_ns, line->excl_ns) / line->excl_ns, phrase);
}

static void take_idle_out(struct rd_row *lines, const struct rd_usage *usage)
{
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		if (row->cell->kind == RD_WAIT && row->cell->wait->idle) {
			struct rd_row *line = &lines[row->cell->wait->awake ? LINE_SPINNING :
									      KTAU_EV_BLOCKED];

			line->calls = rd_minus(line->calls, row->calls);
			line->excl_ns = rd_minus(line->excl_ns, row->excl_ns);
		}
	}
}

void report_region_budget(const struct report *r, const struct summary_region *region)
{
	struct table *table = table_new("=time spent in|>time|>share|>calls|=|~main culprit");
	const struct rd_usage *usage = &region->sum.usage;
	uint64_t whole = report_whole_ns(r, region->sum.incl_ns, rd_usage_idle_ns(usage));
	uint64_t idle_ns = region->sum.incl_ns - whole, rest_ns = 0;
	struct rd_row lines[NR_LINES] = {};

	sum_lines(region, lines);
	if (idle_ns)
		take_idle_out(lines, usage);
	for (size_t i = 0; i < G_N_ELEMENTS(budget_lines); i++) {
		const struct rd_row *line = &lines[budget_lines[i].line];
		double share = (double)MIN(line->excl_ns, whole) / MAX(whole, 1);
		g_autofree char *bar = g_strnfill(lround(BAR_COLUMNS * share), '#');
		g_autofree char *culprit =
			share >= MIN_CULPRIT_SHARE ? main_culprit(usage, line, idle_ns) : NULL;

		if (report_is_minor(r, line->excl_ns, whole))
			rest_ns += line->excl_ns;
		else if (line->excl_ns || line->calls)
			table_row(table, budget_lines[i].name, text_duration(line->excl_ns).s,
				  text_percent(line->excl_ns, whole).s,
				  line->calls ? text_count(line->calls).s : NULL, bar, culprit);
	}
	if (rest_ns)
		table_row(table, "the rest", text_duration(rest_ns).s, text_percent(rest_ns, whole).s,
			  NULL, NULL, NULL);
	table_row(table, "total", text_duration(whole).s, text_percent(whole, whole).s, NULL, NULL,
		  NULL);
	if (idle_ns)
		table_row(table, "idle, besides", text_duration(idle_ns).s, NULL, NULL, NULL, NULL);
	table_print(table, r->out);
}

void report_budget(const struct report *r)
{
	const struct summary *s = r->summary;
	struct summary_region all = { .sum = { .incl_ns = s->total_ns, .usage = s->usage } };
	const struct summary_region *region;
	unsigned int programs = 0;

	if (!s->usage.count)
		return;
	rd_for_each(region, s->regions) {
		all.absent_ns += region->sum.root ? region->absent_ns : 0;
		programs += region->sum.root;
	}
	region = s->regions->pdata[0];
	if (programs > 1)
		report_title(r, "All %u programs together", programs);
	else
		report_title(r, "%s: the whole program", region->sum.name);
	report_region_budget(r, &all);
}
