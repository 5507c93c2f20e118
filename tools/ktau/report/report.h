/* SPDX-License-Identifier: MIT */
/* The forms of ktau report. html/ quotes some sections of text/, and json/ uses neither. */
#ifndef KTAU_REPORT_H
#define KTAU_REPORT_H

#include <stdio.h>

#include "analysis/findings.h"
#include "analysis/summary.h"
#include "util/json_writer.h"

/* What to print. The command that fills it in owns everything that it points to. */
struct report {
	FILE *out;
	struct rd_recording *rec;
	const GPtrArray *threads;	/* the threads to report on */
	const char *region_glob;	/* or NULL */
	bool all;			/* leave nothing out */
	bool io_expected;		/* show the I/O section even if no I/O was recorded */
	struct summary *summary;	/* of @threads; NULL for JSON */
	const struct job *job;		/* NULL without ranks, or if some threads were chosen */
	const GPtrArray *findings;	/* struct finding, of @threads */
};

void report_text(const struct report *r);
void report_tree(const struct report *r);
void report_io_alone(const struct report *r);
void report_json(const struct report *r);
void report_html(const struct report *r);

/* How many of @count rows to show in a table that has @usual rows without --all. */
unsigned int report_limit(const struct report *r, unsigned int count, unsigned int usual);
/* Whether --region selects this region. */
bool report_wants(const struct report *r, const char *region_name);

/* These write the members "lost", "io", and "stragglers" with "job". @job may be NULL. */
void report_json_lost(struct json_writer *w, const struct rd_recording *rec);
void report_json_io(struct json_writer *w, const struct report *r);
void report_json_job(struct json_writer *w, const struct job *job);

#endif /* KTAU_REPORT_H */
