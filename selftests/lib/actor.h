/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An actor is a child process or a thread that runs the test's functions when it is told to, and
 * sleeps in read() between them. A child sees the test's memory as it was at actor_fork().
 */
#ifndef SELFTESTS_ACTOR_H
#define SELFTESTS_ACTOR_H

#include <sys/types.h>

struct actor {
	pid_t tid;
	int test_end;
	int actor_end;
};

typedef long actor_job(long argument);

/* The first is a process of the test's user; the second one of @uid, in the device's group. */
struct actor *actor_fork(void);
struct actor *actor_fork_as(uid_t uid);
struct actor *actor_thread(void);

/* actor_do() is the other two in one. */
void actor_begin(struct actor *actor, actor_job *job, long argument);
long actor_result(struct actor *actor);
long actor_do(struct actor *actor, actor_job *job, long argument);

/* Wait until it sleeps between jobs. */
void actor_settle(struct actor *actor);

/* Make it leave by the system call exit, wait until it is gone, and free it. */
void actor_end(struct actor *actor);

/* Jobs that many tests need. */
long job_getppid(long count);
long job_pin(long cpu);
long job_spin(long ns);

#endif /* SELFTESTS_ACTOR_H */
