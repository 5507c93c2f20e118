/* SPDX-License-Identifier: MIT */
/* The forms of ktau report. html/ quotes some sections of text/, and json/ uses neither. */
#ifndef KTAU_REPORT_H
#define KTAU_REPORT_H

#include <stdio.h>

#include "analysis/episodes.h"
#include "analysis/findings.h"
#include "analysis/openmp.h"
#include "analysis/stretch.h"
#include "analysis/summary.h"
#include "util/json_writer.h"

/* The sections of the text that an option asks for. */
enum report_section {
	REPORT_WAITS = 1 << 0,
	REPORT_SYSCALLS = 1 << 1,
	REPORT_THREADS = 1 << 2,
	REPORT_PROCESSES = 1 << 3,
	REPORT_REGIONS = 1 << 4,
	REPORT_RANKS = 1 << 5,
	REPORT_EPISODES = 1 << 6,
};

/* What to print. The command that fills it in owns everything that it points to. */
struct report {
	FILE *out;
	struct rd_recording *rec;
	const GPtrArray *threads;	/* the threads to report on */
	struct stretch_fit fit;		/* of the chosen intervals */
	const char *region_glob;	/* or NULL */
	bool all;			/* leave nothing out */
	unsigned int sections;		/* enum report_section; 0 for the overview, or for all */
	unsigned int rows;		/* within the overview, the most that a table has; else 0 */
	const char *const *arguments;	/* for the page: what names these runs and threads again */
	bool io_expected;		/* show the I/O section even if no I/O was recorded */
	struct summary *summary;	/* of @threads; NULL for JSON */
	const struct job *job;		/* NULL without ranks, or if some threads were chosen */
	const struct openmp *openmp;	/* of @threads; NULL if they entered no construct */
	const GPtrArray *findings;	/* struct finding, of @threads */
	const struct episodes *episodes;	/* of @threads; or NULL */
};

void report_text(const struct report *r);
void report_tree(const struct report *r);
void report_io_alone(const struct report *r);
void report_json(const struct report *r);
void report_html(const struct report *r);

/* Print @findings as numbered paragraphs. */
void report_list_findings(FILE *out, const GPtrArray *findings);

/* How many of @count rows to show in a table that has @usual rows without --all. */
unsigned int report_limit(const struct report *r, unsigned int count, unsigned int usual);
/* Whether --region selects this region. */
bool report_wants(const struct report *r, const char *region_name);

/* These write the members "lost", "io", and "stragglers" with "job". @job may be NULL. */
void report_json_lost(struct json_writer *w, const struct rd_recording *rec);
void report_json_io(struct json_writer *w, const struct report *r);
void report_json_job(struct json_writer *w, const struct job *job);
/* The member "stretch". */
void report_json_stretch(struct json_writer *w, struct rd_recording *rec, const struct stretch_fit *fit);
/* The members of one finding. */
void report_json_finding(struct json_writer *w, const struct finding *finding);

#endif /* KTAU_REPORT_H */
