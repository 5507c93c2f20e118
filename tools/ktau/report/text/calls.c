// SPDX-License-Identifier: MIT
/* The text report's tables of system calls and kernel functions. */
#include "analysis/cause.h"
#include "print.h"
#include "util/table.h"

#define EVENTS_SHOWN	30
#define THREADS_SHOWN	8
#define LONGEST_SHOWN	3	/* of each of several threads */

static int by_inclusive(const void *a, const void *b)
{
	return rd_descending(((const struct rd_row *)a)->incl_ns, ((const struct rd_row *)b)->incl_ns);
}

/*
 * A system call matters by how long it took, a function by what it took itself. Returns copies of
 * the rows in that order, without the time of idle waits unless @with_idle.
 */
static GArray *rank_events(const struct rd_usage *usage, enum rd_cell_kind kind, bool with_idle)
{
	g_autoptr(GPtrArray) ranked = rd_usage_ranked(usage, RD_KIND(kind));
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct rd_row));
	struct rd_usage idle = {};
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		const struct rd_wait *wait = row->cell->kind == RD_WAIT ? row->cell->wait : NULL;

		if (wait && wait->idle && wait->call && !with_idle)
			rd_usage_add_ns(&idle, wait->call, row->excl_ns);
	}
	rd_for_each(row, ranked) {
		struct rd_row copy = *row;

		copy.incl_ns = rd_minus(row->incl_ns, rd_usage_get(&idle, row->cell)->excl_ns);
		g_array_append_val(rows, copy);
	}
	if (kind == RD_SYSCALL)
		g_array_sort(rows, by_inclusive);
	rd_usage_clear(&idle);
	return rows;
}

void report_events(const struct report *r, const struct rd_usage *usage, uint64_t ns,
		   enum rd_cell_kind kind, unsigned int usual)
{
	uint64_t whole = report_whole_ns(r, ns, rd_usage_idle_ns(usage));
	g_autoptr(GArray) rows = rank_events(usage, kind, whole == ns);
	unsigned int shown = report_limit(r, rows->len, usual), i;
	g_autofree char *headings =
		g_strdup_printf("<%s|>calls|>inclusive|>share|>exclusive|>mean|>p99|>maximum",
				kind == RD_SYSCALL ? "system call" : "function");
	/* Percentiles are kept for whole threads. There is no room for the mean beside them. */
	bool timed = kind == RD_SYSCALL && usage == &r->summary->usage && r->summary->latencies->len;
	struct table *table = table_new(headings);

	for (i = 0; i < shown; i++) {
		const struct rd_row *row = &g_array_index(rows, struct rd_row, i);
		const struct rd_latency *latency = timed ? summary_latency(r->summary, row->cell) : NULL;
		struct text mean = row->calls ? text_duration(row->incl_ns / row->calls) : (struct text){ "-" };

		if (kind == RD_SYSCALL && report_is_minor(r, row->incl_ns, whole))
			break;
		table_row(table, row->cell->name, text_count(row->calls).s,
			  text_duration(row->incl_ns).s, text_percent(row->incl_ns, whole).s,
			  text_duration(row->excl_ns).s,
			  timed ? NULL : mean.s,
			  latency ? text_duration(rd_latency_percentile(latency, 99)).s : NULL,
			  latency ? text_duration(latency->max_ns).s : NULL);
	}
	table_print(table, r->out);
	report_more(r, r->rows && kind == RD_SYSCALL ? 0 : rows->len, i,
		    kind == RD_SYSCALL ? "system calls" : "functions");
}

void report_syscalls(const struct report *r)
{
	if (!r->rows && r->summary->usage.count)
		report_title(r, "System calls of all threads");
	report_events(r, &r->summary->usage, r->summary->total_ns, RD_SYSCALL, EVENTS_SHOWN);
}

void report_functions(const struct report *r)
{
	report_events(r, &r->summary->usage, r->summary->total_ns, RD_FUNCTION, EVENTS_SHOWN);
}

static bool is_idle(const struct rd_call *call)
{
	return rd_usage_idle_ns(&call->usage) > call->incl_ns / 2;
}

/* Print those of one thread, after the title unless it is @titled. Returns whether it has any. */
static bool print_longest(const struct report *r, const struct rd_thread *thread, bool titled)
{
	struct rd_profile *p = rd_profile_load(r->rec, thread);
	bool alone = r->threads->len == 1;
	unsigned int limit = report_limit(r, p->nr_syscalls, LONGEST_SHOWN * (alone ? 2 : 1));
	g_autofree char *name = thread_text(r->rec, thread);
	g_autofree char *headings = g_strdup_printf("<%-*s|>call|>time|~mostly", alone ? 0 : 18,
						    alone ? "system call" :
							    g_strdelimit(name, "|", '?'));
	struct table *table = table_new(headings);
	unsigned int shown = 0;
	uint64_t least_ns = 0;

	for (unsigned int i = 0; i < p->nr_syscalls && shown < limit; i++) {
		const struct rd_call *call = &p->syscalls[i];
		g_autofree char *why = NULL;

		if (!r->all && (is_idle(call) || call->incl_ns < least_ns ||
				report_is_minor(r, call->incl_ns, p->regions[0].incl_ns - p->idle_ns)))
			continue;
		least_ns = least_ns ?: call->incl_ns / 100;
		why = cause_text(call);
		table_row(table, call->syscall->name, text_index(call->index).s,
			  text_duration(call->incl_ns).s, why);
		shown++;
	}
	if (shown && !titled)
		report_title(r, "Longest system calls");
	table_print(table, r->out);
	rd_profile_free(p);
	return shown;
}

void report_longest_syscalls(const struct report *r)
{
	const GArray *threads = r->summary->threads;
	unsigned int shown = r->rows ? MIN(threads->len, 1) :
				       report_limit(r, threads->len, THREADS_SHOWN);
	bool titled = false;

	for (unsigned int i = 0; i < shown; i++)
		titled |= print_longest(r, g_array_index(threads, struct summary_thread, i).thread,
					titled);
	if (titled && !r->rows)
		report_more(r, threads->len, shown, report_thread_rows(r));
}
