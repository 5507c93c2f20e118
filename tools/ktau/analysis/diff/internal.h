/* SPDX-License-Identifier: MIT */
/* The steps of diff_new(). */
#ifndef KTAU_DIFF_INTERNAL_H
#define KTAU_DIFF_INTERNAL_H

#include "analysis/diff.h"

struct differ {
	struct diff *diff;
	struct rd_recording *recs[2];
	bool pair_programs;		/* each run has one, so their names need not agree */
	bool has_waits;			/* both runs say which waits were idle */
	struct findings_basis basis;
};

/* Names are compared as strings of the first run, so that a long one is stored once. */
static inline const char *diff_key(const struct differ *d, const char *name, bool root)
{
	return !name || (root && d->pair_programs) ? NULL : rd_intern(d->recs[0], name);
}

/* diff.c: add what a row of a usage gives to the busy and the waiting time. It may be negative. */
void diff_weigh_row(const struct differ *d, const struct rd_row *row, double ns[DIFF_FIGURES]);

/* rows.c: fill in the regions and events. */
void diff_list_rows(const struct differ *d);

/* margins.c: set the noise of all figures and rows, and that of the findings' basis. */
void diff_find_noise(struct differ *d);

#endif /* KTAU_DIFF_INTERNAL_H */
