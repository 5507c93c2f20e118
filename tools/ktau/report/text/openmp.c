// SPDX-License-Identifier: MIT
/* The text report's section on OpenMP. It is the same with and without kernel data. */
#include "analysis/cause.h"
#include "print.h"
#include "util/table.h"

#define WAITS_SHOWN	20
#define THREADS_SHOWN	32

static void print_waits(const struct report *r)
{
	const struct openmp *openmp = r->openmp;
	struct table *table = table_new(">waited|>share|>times|>imbalance|~at");
	unsigned int shown = report_limit(r, openmp->waits->len, WAITS_SHOWN), i;
	uint64_t whole_ns = openmp->work_ns + openmp->wait_ns;

	for (i = 0; i < shown; i++) {
		const struct openmp_wait *wait = openmp->waits->pdata[i];

		if (report_is_minor(r, wait->wait_ns, whole_ns))
			break;
		table_row(table, text_duration(wait->wait_ns).s, text_percent(wait->wait_ns, whole_ns).s,
			  text_count(wait->calls).s, wait->gain_ns ? text_duration(wait->gain_ns).s : NULL,
			  wait->name);
	}
	table_print(table, r->out);
	report_more(r, r->rows ? 0 : openmp->waits->len, i, "constructs");
}

static void print_threads(const struct report *r)
{
	const GArray *threads = r->openmp->threads;
	unsigned int shown = report_limit(r, threads->len, THREADS_SHOWN);
	struct table *table = table_new("<thread|>working|>waiting|>idle");

	for (unsigned int i = 0; i < shown; i++) {
		const struct openmp_thread *line = &g_array_index(threads, struct openmp_thread, i);
		g_autofree char *name = thread_text(r->rec, line->thread);

		table_row(table, name, text_duration(line->work_ns).s, text_duration(line->wait_ns).s,
			  line->idle_ns ? text_duration(line->idle_ns).s : NULL);
	}
	table_print(table, r->out);
	report_more(r, threads->len, shown, "threads");
}

void report_openmp(const struct report *r)
{
	const struct openmp *openmp = r->openmp;

	if (!openmp)
		return;
	report_title(r, "OpenMP: %u thread%s worked for %s, waited for %s, and idled for %s",
		     openmp->threads->len, PLURAL(openmp->threads->len),
		     text_duration(openmp->work_ns).s, text_duration(openmp->wait_ns).s,
		     text_duration(openmp->idle_ns).s);
	print_waits(r);
	/* With kernel data, the overview's table of threads says as much. */
	if (!r->rows || r->summary->nr_absent)
		print_threads(r);
}

bool report_unseen_openmp(const struct report *r, bool prints)
{
	g_autoptr(GArray) runtimes = openmp_find_runtimes(r->rec);
	bool any = false;

	for (unsigned int i = 0; i < runtimes->len; i++) {
		g_autofree char *text =
			openmp_describe_unseen(&g_array_index(runtimes, struct openmp_runtime, i));

		any |= !!text;
		if (text && prints)
			paragraph(r->out, 0, 2, "%s", text);
	}
	return any;
}
