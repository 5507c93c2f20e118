/* SPDX-License-Identifier: MIT */
/* What changed between the chosen intervals of two recordings. Each pair is before and after. */
#ifndef KTAU_ANALYSIS_DIFF_H
#define KTAU_ANALYSIS_DIFF_H

#include <math.h>

#include "findings.h"
#include "summary.h"

/* One figure of both runs. */
struct change {
	uint64_t ns[2];
	double noise;			/* in the unit of diff_value(); NAN if it is not known */
};

/* Of a region's own time, or of one event in it. */
struct diff_row {
	struct change change;
	const struct rd_region *region[2];	/* NULL where it did not run */
	const char *name;			/* the region's */
	bool root;
	const char *event;			/* NULL for all of its own time */
	uint64_t calls[2];
};

/* The figures of a whole run, which a threshold judges. */
enum diff_figure {
	DIFF_ELAPSED,
	DIFF_BUSY,	/* the threads' time, but for idle waits */
	DIFF_WAITING,	/* of that, off the CPU */
	DIFF_FIGURES,
};

extern const char *const diff_figure_names[DIFF_FIGURES];

/* The caller of diff_new() owns it. It points into the recordings, so call diff_free() first. */
struct diff {
	struct summary *runs[2];
	bool by_rate;
	bool by_event;			/* all threads have kernel data */
	bool noise_known;
	bool with_regions;		/* neither run is a stretch, which has none */
	bool own_functions[2];		/* it measured functions that the other did not */
	unsigned int nr_threads[2];
	struct change figures[DIFF_FIGURES];
	GPtrArray *regions, *events;	/* struct diff_row, by their change; those within the noise last */
	GPtrArray *findings;		/* struct finding */
};

/* Whether only rates compare: one of them ends where the measuring did, and not with its work. */
bool diff_wants_rates(struct rd_recording *const recs[2]);
struct diff *diff_new(struct rd_recording *const recs[2], bool by_rate,
		      void (*on_progress)(unsigned int done, unsigned int total));
void diff_free(struct diff *d);

/* How much of @amount there is in each second of a run. */
static inline double diff_rate(const struct diff *d, int side, uint64_t amount)
{
	return 1e9 * amount / MAX(d->figures[DIFF_ELAPSED].ns[side], 1);
}

/* What is compared: that rate, or @amount itself. */
static inline double diff_value(const struct diff *d, int side, uint64_t amount)
{
	return d->by_rate ? diff_rate(d, side, amount) : amount;
}

static inline double diff_growth(const struct diff *d, const struct change *change)
{
	return diff_value(d, 1, change->ns[1]) - diff_value(d, 0, change->ns[0]);
}

static inline bool diff_is_noise(const struct diff *d, const struct change *change)
{
	return fabs(diff_growth(d, change)) <= change->noise;
}

/* Whether the runs can be compared by @figure. */
bool diff_has_figure(const struct diff *d, enum diff_figure figure);
/* Its growth in percent. That of waiting is a share of the busy time before. */
double diff_percent(const struct diff *d, enum diff_figure figure);
/* The first figure that grew by more than @percent and by more than its noise; else DIFF_FIGURES. */
enum diff_figure diff_judge(const struct diff *d, double percent);

#endif /* KTAU_ANALYSIS_DIFF_H */
