/* SPDX-License-Identifier: MIT */
/*
 * A collector writes one file of a recording on behalf of the measured programs: what their watch
 * reports, and the arenas that they hand over. It works from GLib's main loop, and trusts nothing
 * that a program sends.
 */
#ifndef KTAU_COLLECTOR_H
#define KTAU_COLLECTOR_H

#include "collector/arenas.h"
#include "collector/file_sync.h"
#include "events/eventlist.h"
#include "history/history.h"
#include "metrics/metrics.h"

/*
 * A struct measure or one of ktaud's recordings owns it. It has no lock, because only the main loop
 * uses it, one callback at a time. A callback of the collector must not finish it, since its caller
 * goes on using it.
 */
struct collector {
	/* The owner sets these before collector_start(). It may set the last three later. */
	int device;			/* has the watch; or -1 */
	int listener;			/* of $KTAU_COLLECTOR; or -1 */
	struct ktau_eventlist list;	/* that made the watch */
	uint64_t key;			/* $KTAU_COLLECTOR_KEY, or 0 */
	uint64_t interval_ns;		/* 0 for a second */
	uint64_t keep;			/* the most bytes that the file may have, or 0 */
	struct metrics *metrics;	/* or NULL */
	bool attached;			/* the threads were running, and will be left running */
	pid_t leader;			/* the process that was started first */
	/* Called after each round. It must not finish the collector. */
	void (*after_round)(struct collector *collector);
	void *context;

	struct ktau_watch_info watch;	/* as of the last round; zeros without one */
	uint64_t written_lost[KTAU_LOST_MAX];	/* of the watch, as the file has them */
	struct rec_loss noted_lost[REC_WRITER_CAUSES];	/* likewise of the writer */
	struct rec_writer writer;
	struct rec_drain drain;
	struct arenas arenas;
	struct msg_server *server;
	struct unwinder *unwinder;	/* NULL unless the watch has KTAU_WATCH_STACKS */
	struct history history;
	struct file_sync sync;
	GArray *renewals;		/* uint32_t: threads that are to get new containers */
	GArray *flushes;		/* pid_t: processes that wait for kernel snapshots */
	unsigned int watch_source;
	unsigned int timer_source;
	int64_t start_us;
	int64_t cpu_offset_ns;		/* from this process's CPU time to that used in the run */
	int64_t round_due_us;
	int64_t interval_due_us;
	int64_t checkpoint_us;		/* of the last one, or 0 */
	bool checkpoint_due;		/* the next interval's snapshots are to be written whole */
	uint64_t min_profile_room;		/* the writer's first reserve for profiles */
	int forks_under_way;		/* without a watch: children that have yet to report */
	bool leader_has_arena;
};

/*
 * Open the file and start collecting. The descriptors, the list and the metrics then belong to
 * @collector. Returns 0, or a negative errno value with a sentence in ktau_last_error().
 */
int collector_start(struct collector *collector, const struct rec_origin *origin);

/* Read the watch, the socket and the arenas once. The main loop calls this when there is input. */
void collector_round(struct collector *collector);

/* Write all that has been measured so far. Stacks follow once they are unwound. */
void collector_flush(struct collector *collector);

/* Likewise, and wait for the stacks. A forked child may then take the collector over. */
void collector_settle(struct collector *collector);

/* Whether no thread is being measured and no arena is mapped. */
bool collector_is_idle(const struct collector *collector);

/*
 * Collect what is pending, and tell the programs that still run that collecting has stopped. The
 * writer can be used until collector_finish().
 */
void collector_stop(struct collector *collector);

/* Stop if need be, end the file with these REC_END_* flags, and free everything. */
void collector_finish(struct collector *collector, uint32_t flags);

/* wall_time_only.c: a program that has neither kernel data nor regions. */

struct wall_time_only {
	const char *path;
	uint32_t pid;
	uint64_t start_ns;	/* on KTAU_CLOCK_OWN */
	uint64_t end_ns;
	bool exited;		/* and was not killed */
};

void wall_time_only_write(const struct wall_time_only *info, struct rec_writer *writer);

#endif /* KTAU_COLLECTOR_H */
