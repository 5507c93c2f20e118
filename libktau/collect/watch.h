/* SPDX-License-Identifier: MIT */
/*
 * The kernel's side of a recording: its watch, and what comes out of it.
 *
 * @fd is an open device that has created or joined the watch. Functions return
 * 0 or a negative errno value. All but ktau_watch_create() are as safe as those
 * of writer.h, and exclude each other through the writer's lock.
 */
#ifndef KTAU_COLLECT_WATCH_H
#define KTAU_COLLECT_WATCH_H

#include "writer/writer.h"

struct ktau_arena;
struct ktau_eventlist;
struct ktau_settings;

/*
 * Make a recording's watch on @fd, covering nobody yet, and describe it in
 * @info. A failure leaves a message in ktau_last_error().
 */
int ktau_watch_create(int fd, const struct ktau_settings *settings,
		      struct ktau_eventlist *list, struct ktau_watch_info *info);

/* Write REC_WATCH: at the start, and again at the end for its losses. @list made the watch. */
int ktau_watch_write(int fd, const struct ktau_eventlist *list, struct rec_writer *writer);

/* This instant on three clocks. */
struct rec_clock ktau_clock_instant(const struct ktau_clock *clock);

/* Write REC_CLOCK, for the watch or process @id. */
int ktau_clock_write(const struct ktau_clock *clock, uint64_t id, struct rec_writer *writer);

/*
 * Copies messages to a writer, through the flight recorder if there is one.
 * One round, in this order, never drops a wanted slice:
 *
 *	ktau_drain_watch(drain, fd);
 *	for each thread's arena: ktau_drain_arena(drain, arena);
 *	ktau_drain_filter(drain);
 *
 * The flight recorder learns of slow calls from the arenas, so it must drain
 * those of all threads in the watch. Of other threads it keeps only the kernel
 * events that are themselves slow.
 *
 * Whoever owns the writer owns the drain, and the writer's lock guards all of it.
 */
struct rec_drain {
	struct rec_writer *writer;
	struct rec_buffer messages;
	struct rec_flight {
		uint64_t threshold_ns;		/* 0: all slices are written */
		size_t limit;			/* slices held back for one thread */
		struct rec_buffer threads;	/* struct flight_thread, by container */
	} flight;
	/* If set, sees each snapshot that is written. */
	void (*on_thread)(void *context, const struct ktau_thread *thread);
	/* If set, gets each sample. It holds raw stack bytes, so it is never written as it is. */
	void (*on_sample)(void *context, const struct ktau_sample *sample);
	void *context;
};

/* Overwrites all of @drain: a forked child calls it on its copy. */
void ktau_drain_init(struct rec_drain *drain, struct rec_writer *writer,
		     const struct ktau_settings *settings);

/* Take what read() has. If threads keep refilling the watch, -EAGAIN asks for another round. */
int ktau_drain_watch(struct rec_drain *drain, int fd);

/* ktau_arena_drain(), with the flight recorder watching. */
int ktau_drain_arena(struct rec_drain *drain, struct ktau_arena *arena);

/* Write the slices of the slow calls seen so far, and drop the oldest others past the limit. */
void ktau_drain_filter(struct rec_drain *drain);

/* Write a snapshot of each living thread of process @pid, or with 0 of the whole watch. */
int ktau_drain_snapshot(struct rec_drain *drain, int fd, uint32_t pid);

/* Pass each snapshot of KTAU_SNAPSHOT_CHANGED to @visit, as in struct ktau_receiver. None is written. */
int ktau_drain_changed(struct rec_drain *drain, int fd,
		       int (*visit)(void *context, const struct ktau_msg *message), void *context);

/* Write or drop all slices that are held back, and free their memory. @drain stays usable. */
void ktau_drain_finish(struct rec_drain *drain);

#endif /* KTAU_COLLECT_WATCH_H */
