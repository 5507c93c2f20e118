/* SPDX-License-Identifier: MIT */
/* The sections of the text report. */
#ifndef KTAU_REPORT_PRINT_H
#define KTAU_REPORT_PRINT_H

#include "report/report.h"
#include "util/text.h"

/* The sizes that a table can have in the overview. */
#define FEW_ROWS	3
#define MORE_ROWS	8
#define MANY_ROWS	12

/* What was measured, and what is missing. */
void report_header(const struct report *r);
/* What was lost, and what measuring cost. */
void report_footer(const struct report *r);
void report_findings(const struct report *r);
/* Unless they were asked for, it prints nothing if there are none. */
void report_episodes(const struct report *r);

/* All regions and programs that --region selects. */
void report_regions(const struct report *r);
/* For the overview: the time of all threads, the table of regions, and the calls of a few. */
void report_budget(const struct report *r);
void report_region_table(const struct report *r);
void report_main_regions(const struct report *r);
void report_region_budget(const struct report *r, const struct summary_region *region);

void report_waits(const struct report *r);
/* For the overview. It prints nothing unless the run was mostly idle. */
void report_idle_waits(const struct report *r);
void report_culprits(const struct report *r);
void report_stalls(const struct report *r);

/* A table of the system calls or the functions of @usage, which covers @ns. */
void report_events(const struct report *r, const struct rd_usage *usage, uint64_t ns,
		   enum rd_cell_kind kind, unsigned int usual);
void report_syscalls(const struct report *r);
void report_functions(const struct report *r);
void report_longest_syscalls(const struct report *r);

void report_threads(const struct report *r);
/* "threads"; or "rows" if a thread has several, one for each program that it ran. */
const char *report_thread_rows(const struct report *r);
void report_processes(const struct report *r);

/* Where the threads of OpenMP waited, if there are any. */
void report_openmp(const struct report *r);
/* Whether a runtime of OpenMP was not measured. If it @prints, it also says why. */
bool report_unseen_openmp(const struct report *r, bool prints);

/* Groups, values, marks and messages. */
void report_values(const struct report *r);
/* It prints nothing unless I/O was recorded or expected. */
void report_io(const struct report *r);
/* What held the job back; and its collectives and spread. Without a job they print nothing. */
void report_job(const struct report *r);
void report_job_details(const struct report *r);

/* The limits of the job's analysis, as an array of sentences that the caller unrefs. */
GPtrArray *report_job_caveats(const struct report *r, const struct job *job);

void report_title(const struct report *r, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Print how many rows were left out, if @count is more than @shown. */
void report_more(const struct report *r, unsigned int count, unsigned int shown, const char *what);
/* What shares are of: @ns without its @idle_ns, unless nothing is left or --all was given. */
uint64_t report_whole_ns(const struct report *r, uint64_t ns, uint64_t idle_ns);
/* Whether the overview has no room for so small a part of @whole_ns. */
bool report_is_minor(const struct report *r, uint64_t ns, uint64_t whole_ns);

#endif /* KTAU_REPORT_PRINT_H */
