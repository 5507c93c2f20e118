/* SPDX-License-Identifier: MIT */
/* The state that the threads of a recording process share. */
#ifndef KTAU_TRACER_PROCESS_H
#define KTAU_TRACER_PROCESS_H

#include <pthread.h>

#include <ktau.h>
#include <urcu/list.h>

#include "arena/layout.h"
#include "base/error.h"
#include "events/eventlist.h"
#include "settings/settings.h"

/* Position-independent code reaches a hidden variable without going through the GOT. */
#define HIDDEN		__attribute__((visibility("hidden")))

#define ALWAYS_INLINE	inline __attribute__((always_inline))
#define OUT_OF_LINE	__attribute__((noinline))

/*
 * How this program records. The constructor fills it in before main(), and from then on any thread
 * reads it without a lock. A forked child inherits it, and may clear @records and @made_watch while
 * it has one thread.
 */
struct config {
	bool records;
	struct ktau_settings settings;	/* of its strings, only the collector stays valid */
	struct ktau_run run;
	char *const *command;
	char program[256];
	unsigned int status;		/* the KTAU_STATUS_* that never change */
	struct ktau_clock clock;
	struct ktau_watch_info watch;	/* its id is 0 without kernel data */
	struct ktau_eventlist list;
	bool made_watch;		/* this program did, and not an ancestor or a collector */
	uint8_t *selected;		/* NULL, or for each event a bit by enum rec_value */
	char no_kernel[KTAU_ERROR_MAX];	/* why there is no kernel data */
	pthread_key_t thread_key;

	/* Any thread may change these at any time, with uatomic_set(). */
	uint64_t throttle_calls;
	uint64_t throttle_ns;
	bool off;			/* by this program's ktau_control() */
};

/*
 * The recording of this process. The kernel zeroes it in a child, however that was forked. This
 * also unlocks the locks, so any inherited data that they guard must be valid after each single
 * store.
 *
 * Take the locks only in own work, and take @lock before @names_lock.
 */
struct process {
	pthread_mutex_t lock;		/* guards the fields that say so, and all writing */
	pthread_mutex_t names_lock;	/* guards the log of names, and appending to @arena */
	pthread_mutex_t start_lock;	/* held while a thread opens descriptors for its recorder */

	pthread_mutex_t filters_lock;	/* held, outside own work, while a filter is installed */
	int in_own_work;		/* atomic: not 0 while a thread is in own work */

	/* ktau_process_init() sets these once under @lock, and releases @generation last. */
	uint32_t generation;		/* 0 until then; it differs from every ancestor's */
	pid_t pid;
	uint64_t start_ns;

	bool has_arena;			/* released once, under both locks */
	bool handed_over;		/* a collector writes @arena; set once under @lock */
	bool standalone;		/* atomic: there is no collector, or it has gone */
	bool writing;			/* under @lock: this process has a file */
	bool ended;			/* set once under @lock */
	unsigned int spawned;		/* atomic: the threads and children started so far */
	uint64_t rings_bytes;		/* atomic: what its trace rings have grown by */
	unsigned int nr_exited;		/* under @lock: ended threads that are still in @threads */
	uint64_t nr_left_to_collector;	/* under @lock: ended threads for the collector to write */
	struct cds_list_head threads;	/* under @lock: every struct recorder */
	struct ktau_arena arena;
};

extern struct config ktau_config HIDDEN;
extern struct process *ktau_process HIDDEN;

/* Whether the process must write an arena out itself, given whether that was @handed_over. */
static inline bool ktau_is_self_written(bool handed_over)
{
	return !handed_over || uatomic_read(&ktau_process->standalone);
}

/* A bit of arena_head.off that the process sets as it exits. */
#define ARENA_ENDING	(1U << 2)

/*
 * Initialize ktau_process, unless that is done. Returns false in a vfork() child, which sees its
 * parent's. Call it in own work.
 */
bool ktau_process_init(void);

/* ktau_process_init(), and make the arena if there is none. False if the process cannot record. */
bool ktau_process_open(void);

/* The same for a public function, outside own work. It is cheap once there is an arena. */
bool ktau_process_ready(void);

/* Count a loss that belongs to no thread's arena. */
void ktau_process_lose(enum arena_loss cause);

/* Without a watch, store the current time on three clocks in the arena. Call it in own work. */
void ktau_process_note_clock(void);

/*
 * handover.c: send a message to the collector, with @fd unless that is negative, and close @fd.
 * Returns whether it was sent. Call it in own work.
 */
bool ktau_handover(enum ktau_handover_type type, int fd);

/* The collector lacks an arena, and so must not take the figures for whole if this is killed. */
void ktau_handover_missed(void);

/* lifecycle/start.c: the library's constructor. */
__attribute__((constructor(101))) void ktau_start(int argc, char **argv);

#endif /* KTAU_TRACER_PROCESS_H */
