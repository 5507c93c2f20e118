// SPDX-License-Identifier: GPL-2.0

#include <glib.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actor.h"
#include "support.h"

struct order {
	actor_job *job;
	long argument;
};

static void *obey(void *argument)
{
	int fd = ((struct actor *)argument)->actor_end;
	long result = gettid();
	struct order order;

	for (;;) {
		MUST(write(fd, &result, sizeof(result)));
		if (TEMP_FAILURE_RETRY(read(fd, &order, sizeof(order))) <= 0)
			_exit(0);
		result = order.job(order.argument);
	}
}

static struct actor *actor_new(void)
{
	struct actor *actor = g_new0(struct actor, 1);
	int ends[2];

	MUST(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
	actor->test_end = ends[0];
	actor->actor_end = ends[1];
	return actor;
}

struct actor *actor_fork(void)
{
	struct actor *actor = actor_new();

	actor->tid = fork_child();
	if (!actor->tid) {
		close(actor->test_end);
		obey(actor);
	}
	close(actor->actor_end);
	actor->actor_end = -1;
	actor_result(actor);
	return actor;
}

static long job_become(long uid)
{
	become_user(uid, true);
	return 0;
}

struct actor *actor_fork_as(uid_t uid)
{
	struct actor *actor = actor_fork();

	actor_do(actor, job_become, uid);
	return actor;
}

struct actor *actor_thread(void)
{
	struct actor *actor = actor_new();
	pthread_t thread;

	REQUIRE(!pthread_create(&thread, NULL, obey, actor));
	actor->tid = actor_result(actor);
	return actor;
}

void actor_begin(struct actor *actor, actor_job *job, long argument)
{
	struct order order = { job, argument };

	MUST(write(actor->test_end, &order, sizeof(order)));
}

long actor_result(struct actor *actor)
{
	long result;

	if (TEMP_FAILURE_RETRY(read(actor->test_end, &result, sizeof(result))) != sizeof(result))
		give_up("actor %d has died", actor->tid);
	return result;
}

long actor_do(struct actor *actor, actor_job *job, long argument)
{
	actor_begin(actor, job, argument);
	return actor_result(actor);
}

void actor_settle(struct actor *actor)
{
	WAIT_UNTIL(asleep_in(actor->tid, SYS_read));
}

static long job_exit(long status)
{
	return syscall(SYS_exit, status);
}

void actor_end(struct actor *actor)
{
	actor_begin(actor, job_exit, 0);
	if (actor->actor_end < 0) {
		REQUIRE(reap(actor->tid) == 0);
	} else {
		WAIT_UNTIL(tgkill(getpid(), actor->tid, 0));
		close(actor->actor_end);
	}
	close(actor->test_end);
	g_free(actor);
}

long job_getppid(long count)
{
	while (count--)
		syscall(SYS_getppid);
	return 0;
}

long job_pin(long cpu)
{
	pin_to(cpu);
	return 0;
}

long job_spin(long ns)
{
	spin_ns(ns);
	return 0;
}
