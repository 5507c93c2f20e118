/* SPDX-License-Identifier: MIT */
/* Looking at threads as they run: what ktau dump and ktau top share. */
#ifndef KTAU_INSPECT_H
#define KTAU_INSPECT_H

#include <stdbool.h>

#include <glib.h>

#include "events/eventlist.h"
#include "reader/tables.h"

static inline bool inspect_is_sum(uint32_t cell)
{
	return cell >= KTAU_EV_SUM_SYSCALL && cell <= KTAU_EV_SUM_KERNEL;
}

/* How deep the thread's open events nest. A thread with none is in the one event user. */
uint32_t inspect_depth(const struct ktau_thread *thread);
/* The open event at @level, from the outermost at 0. */
struct ktau_frame_row inspect_frame(const struct ktau_thread *thread, uint32_t level);

/*
 * Add a struct ktau_thread, for g_free(), to @threads for each living thread of
 * process @pid in the watch of @fd, or with 0 for all. Returns 0 or an error
 * with a sentence.
 */
int inspect_live_threads(GPtrArray *threads, int fd, const struct ktau_watch_info *info,
			 uint32_t pid);

/* Likewise take the last snapshots out of a KTAU_WATCH_COLLECT watch. */
int inspect_ended_threads(GPtrArray *threads, int fd, const struct ktau_watch_info *info);

/* Order struct ktau_event_row by exclusive time, the longest first. */
int inspect_by_time(const void *a, const void *b);

/* Print a table of the first @limit of @rows, with their shares of @whole_ns. */
void inspect_print_events(const GArray *rows, unsigned int limit,
			  const struct ktau_eventlist *events, uint64_t whole_ns);

/* Print a line "lost: ...", unless all of @lost, by enum ktau_loss, is zero. */
void inspect_print_lost(const uint64_t *lost);

/* These exit with EXIT_USAGE on bad text. A number without a unit is seconds. */
uint64_t inspect_parse_interval(const char *text);
/* Turn the @count operands in @argv into a new array of different uint32_t. */
GArray *inspect_parse_pids(int count, char **argv);

#endif /* KTAU_INSPECT_H */
