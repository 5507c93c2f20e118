/* SPDX-License-Identifier: MIT */
/*
 * A collector's history: it turns the snapshots of each interval into a REC_INTERVAL, and keeps the
 * file within its size by writing it anew with less detail.
 *
 * history.c writes the intervals, and threads.c makes their pieces. compact.c writes the file anew:
 * contents.c lists what the file holds, ended.c and sum*.c add up threads that have ended, merge.c
 * merges old intervals, and stacks.c keeps the stacks that matter most.
 */
#ifndef KTAU_HISTORY_H
#define KTAU_HISTORY_H

#include <glib.h>

#include "format/intervals.h"
#include "writer/writer.h"

#define HISTORY_MIN_KEEP	(128ULL << 10)

/* The states by which neighbouring intervals are told apart. */
enum history_state {
	HISTORY_USER,
	HISTORY_SYSCALLS,
	HISTORY_OTHER_KERNEL,
	HISTORY_INTERRUPTS,
	HISTORY_QUEUED,
	HISTORY_THROTTLED,
	HISTORY_WAITING,	/* in a wait that is not idle */
	HISTORY_STATES,
};

struct history_interval {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t realtime_ns;
	int64_t ns[HISTORY_STATES];
};

/* A collector owns it. It has no lock. */
struct history {
	/* The owner sets the first three before history_start(), and may change the next two. */
	struct rec_writer *writer;
	uint64_t keep;			/* the most bytes that the file may have, or 0 */
	const struct ktau_watch_info *watch;	/* zeros without one */
	/* All chunks of a thread are written if its last snapshot lies before this offset. */
	uint64_t settled;
	uint64_t unbounded_bytes;	/* without @keep, what intervals may take before they are merged */

	GHashTable *threads;		/* see threads.c */
	struct history_interval open;
	GByteArray *pieces;		/* of @open, and not yet written */
	GArray *intervals;		/* struct history_interval: those that the file has */
	uint64_t living_bytes;		/* of the latest snapshots of the threads that live */
	uint64_t nr_waiting;		/* threads in a sleep that is not idle */
	uint64_t nr_ended;		/* since the last compaction */
	uint64_t bytes;			/* of the file, that a compaction may reduce */
	uint64_t compacted_bytes;	/* the file's size after the last one */
	bool warned;			/* of a failed compaction, or that @keep is too small */
	GArray *rows[2];		/* scratch */
};

void history_start(struct history *h, const struct rec_clock *now);
void history_free(struct history *h);

/*
 * Take a thread's last snapshot, or one of KTAU_SNAPSHOT_CHANGED. Returns whether the file needs the
 * snapshot itself, because it tells something that the pieces cannot.
 */
bool history_add(struct history *h, const struct ktau_thread *thread);
/* That snapshot of a living thread could not be written, so the file needs the next one. */
void history_miss_snapshot(struct history *h, const struct ktau_thread *thread);

/* Write the pieces so far as a part of the open interval. */
void history_write_open(struct history *h, const struct rec_clock *now);
/* Write the open interval, and start the next. */
void history_close_interval(struct history *h, const struct rec_clock *now);

/* Whether it is time for history_compact(). */
bool history_is_full(const struct history *h);
/*
 * Replace the file by a smaller one with the same totals. Stacks that are written later must start a
 * new table. If this fails, it says so, and the file stays as it is.
 */
void history_compact(struct history *h, const struct rec_clock *now);

#endif /* KTAU_HISTORY_H */
