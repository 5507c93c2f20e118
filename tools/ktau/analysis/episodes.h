/* SPDX-License-Identifier: MIT */
/* The stretches of a recording that stand out from the time around them. */
#ifndef KTAU_ANALYSIS_EPISODES_H
#define KTAU_ANALYSIS_EPISODES_H

#include "findings.h"
#include "reader/intervals.h"

#define EPISODES_MAX	100

/* Episodes with different causes may overlap. */
struct episode {
	struct rd_stretch stretch;	/* in rd_intervals() */
	uint64_t start_ns, end_ns;	/* of that, on the time line */
	int64_t unix_ns;		/* the time of day at @start_ns */
	uint64_t extra_ns;		/* the threads' time beyond the usual, of all its causes */
	unsigned int rank;		/* 0 for the one with most of that */
	struct finding finding;		/* what was unusual; its @ns is beyond the usual too */
};

struct episodes {
	GPtrArray *list;		/* struct episode: the costliest EPISODES_MAX, by start */
	unsigned int count;		/* with those that were left out */
};

/*
 * The episodes of @threads that reach into the chosen intervals. They are judged against the whole
 * run, so @threads should include those that are absent. Call episodes_free() before rd_close().
 */
struct episodes *episodes_find(struct rd_recording *rec, const GPtrArray *threads);
void episodes_free(struct episodes *episodes);

#endif /* KTAU_ANALYSIS_EPISODES_H */
