/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's interface, used without libktau. Functions that return an int give 0 or -errno; the
 * others give up on an error. Every snapshot and slice that passes through here is checked against
 * the rules of <linux/ktau.h>, conservation among them.
 */
#ifndef SELFTESTS_RAW_H
#define SELFTESTS_RAW_H

#include <glib.h>
#include <linux/ktau.h>

#include "support.h"

#define WATCH_FAMILY	(KTAU_WATCH_THREADS | KTAU_WATCH_CHILDREN)
#define WATCH_RECORD	(KTAU_WATCH_PROFILE | KTAU_WATCH_COLLECT | KTAU_WATCH_WAITS | KTAU_WATCH_STACKS)

struct raw_watch {
	int fd;
	struct ktau_watch_info info;	/* as of the last raw_describe() */
	GPtrArray *events;		/* struct ktau_event_desc, by cell; read when first needed */
	GPtrArray *histories;		/* struct raw_history, as raw_drain() met them */
	GHashTable *history_by_id;
	GPtrArray *samples;		/* struct ktau_sample, likewise */
};

/* What read() has told about one container. */
struct raw_history {
	uint64_t id;
	struct ktau_thread *thread;	/* the latest snapshot */
	GArray *slices;			/* struct ktau_slice */
};

/* raw.c: watches */

int raw_open(void);
int raw_ioctl(int fd, unsigned long command, void *request);
struct ktau_info raw_info(void);
bool on_kretprobes(void);

/* A new array of struct ktau_event_desc. */
GPtrArray *raw_query(int fd, enum ktau_events_query query, const void *key);
const char *raw_module_of(const struct ktau_event_desc *event);

/* A new array of the ids that match "[MODULE:]GLOB ...", without the unsafe and the gone. */
GArray *raw_functions(const char *patterns);

/* @patterns may be NULL. Without @out, the watch is closed again. */
int raw_try_create(struct ktau_create create, const char *patterns, struct raw_watch **out);
struct raw_watch *raw_create(uint32_t flags, const char *patterns);
struct raw_watch *raw_create_ring(uint32_t flags, const char *patterns, uint32_t ring_bytes);
/* Create a watch that covers the calling thread. */
struct raw_watch *raw_watch_self(uint32_t flags, const char *patterns);
int raw_join(uint64_t id, struct raw_watch **out);
void raw_close(struct raw_watch *watch);

const struct ktau_watch_info *raw_describe(struct raw_watch *watch);
int raw_attach(struct raw_watch *watch, enum ktau_target_scope scope, pid_t pid);
int raw_renew(struct raw_watch *watch, pid_t tid);
int raw_detach(struct raw_watch *watch, enum ktau_target_scope scope, pid_t pid);
/* KTAU_IOC_CGROUP, for the cgroup @path below @directory. @path may be NULL. */
int raw_follow(struct raw_watch *watch, const char *directory, const char *path, uint32_t flags);

/* The first cell of the event "[MODULE:]name", and the reverse. */
uint32_t raw_cell(struct raw_watch *watch, const char *name);
const char *raw_name(struct raw_watch *watch, uint32_t cell);

/* raw_map.c: the calling thread's container */

const struct ktau_container *raw_map(struct raw_watch *watch);
struct ktau_hints *raw_map_hints(struct raw_watch *watch);
const struct ktau_cell *raw_cells(const struct ktau_container *container);
uint64_t raw_now(const struct ktau_clock *clock);

/* Copy the first @count cells at one instant, with KTAU_EV_USER filled in. Returns the instant. */
uint64_t raw_read(const struct ktau_container *container, struct ktau_cell *cells, size_t count);

/* raw_messages.c: snapshots and slices */

/* Add the living threads of process @pid, or of all, to @threads, which must free with g_free(). */
int raw_try_snapshots(struct raw_watch *watch, pid_t pid, GPtrArray *threads);
/* Likewise the snapshots that KTAU_SNAPSHOT_CHANGED gives, and a new array of them. */
int raw_try_changed(struct raw_watch *watch, GPtrArray *threads);
GPtrArray *raw_changed(struct raw_watch *watch);
/* A new snapshot of thread @tid, or of the caller if that is 0. NULL if it is not covered. */
struct ktau_thread *raw_snapshot(struct raw_watch *watch, pid_t tid);

/* Read every waiting message into @watch->histories. */
int raw_drain(struct raw_watch *watch);
/* Wait for the end of the @nth container (from 0) that ends with the thread id @tid. */
struct raw_history *raw_ended(struct raw_watch *watch, pid_t tid, unsigned int nth);
/* End the cover of @tid, or of the caller, in a KTAU_WATCH_COLLECT watch. */
struct raw_history *raw_finish(struct raw_watch *watch, pid_t tid);

static inline const void *raw_row(const struct ktau_thread *thread, const struct ktau_array *table,
				  uint32_t index)
{
	return (const char *)thread + table->offset + (size_t)index * table->stride;
}

#define for_each_row(row, thread, table)						\
	for (uint32_t row##_index = 0; row##_index < (thread)->table.count &&		\
	     ((row) = raw_row(thread, &(thread)->table, row##_index)); row##_index++)

/* An event's totals, which are zero if it has no row. */
struct ktau_event_row raw_totals(const struct ktau_thread *thread, uint32_t cell);
struct ktau_event_row raw_named(struct raw_watch *watch, const struct ktau_thread *thread,
				const char *name);
/* Whether the event is open. */
bool raw_inside(const struct ktau_thread *thread, uint32_t cell);

/* raw_check.c: the rules. These give up at the first that is broken. */

uint32_t raw_extra(const struct ktau_watch_info *info, enum ktau_extra_event event);
const char *raw_string(const struct ktau_thread *thread, uint32_t offset);
void raw_check_thread(const struct ktau_watch_info *info, const struct ktau_thread *thread);
void raw_check_sample(const struct ktau_watch_info *info, const struct ktau_sample *sample);
void raw_check_progress(const struct ktau_thread *earlier, const struct ktau_thread *later);
void raw_check_slices(const struct ktau_watch_info *info, const struct raw_history *history);

#endif /* SELFTESTS_RAW_H */
