/* SPDX-License-Identifier: MIT */
/* The forms of ktau diff. */
#ifndef KTAU_REPORT_DIFF_H
#define KTAU_REPORT_DIFF_H

#include "analysis/diff.h"
#include "report.h"

/* What to print. The command that fills it in owns everything that it points to. */
struct diff_report {
	FILE *out;
	const struct diff *diff;
	struct stretch_fit fits[2];
	bool all;			/* leave no row out */
	double threshold;		/* in percent; NAN if there is none to judge by */
};

void report_diff_text(const struct diff_report *r);
void report_diff_json(const struct diff_report *r);
/* A sentence on whether the threshold was exceeded, for g_free(). */
char *report_diff_verdict(const struct diff_report *r);

static inline const char *report_diff_directory(const struct diff_report *r, int side)
{
	return ((const struct rd_run *)r->diff->runs[side]->rec->runs->pdata[0])->directory;
}

#endif /* KTAU_REPORT_DIFF_H */
