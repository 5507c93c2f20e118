/* SPDX-License-Identifier: MIT */
/*
 * One thread's trace records and kernel slices, as one stream.
 *
 * Whatever the files hold, times never fall, and enters and leaves of both kinds nest and balance.
 * The first step enters the root region. The last leave is the root's, and the totals of the
 * series follow it.
 *
 * If only some intervals are chosen (intervals.h), it is cut to those, and series count from their
 * start. Open no timeline of an absent thread, and close all before the next choice.
 */
#ifndef KTAU_READ_TIMELINE_H
#define KTAU_READ_TIMELINE_H

#include "reader.h"

enum rd_step_type {
	RD_ENTER,		/* region @name, number @id in its process (the root: 0); @again */
				/* means that the call was open before, across a gap or a fork */
	RD_LEAVE,		/* likewise, and @forced */
	RD_KERNEL_ENTER,	/* event @cell, on CPU @id; for a wait, the one that it left */
	RD_KERNEL_LEAVE,	/* event @cell, with @culprit or NULL */
	RD_COUNTER,		/* series number @id of the thread's watch now stands at @count */
	RD_GAP,			/* records are missing from here on; of the kernel's if @kernel */
	RD_RESUME,		/* up to here: @count of them, or 0 if that is not known */
	RD_VALUE,		/* @name, whose number is @id, is @number; and @monotonic */
	RD_MARK,		/* with the text @name, at @file and line @id */
	RD_MESSAGE,		/* @message */
	RD_CONTROL,		/* the thread switched recording off (@id 0) or on (1) */
};

struct rd_message {
	enum rec_message_kind kind;
	int32_t peer;		/* a rank */
	int32_t tag;
	uint64_t communicator;
	uint64_t order;		/* see struct rec_message */
	uint64_t bytes;
};

/* Only the fields that the type names are set. */
struct rd_step {
	enum rd_step_type type;
	uint32_t id;
	uint32_t event;		/* the reader's own: the number of a counter's @cell */
	uint64_t time_ns;	/* on the recording's time line */
	const char *name;
	const char *file;
	const struct rd_cell *cell;
	const struct rd_cell *culprit;
	uint64_t count;
	double number;
	struct rd_message message;
	bool again;
	bool forced;
	bool kernel;
	bool monotonic;
};

/* Leave the kernel's slices out, and do not read them. */
#define RD_TIMELINE_NO_KERNEL	(1U << 0)
/* For a look ahead: do not count in rd_timeline_progress(). */
#define RD_TIMELINE_NO_PROGRESS	(1U << 1)
/*
 * Series also move between the boundaries of regions: at each return to user code, by the slices,
 * and in a thread that has neither at the collector's checkpoints.
 */
#define RD_TIMELINE_FINE_SERIES	(1U << 2)
/* Whatever intervals are chosen; also for an absent thread. */
#define RD_TIMELINE_WHOLE	(1U << 3)

/* Its buffers are sized so that the timelines of all threads can be open at once. */
struct rd_timeline *rd_timeline_open(struct rd_recording *rec, const struct rd_thread *thread,
				     unsigned int flags);
/* The next step, or NULL after the last. It lasts until the next call, as a mark's text does. */
const struct rd_step *rd_timeline_next(struct rd_timeline *timeline);
void rd_timeline_close(struct rd_timeline *timeline);
const struct rd_thread *rd_timeline_thread(const struct rd_timeline *timeline);
/* Whether a step of the whole timeline at @time_ns is in the chosen intervals. */
bool rd_timeline_shows(const struct rd_thread *thread, uint64_t time_ns);

/* How much of rd_recording.trace_bytes all timelines have read so far. */
uint64_t rd_timeline_progress(const struct rd_recording *rec);

#endif /* KTAU_READ_TIMELINE_H */
