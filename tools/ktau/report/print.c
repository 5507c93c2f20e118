// SPDX-License-Identifier: MIT
/* The text report: its frame, and the sections that are about the whole run. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "cause.h"
#include "io.h"
#include "job/job.h"
#include "print.h"
#include "table.h"
#include "text.h"

#define RUNS_SHOWN	4
#define COMMAND_SHOWN	200	/* columns */
#define THREADS_SHOWN	8
#define CULPRITS_SHOWN	10
#define SYSCALLS_SHOWN	3	/* of each of several threads */

static const struct {
	const char *cause, *meaning;
} loss_meanings[] = {
	{ "arenas", "threads whose regions never reached the collector" },
	{ "blobs", "pieces of a wrapper's data that found no memory" },
	{ "culprits", "waits and interrupts whose culprit found no room; shown as unknown" },
	{ "depth", "kernel calls nested too deep; their time is their caller's" },
	{ "dropped_calls", "region calls that were not measured, as in a signal handler" },
	{ "exits", "kernel calls whose exit was not seen; closed late, and not counted" },
	{ "forced_closes", "region calls left open, and closed with the region around them" },
	{ "function_calls", "functions called in a signal handler that interrupted a hook" },
	{ "gasp_dump_lines", "lines of a GASP dump that found no memory" },
	{ "gasp_events", "GASP events that found no memory" },
	{ "gasp_threads", "UPC threads that found no memory" },
	{ "gasp_user_events", "user events past the last free tag; create each only once" },
	{ "io_calls", "I/O calls in a signal handler that interrupted the wrapper" },
	{ "io_file_names", "files past the limit; shown together as (other files)" },
	{ "kernel_threads", "threads that have regions but no kernel data" },
	{ "mark_text", "marks whose text was cut" },
	{ "mpi_communicators", "communicators that found no memory; their messages are missing" },
	{ "mpi_messages", "messages whose peer or end was not seen, as with a freed request" },
	{ "mpi_noise", "parts of the noise analysis that found no memory" },
	{ "paths", "kernel calls whose path found no room; their totals are right" },
	{ "probes", "calls, by any task, that found no free probe; raise kretprobe_pool" },
	{ "profile_rows", "rows of a profile that found no memory" },
	{ "region_names", "region names that were too long or found no memory" },
	{ "slices", "kernel slice records that found the ring full; raise KTAU_BUFFER" },
	{ "slow_calls_cut", "slow calls with more kernel slices than could be held back" },
	{ "threads", "threads that could not be measured" },
	{ "totals", "threads whose last totals could not be kept" },
	{ "trace_records", "timeline records that found the buffer full; raise KTAU_BUFFER" },
	{ "unseen_aio", "asynchronous requests, whose bytes are not counted" },
	{ "unseen_io_uring", "io_uring set-ups and mappings; a ring's bytes are not counted" },
	{ "unseen_mapped_files", "mappings of files, whose bytes are not counted" },
	{ "unseen_raw_calls", "transfers through syscall(), whose bytes are not counted" },
	{ "unseen_reflinks", "copies that share their blocks, and so move no bytes" },
	{ "unseen_stdio", "processes whose streams could not be followed in this libc" },
	{ "unwritten_kernel_slices", "kernel slice records that could not be written" },
	{ "unwritten_profiles", "profiles that could not be written" },
	{ "unwritten_trace_bytes", "bytes of the timeline that could not be written" },
	{ "values", "values that were not finite or found no memory" },
};

void report_title(const struct report *r, const char *format, ...)
{
	g_autofree char *title = NULL;
	g_autofree char *rule = g_strnfill(PAGE_COLUMNS, '-');
	va_list args;

	va_start(args, format);
	title = g_strdup_vprintf(format, args);
	va_end(args);
	fprintf(r->out, "\n%s\n", rule);
	paragraph(r->out, 0, 4, "%s", title);
}

unsigned int report_limit(const struct report *r, unsigned int count, unsigned int usual)
{
	/* A line that says "1 more" might as well show it. */
	return r->all || count <= usual + 1 ? count : usual;
}

void report_more(const struct report *r, unsigned int count, unsigned int shown, const char *what)
{
	if (count > shown)
		fprintf(r->out, "  ... and %u more %s (--all)\n", count - shown, what);
}

bool report_wants(const struct report *r, const char *region_name)
{
	return !r->region_glob || !strcmp(r->region_glob, region_name) ||
	       !fnmatch(r->region_glob, region_name, 0);
}

static void print_runs(const struct report *r)
{
	unsigned int shown = report_limit(r, r->rec->runs->len, RUNS_SHOWN);
	const struct rd_source *source = r->rec->sources->pdata[0];
	g_autofree char *command = text_fit(source->command, COMMAND_SHOWN);

	for (unsigned int i = 0; i < shown; i++) {
		const struct rd_run *run = r->rec->runs->pdata[i];

		if (run->nr_others)
			paragraph(r->out, 0, 10, "Run:      %s (the newest of %u)", run->directory,
				  run->nr_others + 1);
		else
			paragraph(r->out, 0, 10, "Run:      %s", run->directory);
	}
	report_more(r, r->rec->runs->len, shown, "runs");
	if (*g_strchomp(command))
		paragraph(r->out, 0, 10, "Command:  %s", command);
}

static void print_extent(const struct report *r)
{
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	const struct rd_thread *thread;
	const char *host = "";

	rd_for_each(thread, r->threads) {
		host = thread->process->source->host;
		g_hash_table_add(processes, thread->process);
		g_hash_table_add(hosts, (void *)host);
	}
	g_string_printf(text, "%s, %u thread%s",
			text_duration(r->summary->end_ns - r->summary->start_ns).s, r->threads->len,
			PLURAL(r->threads->len));
	if (g_hash_table_size(processes) > 1)
		g_string_append_printf(text, " in %u processes", g_hash_table_size(processes));
	if (g_hash_table_size(hosts) > 1)
		g_string_append_printf(text, " on %u hosts", g_hash_table_size(hosts));
	else if (*host)
		g_string_append_printf(text, " on %s", host);
	paragraph(r->out, 0, 10, "Measured: %s", text->str);
}

static void print_absence(const struct report *r)
{
	const struct rd_thread *thread;
	const char *why = "";

	rd_for_each(thread, r->threads) {
		if (!thread->watch && !*why)
			why = thread->process->source->no_kernel;
	}
	if (r->summary->nr_absent < r->threads->len)
		paragraph(r->out, 0, 2, "Kernel time is absent for %u of the threads%s%s",
			  r->summary->nr_absent, *why ? ": " : ".", why);
	else
		paragraph(r->out, 0, 2, "Kernel time is absent%s%s", *why ? ": " : ".", why);
}

void report_head(const struct report *r)
{
	const struct rd_recording *rec = r->rec;
	const struct rd_process *process;
	const struct rd_cell *gone;
	uint64_t switched_off = 0;
	const char *problem;

	print_runs(r);
	print_extent(r);
	rd_for_each(process, rec->processes)
		switched_off += process->switched_off;
	if (!rec->complete || r->summary->nr_absent || rec->gone->len || switched_off)
		fputc('\n', r->out);

	if (!rec->complete)
		fputs("This recording is incomplete:\n", r->out);
	rd_for_each(problem, rec->problems)
		paragraph(r->out, 2, 4, "%s", problem);
	if (rec->nr_problems > rec->problems->len)
		fprintf(r->out, "  ... and %" PRIu64 " more\n",
			rec->nr_problems - rec->problems->len);
	if (r->summary->nr_absent)
		print_absence(r);
	gone = rec->gone->len ? rec->gone->pdata[0] : NULL;
	if (gone)
		paragraph(r->out, 0, 2,
			  "%u function%s (%s%s) gone: a module was unloaded in the run.",
			  rec->gone->len, PLURAL(rec->gone->len), gone->name,
			  rec->gone->len > 1 ? ", ..." : "");
	if (switched_off)
		paragraph(r->out, 0, 2, "Recording was switched off %" PRIu64 " time%s; %s",
			  switched_off, PLURAL(switched_off),
			  "regions entered meanwhile count for the one around them.");
}

static const char *loss_meaning(const char *cause)
{
	for (size_t i = 0; i < G_N_ELEMENTS(loss_meanings); i++) {
		if (!strcmp(loss_meanings[i].cause, cause))
			return loss_meanings[i].meaning;
	}
	return NULL;
}

void report_foot(const struct report *r)
{
	struct table *table = table_new("<cause|>count|~meaning");
	const struct summary *s = r->summary;
	const GArray *lost = r->rec->lost;
	g_autofree char *setup = NULL;

	if (lost->len)
		report_title(r, "Lost:");
	else
		report_title(r, r->rec->complete ?
					"Lost: nothing." :
					"Lost: only what makes it incomplete (see above).");
	for (unsigned int i = 0; i < lost->len; i++) {
		const struct rd_loss *loss = &g_array_index(lost, struct rd_loss, i);

		table_row(table, loss->cause, text_count(loss->count).s, loss_meaning(loss->cause));
	}
	table_print(table, r->out);
	if (lost->len)
		fputc('\n', r->out);
	if (s->own_ns > s->cost_ns / 10)
		setup = g_strdup_printf(", of which %s in setting up and writing",
					text_duration(s->own_ns).s);
	paragraph(r->out, 0, 2, "KTAU's own cost: an estimated %s (%s of the time measured)%s.",
		  text_duration(s->cost_ns).s, text_percent(s->cost_ns, s->total_ns).s,
		  setup ?: "");
}

static void print_culprits(const struct report *r)
{
	g_autoptr(GPtrArray) rows = rd_usage_ranked(&r->summary->usage, RD_KIND(RD_CULPRIT));
	unsigned int of_event[KTAU_EV_FIRST_SYSCALL] = {}, shown = 0;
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
	report_more(r, threads->len, shown, "threads");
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
		report_more(r, threads->len, shown, "threads");
}

void report_text(const struct report *r)
{
	report_head(r);
	job_print(r, r->region_glob ? NULL : r->job);
	report_regions(r);
	if (!r->region_glob) {
		print_threads(r);
		print_syscalls(r);
		print_culprits(r);
		report_io(r);
		report_tallies(r);
	}
	report_foot(r);
}
