/* SPDX-License-Identifier: MIT */
/* The forms of a report, and the sections of the text. */
#ifndef KTAU_REPORT_PRINT_H
#define KTAU_REPORT_PRINT_H

#include <stdio.h>

#include "analysis/summary.h"
#include "util/text.h"

struct job;

struct report {
	FILE *out;
	struct rd_recording *rec;
	const GPtrArray *threads;	/* those to report on */
	const char *region_glob;	/* or NULL */
	bool all;			/* leave nothing out */
	bool io_expected;		/* show the I/O section even if nothing was recorded for it */
	struct summary *summary;	/* of @threads; not for JSON */
	const struct job *job; /* NULL without ranks, or if only some threads are asked for */
};

void report_text(const struct report *r);
void report_tree(const struct report *r);
void report_json(const struct report *r);
void report_html(const struct report *r);

/* What was measured, and what is missing. */
void report_head(const struct report *r);
/* What was lost, and the cost. */
void report_foot(const struct report *r);
void report_regions(const struct report *r);
void report_tallies(const struct report *r);

void report_title(const struct report *r, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* How many of @count rows a table shows that is @usual long without --all. */
unsigned int report_limit(const struct report *r, unsigned int count, unsigned int usual);
/* Says so if @count is more than @shown. */
void report_more(const struct report *r, unsigned int count, unsigned int shown, const char *what);
bool report_wants(const struct report *r, const char *region_name);

#endif /* KTAU_REPORT_PRINT_H */
