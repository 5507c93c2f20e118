// SPDX-License-Identifier: MIT
/* The text report, and its sections on all threads together. */
#include "analysis/cause.h"
#include "print.h"
#include "util/table.h"

#define THREADS_SHOWN	8
#define CULPRITS_SHOWN	10
#define SYSCALLS_SHOWN	3	/* of each of several threads */

static void print_culprits(const struct report *r)
{
	g_autoptr(GPtrArray) rows = rd_usage_ranked(&r->summary->usage, RD_KIND(RD_CULPRIT));
	unsigned int of_event[RD_NR_BUILTINS] = {}, shown = 0;
	struct table *table;
	const struct rd_row *row;

	if (!rows->len)
		return;
	report_title(r, "Culprits: who woke the threads, had their CPUs or interrupted them");
	table = table_new("<event|>time|>share|>times|<culprit");
	rd_for_each(row, rows) {
		g_autofree char *phrase = NULL;

		/* Sleep is long and mostly harmless: it must not crowd the rest out. */
		if (!r->all && (shown >= CULPRITS_SHOWN || ++of_event[row->cell->event->id] > 4))
			continue;
		phrase = culprit_phrase(row->cell);
		table_row(table, row->cell->event->name, text_duration(row->excl_ns).s,
			  text_percent(row->excl_ns, r->summary->total_ns).s,
			  text_count(row->calls).s, phrase);
		shown++;
	}
	table_print(table, r->out);
	report_more(r, rows->len, shown, "culprits");
}

/* A thread has a row for each program that it ran. */
static const char *more_threads(const struct report *r)
{
	return rd_count(r->threads).threads == r->threads->len ? "threads" : "rows";
}

static void print_threads(const struct report *r)
{
	const GArray *threads = r->summary->threads;
	unsigned int shown = report_limit(r, threads->len, THREADS_SHOWN);
	struct table *table;

	if (threads->len < 2)
		return;
	report_title(r, "Threads, the busiest first");
	table = table_new("<thread|>time|>user|>kernel|>blocked|>no CPU");
	for (unsigned int i = 0; i < shown; i++) {
		const struct summary_thread *line = &g_array_index(threads, struct summary_thread,
								   i);
		g_autofree char *name = thread_text(r->rec, line->thread);
		uint64_t whole = line->thread->watch ? line->ns : 0;

		if (r->summary->nr_absent == threads->len)
			table_row(table, name, text_duration(line->ns).s, NULL, NULL, NULL, NULL);
		else
			table_row(table, name, text_duration(line->ns).s,
				  text_percent(line->shares.user_ns, whole).s,
				  text_percent(line->shares.kernel_ns, whole).s,
				  text_percent(line->shares.blocked_ns, whole).s,
				  text_percent(line->shares.queued_ns, whole).s);
	}
	table_print(table, r->out);
	report_more(r, threads->len, shown, more_threads(r));
}

/* Returns whether the thread has any. */
static bool print_thread_syscalls(const struct report *r, const struct rd_thread *thread,
				  bool titled)
{
	struct rd_profile *p = rd_profile_load(r->rec, thread);
	bool alone = r->threads->len == 1, any = p->nr_syscalls;
	g_autofree char *name = thread_text(r->rec, thread);
	g_autofree char *headings = g_strdup_printf("<%-*s|>call|>time|~mostly", alone ? 0 : 18,
						    alone ? "system call" :
							    g_strdelimit(name, "|", '?'));
	struct table *table = table_new(headings);

	for (unsigned int i = 0; i < p->nr_syscalls; i++) {
		const struct rd_call *call = &p->syscalls[i];
		g_autofree char *why = cause_text(call);

		if (r->all || (i < SYSCALLS_SHOWN * (alone ? 2 : 1) &&
			       call->incl_ns >= p->syscalls[0].incl_ns / 100))
			table_row(table, call->syscall->name, text_index(call->index).s,
				  text_duration(call->incl_ns).s, why);
	}
	if (any && !titled)
		report_title(r, "Longest system calls");
	table_print(table, r->out);
	rd_profile_free(p);
	return any;
}

static void print_syscalls(const struct report *r)
{
	const GArray *threads = r->summary->threads;
	unsigned int shown = report_limit(r, threads->len, THREADS_SHOWN);
	bool titled = false;

	for (unsigned int i = 0; i < shown; i++) {
		const struct summary_thread *line = &g_array_index(threads, struct summary_thread,
								   i);

		titled |= print_thread_syscalls(r, line->thread, titled);
	}
	if (titled)
		report_more(r, threads->len, shown, more_threads(r));
}

void report_text(const struct report *r)
{
	report_header(r);
	report_job(r, r->region_glob ? NULL : r->job);
	report_regions(r);
	if (!r->region_glob) {
		print_threads(r);
		print_syscalls(r);
		print_culprits(r);
		report_io(r);
		report_values(r);
	}
	report_footer(r);
}
