/* SPDX-License-Identifier: MIT */
/* The figures behind the page's chart: states, waits and culprits in each chosen interval. */
#ifndef KTAU_HTML_SERIES_H
#define KTAU_HTML_SERIES_H

#include "html.h"
#include "reader/intervals.h"

struct interval_sums {
	uint64_t state_ns[NR_STATES];
	uint64_t culprits_ns;
};

struct series_point {
	unsigned int interval;	/* from the first that is chosen */
	uint64_t ns;
	uint64_t calls;
};

enum series_kind {
	SERIES_WAIT,		/* of one reason, object and call */
	SERIES_WAKER,		/* the share of such a wait that one waker ended */
	SERIES_CULPRIT,
};

/* A row of the page's tables. It is kept with all its points or not at all, so its sums are exact. */
struct series {
	enum series_kind kind;
	const struct rd_cell *cell;	/* one of the waits, the waker or the culprit */
	struct series *wait;		/* of a waker */
	GPtrArray *wakers;		/* of a wait: struct series */
	GArray *points;			/* struct series_point, in order */
	uint64_t total_ns;
	double peak;			/* its largest rate in any interval */
	size_t bytes;			/* about what it adds to the page */
	bool kept;
};

struct chart {
	const struct rd_interval *intervals;
	struct interval_sums *sums;	/* for each of them */
	unsigned int first;		/* in rd_intervals() */
	unsigned int count;
	uint64_t origin_ns;		/* the start of the run, from which offsets count */
	bool with_idle;
	GPtrArray *series;		/* struct series, most time first */
};

/* A wait's only waker has the same points as the wait, so the page does without them. */
static inline bool series_is_only_waker(const struct series *series)
{
	return series->wait && series->wait->wakers->len == 1;
}

struct chart chart_load(const struct report *r);
void chart_clear(struct chart *chart);

/* List the states that have any time, from the bottom of the chart up. Returns how many. */
unsigned int chart_states(const struct chart *chart, unsigned int states[NR_STATES]);

/* The lines that history.js reads. */
void chart_put_data(const struct report *r, const struct chart *chart);

#endif /* KTAU_HTML_SERIES_H */
