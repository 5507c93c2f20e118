/* SPDX-License-Identifier: MIT */
/*
 * A recording over time. Its intervals follow each other without a gap, and add up to the run. What
 * was recorded without a history, as by an older release, is spread evenly over its thread's life.
 *
 * Call these only after any change to the processes' clocks.
 */
#ifndef KTAU_READ_INTERVALS_H
#define KTAU_READ_INTERVALS_H

#include "reader.h"

/* On the recording's time line. */
struct rd_interval {
	uint64_t start_ns;
	uint64_t end_ns;
	int64_t unix_ns;	/* the time of day at @start_ns, as the machine then had it */
};

#define rd_interval_at(intervals, i)	(&g_array_index(intervals, struct rd_interval, i))

/*
 * The index of the interval that @time_ns is in, or of the nearest. The elements may be of any struct
 * whose first member is the start, as a uint64_t.
 */
unsigned int rd_interval_search(const GArray *intervals, uint64_t time_ns);

/* Some intervals in a row. */
struct rd_stretch {
	unsigned int first;
	unsigned int count;
};

/* All struct rd_interval, whichever are chosen; there is at least one. They last until the close. */
const GArray *rd_intervals(struct rd_recording *rec);
/* The index of the interval that @time_ns is in, or of the nearest. */
unsigned int rd_interval_find(struct rd_recording *rec, uint64_t time_ns);

/*
 * From now on, the threads and their profiles are only what lies in @stretch; rec->partial says
 * whether that is less than the run. A partial profile has no regions and no latencies, and of the
 * longest calls and stalls those of the run that reach into the stretch. A thread with no time in it
 * is marked as absent. Timelines are cut to the stretch. Each call reads the whole history.
 */
void rd_choose(struct rd_recording *rec, struct rd_stretch stretch);
/* At first, all intervals are chosen. */
struct rd_stretch rd_chosen(struct rd_recording *rec);

/* Some of what a thread gained in an interval: events, sums, culprits, and waits without stacks. */
struct rd_gain {
	const struct rd_thread *thread;
	unsigned int interval;
	const struct rd_row *rows;	/* a cell may have several */
	uint32_t count;
};

/* Idle waits that fill whole intervals may be left out, which is far quicker with many of them. */
#define RD_SKIP_IDLE	(1U << 0)
/* Each wait gets the stacks that it mostly has in the whole run. */
#define RD_WITH_STACKS	(1U << 1)

/* Call @visit for all gains of @threads in the chosen intervals, in no order. */
void rd_intervals_visit(struct rd_recording *rec, const GPtrArray *threads, unsigned int flags,
			void (*visit)(void *context, const struct rd_gain *gain), void *context);

/* Their sum in each chosen interval: a GArray of struct rd_usage, for g_array_unref(). */
GArray *rd_intervals_load(struct rd_recording *rec, const GPtrArray *threads);

#endif /* KTAU_READ_INTERVALS_H */
