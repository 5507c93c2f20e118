/* SPDX-License-Identifier: MIT */
/*
 * A recording's history: what each thread gained in each interval, and the sums that take the place
 * of threads that have ended.
 */
#ifndef KTAU_FORMAT_INTERVALS_H
#define KTAU_FORMAT_INTERVALS_H

#include "format.h"

/* A writer's count of the REC_INTERVAL that it could not write. The totals do not suffer. */
#define REC_LOST_INTERVALS	"intervals"
/* Its counts of the threads whose regions, or kernel slices, went when they were summed. */
#define REC_LOST_REGIONS	"regions_of_ended_threads"
#define REC_LOST_TIMELINES	"timelines_of_ended_threads"

/*
 * The id is a watch's. Its intervals are in order, and each starts where the one before ended.
 * Chunks with the same @start_ns are parts of one interval, which ends with the last of them.
 */
struct rec_interval {
	struct rec_chunk chunk;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t realtime_ns;		/* Unix time at @end_ns */
	struct ktau_array pieces;	/* bytes */
};

/*
 * A piece is a part of one thread's time. The pieces of a container add up to its last snapshot,
 * and its latest snapshot defines their cells. A thread that only sleeps has no piece until it wakes.
 *
 * A piece is a run of numbers in unsigned LEB128. One that may be negative is in zigzag form.
 *
 *	the bytes that follow
 *	its kind
 *	the container's id less the watch's, modulo 2^64
 *	when it starts, less the interval's @start_ns; this may be negative
 *	the time from then to its end
 *	how much time it holds: that, unless it is a sum or was merged
 *	its time in user
 *	how often the kernel was entered, by a system call, a fault or an interrupt
 *
 * Rows fill the rest, by rising cell. None is for user.
 *
 *	the cell, less that of the row before
 *	calls
 *	exclusive time
 *	0 without inclusive time; else 1 more than the inclusive less the exclusive time, in zigzag form
 */
enum rec_piece_kind {
	REC_PIECE_GAINS,	/* what the thread gained in this interval */
	/* The part of a sleep that lay in earlier intervals. Each nanosecond adds its rows once. */
	REC_PIECE_SLEEP,
	/*
	 * Likewise for a sleep that is under way, whose end is given as its start. It lasts to the end
	 * of the last interval, unless the container has a later piece or snapshot.
	 */
	REC_PIECE_OPEN_SLEEP,
	REC_PIECE_KINDS,
};

/*
 * The container with this id is no thread. Its snapshot is the sum of threads of one program that
 * have ended, and has the ids 0. Its events add up to their time, whatever its start and end are.
 */
struct rec_sum {
	struct rec_chunk chunk;
	uint64_t nr_threads;
	uint64_t nr_processes;
	struct ktau_array names;	/* one string each: some of the threads' names */
};

#endif /* KTAU_FORMAT_INTERVALS_H */
