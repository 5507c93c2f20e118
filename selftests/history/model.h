/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A model of the module, behind the real collector: made-up threads whose every nanosecond is known,
 * on a clock that the caller moves. A thread does one thing after another, from its @now_ns on.
 */
#ifndef SELFTESTS_MODEL_H
#define SELFTESTS_MODEL_H

#include "collector/collector.h"

enum model_event {
	SYS_CLONE = KTAU_EV_FIRST_SYSCALL,
	SYS_EPOLL_WAIT,
	SYS_FDATASYNC,
	SYS_FUTEX,
	SYS_READ,
	SYS_WAIT4,
	SYS_WRITE,
	MODEL_THROTTLED,
	MODEL_EVENTS = MODEL_THROTTLED + KTAU_NR_EXTRA,
};

extern const char *const model_event_names[MODEL_EVENTS];

/* The clock starts here, and the time of day at 2026-01-05 00:00:00 UTC. */
#define MODEL_START_NS	1000000000000ULL
#define MODEL_UNIX_NS	1767571200000000000ULL
/* By how much the time of day has been set forward. */
extern int64_t model_clock_set_ns;

/* Strings must outlast the model, and equal ones must be one pointer. */
struct model_who {
	enum ktau_culprit_kind kind;
	uint32_t id;
	const char *name;
};

struct model_sleep {
	enum model_event call;
	enum ktau_wait_reason reason;
	const char *object;		/* or NULL */
	const char *function;		/* of the program, for its stack; or NULL */
};

struct model_thread {
	uint64_t now_ns;
	uint32_t pid, tid, ppid;
	const char *program;
	struct account *account;	/* the model's own */
};

/* Told of all time. @name is a wait's object, a culprit's name, or NULL. */
typedef void model_witness(uint32_t event, const char *name, uint64_t from_ns, uint64_t ns);

/* The caller sets @interval_ns, @keep and @attached in @collector. @witness may be NULL. */
void model_start(struct collector *collector, const char *directory, model_witness *witness);
/* All threads that are not asleep have reached @now_ns. End an interval there. */
void model_tick(uint64_t now_ns);
/* Detach all threads, and end the file. */
void model_finish(uint64_t now_ns);

struct model_thread *model_spawn(const char *program, uint32_t pid, uint32_t tid, uint32_t ppid,
				 uint64_t now_ns);
/* It is freed. */
void model_exit(struct model_thread *t);

/* @function may be NULL. */
void model_compute(struct model_thread *t, uint64_t ns, const char *function);
/* System calls or faults on the CPU. */
void model_calls(struct model_thread *t, uint32_t event, uint64_t ns, uint64_t calls);
/* Waits for a CPU, or interrupts. */
void model_lose(struct model_thread *t, uint32_t event, struct model_who who, uint64_t ns, uint64_t calls);
void model_sleeps(struct model_thread *t, const struct model_sleep *sleep, struct model_who waker,
		  uint64_t ns, uint64_t calls);
/* One sleep, which may span intervals. */
void model_fall_asleep(struct model_thread *t, const struct model_sleep *sleep);
void model_wake(struct model_thread *t, struct model_who waker, uint64_t now_ns);
bool model_is_asleep(const struct model_thread *t);

#endif /* SELFTESTS_MODEL_H */
