// SPDX-License-Identifier: MIT
/* The text report: the overview that fits a page, or the sections that were asked for. */
#include <stdlib.h>

#include "print.h"

#define PAGE_LINES	60

static void print_options(const struct report *r)
{
	fprintf(r->out, "\nMore: ktau report --waits, --syscalls, --threads, %s, --regions, --all\n",
		r->job ? "--ranks" : "--processes");
}

/* The parts of the overview, in the order in which they are printed. */
enum part_id {
	HEADER, FINDINGS, EPISODES, JOB, JOB_DETAILS, OPENMP, BUDGET, WAITS, IDLE_WAITS, STALLS,
	SYSCALLS, FUNCTIONS, LONGEST, CULPRITS, PROCESSES, THREADS, REGIONS, REGION_CALLS, IO, VALUES,
	OPTIONS, FOOTER, NR_PARTS,
};

static void (*const printers[NR_PARTS])(const struct report *r) = {
	[HEADER] = report_header,
	[FINDINGS] = report_findings,
	[EPISODES] = report_episodes,
	[JOB] = report_job,
	[JOB_DETAILS] = report_job_details,
	[OPENMP] = report_openmp,
	[BUDGET] = report_budget,
	[WAITS] = report_waits,
	[IDLE_WAITS] = report_idle_waits,
	[STALLS] = report_stalls,
	[SYSCALLS] = report_syscalls,
	[FUNCTIONS] = report_functions,
	[LONGEST] = report_longest_syscalls,
	[CULPRITS] = report_culprits,
	[PROCESSES] = report_processes,
	[THREADS] = report_threads,
	[REGIONS] = report_region_table,
	[REGION_CALLS] = report_main_regions,
	[IO] = report_io,
	[VALUES] = report_values,
	[FOOTER] = report_footer,
	[OPTIONS] = print_options,
};

/* The overview always has these. */
static const enum part_id essentials[] = { HEADER, FINDINGS, JOB, IO, FOOTER, OPTIONS };

/*
 * These steps are tried in order, and each is taken if the page still has room for it. A later
 * step gives a part more rows. What the user chose to measure comes before what is always there.
 */
static const struct {
	enum part_id id;
	unsigned int rows;
} steps[] = {
	{ EPISODES, 1 }, { EPISODES, FEW_ROWS },
	{ OPENMP, FEW_ROWS },
	{ FUNCTIONS, FEW_ROWS }, { REGIONS, FEW_ROWS }, { BUDGET, FEW_ROWS },
	{ REGION_CALLS, FEW_ROWS }, { WAITS, FEW_ROWS }, { VALUES, FEW_ROWS },
	{ PROCESSES, FEW_ROWS }, { STALLS, FEW_ROWS }, { SYSCALLS, FEW_ROWS },
	{ THREADS, FEW_ROWS }, { IDLE_WAITS, 1 }, { EPISODES, MORE_ROWS },
	{ IO, MORE_ROWS }, { FUNCTIONS, MORE_ROWS }, { REGIONS, MORE_ROWS },
	{ REGION_CALLS, MORE_ROWS }, { JOB, MORE_ROWS }, { JOB_DETAILS, FEW_ROWS },
	{ PROCESSES, MORE_ROWS }, { SYSCALLS, MORE_ROWS }, { WAITS, MORE_ROWS },
	{ OPENMP, MORE_ROWS },
	{ CULPRITS, FEW_ROWS }, { THREADS, MORE_ROWS }, { VALUES, MANY_ROWS }, { LONGEST, FEW_ROWS },
	{ REGIONS, MANY_ROWS }, { REGION_CALLS, MANY_ROWS }, { FUNCTIONS, MANY_ROWS },
};

/* Returns what a part prints with so many rows, for free(). */
static char *render(const struct report *r, enum part_id id, unsigned int rows)
{
	struct report copy = *r;
	char *text = NULL;
	size_t size;

	copy.rows = rows;
	copy.out = open_memstream(&text, &size);
	if (!copy.out)
		g_error("out of memory");
	printers[id](&copy);
	fclose(copy.out);
	return text;
}

static unsigned int count_lines(const char *text)
{
	unsigned int count = 0;

	while (text && *text)
		count += *text++ == '\n';
	return count;
}

static void print_overview(const struct report *r)
{
	char *texts[NR_PARTS] = {};
	unsigned int lines = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(essentials); i++) {
		texts[essentials[i]] = render(r, essentials[i], FEW_ROWS);
		lines += count_lines(texts[essentials[i]]);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		char **kept = &texts[steps[i].id], *text = render(r, steps[i].id, steps[i].rows);
		unsigned int then = lines - count_lines(*kept) + count_lines(text);

		if (then <= PAGE_LINES) {
			free(*kept);
			*kept = g_steal_pointer(&text);
			lines = then;
		}
		free(text);
	}
	for (int id = 0; id < NR_PARTS; id++) {
		fputs(texts[id] ?: "", r->out);
		free(texts[id]);
	}
}

static void print_sections(const struct report *r, unsigned int sections)
{
	if (sections & REPORT_EPISODES)
		report_episodes(r);
	if (sections & REPORT_RANKS) {
		report_job(r);
		report_job_details(r);
	}
	if (sections & REPORT_REGIONS)
		report_regions(r);
	if (sections & REPORT_PROCESSES)
		report_processes(r);
	if (sections & REPORT_THREADS)
		report_threads(r);
	if (sections & REPORT_WAITS) {
		report_openmp(r);
		report_waits(r);
		report_culprits(r);
		report_stalls(r);
	}
	if (sections & REPORT_SYSCALLS) {
		report_syscalls(r);
		report_functions(r);
		report_longest_syscalls(r);
	}
	if (!r->sections && !r->region_glob)
		report_io(r);
	if (sections & REPORT_REGIONS && !r->region_glob)
		report_values(r);
}

void report_text(const struct report *r)
{
	if (!r->all && !r->sections && !r->region_glob) {
		print_overview(r);
		return;
	}
	report_header(r);
	if (!r->sections && !r->region_glob)
		report_findings(r);
	print_sections(r, r->region_glob ? r->sections | REPORT_REGIONS : r->sections ?: ~0U);
	report_footer(r);
}
