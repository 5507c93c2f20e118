/* SPDX-License-Identifier: MIT */
/* What the threads of a recording process share. */
#ifndef KTAU_TRACER_PROCESS_H
#define KTAU_TRACER_PROCESS_H

#include <pthread.h>

#include <ktau.h>
#include <urcu/list.h>

#include "arena/layout.h"
#include "base/error.h"
#include "events/eventlist.h"
#include "settings/settings.h"

/* Spares position-independent code the detour through the GOT. */
#define HIDDEN		__attribute__((visibility("hidden")))

#define ALWAYS_INLINE	inline __attribute__((always_inline))
#define OUT_OF_LINE	__attribute__((noinline))

/* Settled at the program's start, but for the last three, and inherited by forked children. */
struct config {
	bool records;
	struct ktau_settings settings;	/* of its strings only the collector lasts */
	struct ktau_run run;
	char *const *command;
	char program[256];
	unsigned int status;		/* the KTAU_STATUS_* that never change */
	struct ktau_clock clock;
	struct ktau_watch_info watch;	/* its id is 0 without kernel data */
	struct ktau_eventlist list;
	bool made_watch;		/* this program did, not an ancestor or a collector */
	uint8_t *selected;		/* NULL, or for each event a bit by enum rec_value */
	char no_kernel[KTAU_ERROR_MAX];
	pthread_key_t thread_key;

	uint64_t throttle_calls;
	uint64_t throttle_ns;
	bool off;			/* by this program's ktau_control() */
};

/*
 * The kernel zeroes this in a child, however it was forked. That unlocks the
 * locks too, so what they cover must be sound after each single store. Take
 * them only within own work, @lock before @names_lock.
 */
struct process {
	pthread_mutex_t lock;		/* covers the list of threads, and all writing */
	pthread_mutex_t names_lock;	/* covers the names, and appending to @arena */
	uint32_t generation;		/* differs from all ancestors'; 0 until adopted */
	pid_t pid;
	uint64_t start_ns;
	bool has_arena;
	bool handed_over;			/* a collector writes @arena */
	bool standalone;			/* there is no collector, or it has gone */
	bool writing;			/* this process has a file */
	bool ended;
	unsigned int spawned;		/* threads and children */
	unsigned int nr_exited;
	uint64_t nr_left_to_collector;		/* ended threads that were left to the collector */
	struct name *published;		/* the last name that is in @arena */
	struct cds_list_head threads;	/* struct recorder; valid once @generation is set */
	struct ktau_arena arena;
};

extern struct config ktau_config HIDDEN;
extern struct process *ktau_process HIDDEN;

/* In arena_head.off, beside what a collector may set. */
#define ARENA_ENDING	(1U << 2)

/*
 * work.c. In own work, system calls are quiet, signals wait, errno is kept and
 * region calls are ignored. It nests. All that follows needs it, unless it says
 * otherwise.
 */
struct work {
	uint64_t signals;
	int saved_errno;
	struct recorder *claimed;
};

void ktau_work_begin(struct work *work);
void ktau_work_end(const struct work *work);

/* memory.c */

/* Private, zeroed and pre-faulted, or NULL. @advice is for madvise(). */
void *ktau_alloc_pages(size_t bytes, int advice);

/*
 * Make an arena with room for @bytes of objects at first. With @fd it is a memfd
 * if that can be had, which the caller closes; else *@fd is negative.
 */
bool ktau_arena_create(struct ktau_arena *arena, const struct ktau_arena_identity *identity,
		       size_t bytes, int *fd);

/* A zeroed OBJ_PRIVATE of @bytes, header included, or NULL. Needs no own work. */
void *ktau_arena_alloc(struct ktau_arena *arena, size_t bytes);

/* Grow now if the next few objects would. Needs no own work. */
void ktau_arena_top_up(struct ktau_arena *arena);

static inline void ktau_object_publish(struct object *object, enum object_type type)
{
	store_release(&object->type, type);
}

/*
 * apart.c: call @function in a clone with these @flags, which shares this thread's memory and
 * thread-local data, and wait for it. Returns 0 or why there is no clone.
 */
int ktau_run_in_clone(int (*function)(void *argument), void *argument, int flags);

/* handover.c */

/* Send a message, with @fd unless that is negative, and close @fd. True if it went. */
bool ktau_handover(enum ktau_handover_type type, int fd);

/* process.c */

/* Own this process, if it is a fresh child. False in a vfork() child, which owns nothing. */
bool ktau_process_init(void);

/* Adopt it, and see that it has an arena. False if it cannot record. */
bool ktau_process_open(void);

/* The same for a public call: it needs no own work, and does none once there is an arena. */
bool ktau_process_ready(void);

/* Count a loss that no thread's arena can take. Needs no own work. */
void ktau_process_lose(enum arena_loss cause);

void ktau_process_note_clock(void);

/* join.c */

/* A device that has joined the recording's watch, or a negative errno value. */
int ktau_watch_open(void);

/* Map this thread's control page, unless it has it. */
int ktau_watch_map_hints(int fd);

/* Hold the watch for as long as this process runs this program. */
void ktau_watch_pin(int fd);

/* Join the ancestors' watch or make one, and fill in the config. Else say why in it. */
void ktau_watch_start(void);

/* output.c: a process that writes for itself. All take the process's lock. */

/* Start a file. Returns 0, or an error that ktau_last_error() explains. */
int ktau_output_start(void);
/* Empty the trace rings of @t, which may be NULL, and of the kernel. */
void ktau_output_traces(struct recorder *t);
/* The thread of @t has ended. Write @t unless a collector does, and free it. */
void ktau_output_thread(struct recorder *t);
/* Write all that no collector does. With @last, end the file. */
int ktau_output_all(bool last);

/* start.c: the library's constructor. */
void ktau_start(int argc, char **argv);

/* ending.c. These need no own work. */

void ktau_fork_prepare(void);
void ktau_fork_done(void);
void ktau_fork_child(void);
/* A thread or a child is about to start. */
void ktau_spawning(void);
void ktau_vforking(void);
/* Through exit() if @orderly, else through _exit(). */
void ktau_exiting(bool orderly);
/* @path is the program, if it is known. Returns whether a failure needs ktau_exec_failed(). */
bool ktau_execing(const char *path);
void ktau_exec_failed(void);

/* log.c and names.c */

extern uint32_t ktau_nr_regions HIDDEN;
extern uint32_t ktau_nr_quantities HIDDEN;

/* A ktau_quantity_t is the quantity's number, above the flags that samples need. */
#define QUANTITY_SHIFT	3

/* Copy new names to the arena of the process. Needs the names' lock. */
void ktau_names_publish(void);

/* enlist.c: give a new recording to ktaud, if one runs. True if that is now the collector. */
bool ktau_daemon_register(void);

/* tau.c */

/* Whether TAU's files are wanted. The @first process of a recording then sees to them. */
bool ktau_tau_start(bool first);
/* When the recording is written. */
void ktau_tau_finish(void);

#endif /* KTAU_TRACER_PROCESS_H */
