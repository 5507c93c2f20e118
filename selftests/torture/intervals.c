// SPDX-License-Identifier: GPL-2.0
/* Trials of what a collector does at each interval: snapshots of the changed threads, and renewals. */

#include <semaphore.h>

#include "actor.h"
#include "storm.h"

#define TURNS		3
#define CALLS		40
#define QUIET_ROUNDS	6

/* A thread that makes CALLS system calls in each turn that it is given. */
struct server {
	struct helper helper;
	sem_t asked, answered;
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static void run_server(void *argument)
{
	struct server *server = argument;

	for (int turn = 0; turn < TURNS; turn++) {
		await(&server->asked);
		job_getppid(CALLS);
		sem_post(&server->answered);
	}
	await(&server->asked);
}

static bool start_server(struct server *server, struct raw_watch *watch)
{
	sem_init(&server->asked, 0, 0);
	sem_init(&server->answered, 0, 0);
	return start_helper(&server->helper, watch, run_server, server);
}

static void end_server(struct server *server)
{
	sem_post(&server->asked);
	pthread_join(server->helper.thread, NULL);
	finish_trial(server->helper.watch);
}

/* The calls of the watch's only thread, or -1 if it is left out as unchanged. */
static long changed_calls(struct raw_watch *watch)
{
	g_autoptr(GPtrArray) threads = raw_changed(watch);

	check_snapshots(&watch->info, NULL, threads);
	REQUIRE(threads->len <= 1);
	return threads->len ? (long)raw_named(watch, threads->pdata[0], "sys_getppid").calls : -1;
}

/* A thread that has run is given, whether or not it was left out before. */
bool trial_changed(struct raw_watch *watch)
{
	bool left_out = false;
	struct server server;

	if (!start_server(&server, watch))
		return false;
	for (long turn = 1; turn <= TURNS; turn++) {
		for (int i = below(QUIET_ROUNDS); i; i--)
			left_out |= changed_calls(watch) < 0;
		sem_post(&server.asked);
		/* The round that sees all of the calls may come while the thread makes them, or later. */
		if (one_in(2) && changed_calls(watch) == turn * CALLS) {
			await(&server.answered);
			continue;
		}
		await(&server.answered);
		REQUIRE(changed_calls(watch) == turn * CALLS);
	}
	end_server(&server);
	return left_out;
}

/* The containers of a thread follow each other without a gap, and have each of its calls once. */
bool trial_renewals(struct raw_watch *watch)
{
	const struct ktau_thread *thread, *before = NULL;
	unsigned int renewals = 0;
	struct server server;
	uint64_t calls = 0;

	if (!start_server(&server, watch))
		return false;
	for (int turn = 0; turn < TURNS; turn++) {
		sem_post(&server.asked);
		for (int i = below(3); i; i--)
			renewals += !AT_RISK(raw_renew(watch, server.helper.tid));
		await(&server.answered);
	}
	end_server(&server);

	for (unsigned int i = 0; i <= renewals; i++, before = thread) {
		thread = last_snapshot(watch, server.helper.tid, i);
		REQUIRE(thread && (thread->state == KTAU_THREAD_RENEWED) == (i < renewals));
		REQUIRE(!before || before->end_ns == thread->start_ns);
		calls += raw_named(watch, thread, "sys_getppid").calls;
	}
	if (calls != TURNS * CALLS)
		give_up("%u renewals left %lu calls of %d", renewals, calls, TURNS * CALLS);
	return renewals;
}
