/* SPDX-License-Identifier: MIT */
/*
 * The boundaries between a recording's intervals, and stretches in words. Boundary N is the start of
 * interval N, and the last is the end of the recording. An offset counts from boundary 0.
 *
 * Whatever is printed here means the same boundary when it is given to --since or --until.
 */
#ifndef KTAU_ANALYSIS_STRETCH_H
#define KTAU_ANALYSIS_STRETCH_H

#include "reader/intervals.h"

/* No offset is larger than this, and no Unix time than twice this, so sums do not overflow. */
#define STRETCH_MAX_NS		(1LL << 61)

/* How the chosen intervals relate to the times that were asked for. Start with zeros. */
struct stretch_fit {
	bool asked;
	bool wider;
	uint64_t cut_ns;	/* the longest interval that reaches beyond those times */
	bool merged;		/* it was made of older ones */
};

int64_t boundary_offset_ns(struct rd_recording *rec, unsigned int boundary);
int64_t boundary_unix_ns(struct rd_recording *rec, unsigned int boundary);
/* The interval that holds @offset_ns, or the nearest. */
unsigned int boundary_before(struct rd_recording *rec, int64_t offset_ns);
/* The nearest boundary if it is within @slack_ns; else -1. */
int boundary_near(struct rd_recording *rec, int64_t offset_ns, int64_t slack_ns);

/* These return a string for g_free(). */

/* In the local time zone, by a format of g_date_time_format(). */
char *stretch_clock_text(int64_t unix_ns, const char *format);
/* "45s", "1h30m", "2d0.25s": to the millisecond. */
char *stretch_length_text(int64_t ns);
/* "03:12:05", with milliseconds only if they are needed to tell it from its neighbours. */
char *boundary_time_text(struct rd_recording *rec, unsigned int boundary, bool with_date);
/* "1m30s"; likewise. */
char *boundary_offset_text(struct rd_recording *rec, unsigned int boundary);
/* "2026-01-05 03:12:05 to 03:12:07 UTC" */
char *stretch_times_text(struct rd_recording *rec, struct rd_stretch stretch);
/* The times of the chosen intervals, and their offsets. */
char *stretch_chosen_text(struct rd_recording *rec);

/* Whether the recording has regions or values, and the choice of intervals leaves them out. */
bool stretch_lacks_regions(const struct rd_recording *rec);
/* The sentence that says so. */
extern const char stretch_no_regions[];
/* A sentence on why the chosen intervals are more than was asked for, for g_free(); or NULL. */
char *stretch_why_wider(struct rd_recording *rec, const struct stretch_fit *fit);

/* The threads that have time in the chosen intervals, for g_ptr_array_unref(). */
GPtrArray *stretch_threads(const struct rd_recording *rec);

#endif /* KTAU_ANALYSIS_STRETCH_H */
