/* SPDX-License-Identifier: MIT */
/* The sections of the text report. */
#ifndef KTAU_REPORT_PRINT_H
#define KTAU_REPORT_PRINT_H

#include "report/report.h"
#include "util/text.h"

/* What was measured, and what is missing. */
void report_header(const struct report *r);
/* What was lost, and what measuring cost. */
void report_footer(const struct report *r);
void report_regions(const struct report *r);
/* Groups, values, marks and messages. */
void report_values(const struct report *r);
/* It prints nothing unless I/O was recorded or expected. */
void report_io(const struct report *r);
/* @job may be NULL. */
void report_job(const struct report *r, const struct job *job);

/* The limits of the job's analysis, as an array of sentences that the caller unrefs. */
GPtrArray *report_job_caveats(const struct report *r, const struct job *job);

void report_title(const struct report *r, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Print how many rows were left out, if @count is more than @shown. */
void report_more(const struct report *r, unsigned int count, unsigned int shown, const char *what);

#endif /* KTAU_REPORT_PRINT_H */
