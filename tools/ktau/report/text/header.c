// SPDX-License-Identifier: MIT
/* The header of a report: what was measured, and what is missing. */
#include <inttypes.h>

#include "analysis/analysis.h"
#include "print.h"
#include "util/table.h"

#define RUNS_SHOWN	4
#define PROGRAMS_SHOWN	5
#define FEW_INTERVALS	4	/* a run of no more has no use for its time of day */
#define COMMAND_SHOWN	200	/* columns */

static void print_runs(const struct report *r)
{
	unsigned int shown = report_limit(r, r->rec->runs->len, RUNS_SHOWN);
	const struct rd_source *source = r->rec->sources->pdata[0];
	g_autofree char *command = text_cut(source->command, COMMAND_SHOWN);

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
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	struct rd_count count = rd_count(r->threads);
	const struct rd_thread *thread;
	const char *host = "", *at_most = "";

	rd_for_each(thread, r->threads) {
		host = thread->process->source->host;
		g_hash_table_add(hosts, (void *)host);
		/* A sum does not say when each of its threads lived. */
		if (thread->summed && r->rec->partial)
			at_most = "at most ";
	}
	g_string_printf(text, "%s, %s%u thread%s",
			text_duration(r->summary->end_ns - r->summary->start_ns).s, at_most,
			count.threads, PLURAL(count.threads));
	if (count.processes > 1)
		g_string_append_printf(text, " in %u processes", count.processes);
	if (g_hash_table_size(hosts) > 1)
		g_string_append_printf(text, " on %u hosts", g_hash_table_size(hosts));
	else if (*host)
		g_string_append_printf(text, " on %s", host);
	paragraph(r->out, 0, 10, "Measured: %s", text->str);
}

static void print_stretch(const struct report *r)
{
	g_autofree char *wider = stretch_why_wider(r->rec, &r->fit);
	g_autofree char *text = r->fit.asked ? stretch_chosen_text(r->rec) :
					       stretch_times_text(r->rec, rd_chosen(r->rec));

	if (r->fit.asked || rd_intervals(r->rec)->len > FEW_INTERVALS)
		paragraph(r->out, 0, 10, "Time:     %s", text);
	if (wider)
		paragraph(r->out, 10, 10, "%s", wider);
	if (stretch_lacks_regions(r->rec))
		paragraph(r->out, 10, 10, "%s", stretch_no_regions);
}

static void print_absence(const struct report *r)
{
	g_autoptr(GPtrArray) absent = g_ptr_array_new();
	const struct rd_thread *thread;
	const char *why = "";

	rd_for_each(thread, r->threads) {
		if (!thread->watch)
			g_ptr_array_add(absent, (void *)thread);
		if (!thread->watch && !*why)
			why = thread->process->source->no_kernel;
	}
	if (r->summary->nr_absent < r->threads->len)
		paragraph(r->out, 0, 2, "Kernel time is absent for %u of the threads%s%s",
			  rd_count(absent).threads, *why ? ": " : ".", why);
	else
		paragraph(r->out, 0, 2, "Kernel time is absent%s%s", *why ? ": " : ".", why);
}

static void print_unwrapped(const struct report *r, const GArray *all)
{
	for (unsigned int i = 0; i < all->len; i++) {
		g_autofree char *text =
			job_describe_unwrapped(&g_array_index(all, struct job_unwrapped, i));

		paragraph(r->out, 0, 2, "%s", text);
	}
}

static void print_unwrapped_programs(const struct report *r)
{
	const GArray *all = r->rec->unwrapped;
	unsigned int shown = report_limit(r, all->len, PROGRAMS_SHOWN);

	for (unsigned int i = 0; i < shown; i++) {
		const struct rd_unwrapped *u = &g_array_index(all, struct rd_unwrapped, i);
		g_autofree char *times = g_strdup_printf(" %" PRIu64 " times", u->count);

		paragraph(r->out, 0, 2, "%s ran unwrapped%s, because %s.", u->program,
			  u->count > 1 ? times : "", u->explanation);
	}
	report_more(r, all->len, shown, "unwrapped programs");
}

static void print_notes(const struct report *r)
{
	const char *note;

	rd_for_each(note, r->rec->notes)
		paragraph(r->out, 0, 2, "%s.", note);
	if (r->rec->nr_notes > r->rec->notes->len)
		fprintf(r->out, "... and %" PRIu64 " more were killed\n",
			r->rec->nr_notes - r->rec->notes->len);
}

void report_header(const struct report *r)
{
	g_autoptr(GArray) unwrapped = job_find_unwrapped(r->rec);
	const struct rd_recording *rec = r->rec;
	const struct rd_process *process;
	const struct rd_cell *gone;
	uint64_t switched_off = 0;
	const char *problem;

	print_runs(r);
	print_extent(r);
	print_stretch(r);
	rd_for_each(process, rec->processes)
		switched_off += process->switched_off;
	if (!rec->complete || r->summary->nr_absent || rec->gone->len || switched_off ||
	    unwrapped->len || rec->unwrapped->len || report_unseen_openmp(r, false) || rec->nr_notes)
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
	print_notes(r);
	print_unwrapped_programs(r);
	print_unwrapped(r, unwrapped);
	report_unseen_openmp(r, true);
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
