// SPDX-License-Identifier: MIT
/* The text report's sections on what the threads waited for, and on their stalls. */
#include "analysis/cause.h"
#include "print.h"
#include "util/table.h"

#define WAITS_SHOWN	20
#define CULPRITS_SHOWN	10
#define STALLS_SHOWN	10
#define OBJECT_COLUMNS	60
/* The overview has only stalls of this length, in a thread that has taken so many turns. */
#define LEAST_STALL_NS	1000000
#define LEAST_TURNS	10

/* The waits of one reason, call, object and place. */
struct line {
	struct rd_row sum;	/* its cell is that of the longest row */
	struct rd_usage wakers;
};

static void line_free(void *data)
{
	rd_usage_clear(&((struct line *)data)->wakers);
	g_free(data);
}

static int by_time(const void *a, const void *b)
{
	return rd_row_compare(&(*(struct line **)a)->sum, &(*(struct line **)b)->sum);
}

/* Threads that are never woken are idle for longest, but say least about a program. */
static int by_times(const void *a, const void *b)
{
	return !(*(struct line **)a)->sum.calls - !(*(struct line **)b)->sum.calls ?: by_time(a, b);
}

static char *key_of(const struct rd_wait *wait, const struct rd_stack *frame)
{
	return g_strdup_printf("%d %d %p %p %p %u", wait->reason, !wait->awake, wait->call, wait->object,
			       frame ? frame->function : NULL, frame ? frame->line : 0);
}

/* A row without a stack joins a longer line of its reason, call and object. */
static void add_row(GPtrArray *lines, GHashTable *index, const struct rd_row *row)
{
	const struct rd_wait *wait = row->cell->wait;
	g_autofree char *key = key_of(wait, rd_own_frame(wait->stack));
	g_autofree char *placeless = key_of(wait, NULL);
	struct line *line = g_hash_table_lookup(index, key);

	if (!line) {
		line = g_new0(struct line, 1);
		line->sum.cell = row->cell;
		g_hash_table_insert(index, g_steal_pointer(&key), line);
		g_ptr_array_add(lines, line);
	}
	if (!g_hash_table_contains(index, placeless))
		g_hash_table_insert(index, g_steal_pointer(&placeless), line);
	line->sum.calls += row->calls;
	line->sum.excl_ns += row->excl_ns;
	line->sum.incl_ns = MAX(line->sum.incl_ns, row->incl_ns);
	rd_usage_add_ns(&line->wakers, wait->waker, row->excl_ns);
}

static GPtrArray *gather(const struct report *r, bool idle)
{
	g_autoptr(GPtrArray) rows = rd_usage_ranked(&r->summary->usage, RD_KIND(RD_WAIT));
	g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GPtrArray *lines = g_ptr_array_new_with_free_func(line_free);
	const struct rd_row *row;

	rd_for_each(row, rows) {
		if (row->cell->wait->idle == idle)
			add_row(lines, index, row);
	}
	g_ptr_array_sort(lines, idle && r->rows ? by_times : by_time);
	return lines;
}

/* "disk /a/log, sys_fsync in save (app.c:7), woken by jbd2/sda-8[88]" */
static char *line_text(const struct report *r, const struct line *line)
{
	const struct rd_wait *wait = line->sum.cell->wait;
	const struct rd_row *waker = rd_usage_culprit(&line->wakers, NULL);
	g_autofree char *place = finding_place_text(wait->stack);
	GString *text = g_string_new(line->sum.cell->name);

	if (wait->object) {
		g_autofree char *object = text_cut(wait->object, r->rows ? OBJECT_COLUMNS : G_MAXINT);

		g_string_append_printf(text, " %s", object);
	}
	if (wait->awake)
		g_string_append(text, ", spinning");
	if (wait->call)
		g_string_append_printf(text, ", %s", wait->call->name);
	if (wait->site && (!r->rows || wait->reason == KTAU_WAIT_OTHER))
		g_string_append_printf(text, " (%s)", wait->site);
	if (place)
		g_string_append_printf(text, " in %s", place);
	if (waker && waker->cell->culprit != KTAU_CULPRIT_UNKNOWN) {
		g_autofree char *phrase = culprit_phrase(waker->cell);

		if (waker->excl_ns < line->sum.excl_ns / 10 * 9)
			g_string_append_printf(text, ", %.0f%% %s",
					       100.0 * waker->excl_ns / line->sum.excl_ns, phrase);
		else
			g_string_append_printf(text, ", %s", phrase);
	}
	return g_string_free(text, FALSE);
}

static void print_lines(const struct report *r, bool idle)
{
	g_autoptr(GPtrArray) lines = gather(r, idle);
	uint64_t whole = report_whole_ns(r, r->summary->total_ns, r->summary->idle_ns);
	unsigned int shown = report_limit(r, lines->len, WAITS_SHOWN), i;
	struct table *table = table_new(idle ? ">idle|>share|>times|>longest|~for" :
					       ">waited|>share|>times|>longest|~for");

	for (i = 0; i < shown; i++) {
		const struct line *line = lines->pdata[i];
		g_autofree char *text = NULL;

		if (report_is_minor(r, line->sum.excl_ns, whole))
			break;
		text = line_text(r, line);
		table_row(table, text_duration(line->sum.excl_ns).s,
			  idle && whole < r->summary->total_ns ?
				NULL : text_percent(line->sum.excl_ns, whole).s,
			  text_count(line->sum.calls).s,
			  r->rows || !line->sum.incl_ns ? NULL : text_duration(line->sum.incl_ns).s,
			  text);
	}
	table_print(table, r->out);
	report_more(r, r->rows ? 0 : lines->len, i, "waits");
}

/* In older recordings, all that was blocked is one wait without a reason. */
static bool has_waits(const struct report *r)
{
	const struct rd_thread *thread;

	rd_for_each(thread, r->threads) {
		if (thread->has_waits)
			return r->openmp || rd_usage_get(&r->summary->usage,
							 r->rec->builtin[KTAU_EV_BLOCKED])->excl_ns;
	}
	return false;
}

void report_waits(const struct report *r)
{
	if (!has_waits(r))
		return;
	if (!r->rows)
		report_title(r, "Waits: for what the threads slept, where, and who woke them");
	print_lines(r, false);
	if (!r->rows)
		print_lines(r, true);
}

void report_idle_waits(const struct report *r)
{
	const struct summary *s = r->summary;

	/* Where the threads had something to do, their idle waits are of no interest. */
	if (s->total_ns - s->idle_ns < (s->end_ns - s->start_ns) / 2)
		print_lines(r, true);
}

void report_culprits(const struct report *r)
{
	g_autoptr(GPtrArray) rows = rd_usage_ranked(&r->summary->usage, RD_KIND(RD_CULPRIT));
	uint64_t whole = report_whole_ns(r, r->summary->total_ns, r->summary->idle_ns);
	unsigned int limit = report_limit(r, rows->len, CULPRITS_SHOWN);
	unsigned int of_event[RD_NR_BUILTINS] = {}, shown = 0;
	bool without_wakers = !r->all && has_waits(r);
	struct table *table = table_new("<event|>time|>share|>times|<culprit");
	const struct rd_row *row;

	if (rows->len && !r->rows)
		report_title(r, "Culprits: who %s or interrupted them",
			     without_wakers ? "had the threads' CPUs" :
					      "woke the threads, had their CPUs");
	rd_for_each(row, rows) {
		const struct rd_cell *event = row->cell->event;
		g_autofree char *phrase = NULL;

		/* Sleep is long and mostly harmless: it must not crowd the rest out. */
		if (!r->all && (shown >= limit || ++of_event[event->id] > 4))
			continue;
		if ((without_wakers && event->id == KTAU_EV_BLOCKED) ||
		    report_is_minor(r, row->excl_ns, whole))
			continue;
		phrase = culprit_phrase(row->cell);
		table_row(table, event->name, text_duration(row->excl_ns).s,
			  text_percent(row->excl_ns, whole).s, text_count(row->calls).s, phrase);
		shown++;
	}
	table_print(table, r->out);
	report_more(r, r->rows ? 0 : rows->len, shown, "culprits");
}

/* A shell has stalls between its children, but no event loop. */
static bool takes_turns(const struct summary *s, const struct rd_thread *thread)
{
	const struct process_node *process = processes_find(s->processes, thread->process);

	for (uint32_t i = 0; i < s->nr_stalls; i++) {
		if (s->stalls[i].thread == thread && s->stalls[i].index >= LEAST_TURNS)
			return !process->chain_ns || process->chain_ns > (process->end_ns - process->start_ns) / 2;
	}
	return false;
}

void report_stalls(const struct report *r)
{
	const struct summary *s = r->summary;
	unsigned int limit = report_limit(r, s->nr_stalls, STALLS_SHOWN), shown = 0;
	struct table *table = table_new("<stalled|>at|>for|~mostly");

	if (s->nr_stalls && !r->rows)
		report_title(r, "Stalls: the longest stretches between two idle waits");
	for (uint32_t i = 0; i < s->nr_stalls && shown < limit; i++) {
		const struct rd_call *stall = &s->stalls[i];
		uint64_t start_ns = rd_time(stall->thread->process, stall->start_ns);
		g_autofree char *thread = NULL;
		g_autofree char *why = NULL;

		if (r->rows && (stall->incl_ns < LEAST_STALL_NS || !takes_turns(s, stall->thread)))
			continue;
		thread = thread_text(r->rec, stall->thread);
		why = cause_text(stall);
		table_row(table, thread, text_duration(rd_minus(start_ns, s->start_ns)).s,
			  text_duration(stall->incl_ns).s, why);
		shown++;
	}
	table_print(table, r->out);
}
