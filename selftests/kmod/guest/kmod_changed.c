// SPDX-License-Identifier: GPL-2.0
/* Snapshots of only the threads that have changed, and the renewal of a container. */

#include "expect.h"

#define SLEEPERS	20

static unsigned int count_changed(struct raw_watch *watch, pid_t tid)
{
	g_autoptr(GPtrArray) threads = raw_changed(watch);
	unsigned int count = 0;

	for (unsigned int i = 0; i < threads->len; i++)
		count += !tid || ((struct ktau_thread *)threads->pdata[i])->tid == (uint32_t)tid;
	return count;
}

static struct actor *watched_sleeper(struct raw_watch *watch)
{
	struct actor *actor = actor_fork();

	actor_settle(actor);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, actor->tid));
	return actor;
}

TEST(a_sleeper_is_given_twice_and_then_not_until_it_is_woken)
{
	struct raw_watch *watch = raw_create(WATCH_RECORD, NULL);
	struct actor *actors[SLEEPERS];

	for (int i = 0; i < SLEEPERS; i++)
		actors[i] = watched_sleeper(watch);
	EXPECT_EQ(SLEEPERS, count_changed(watch, 0));
	EXPECT_EQ(SLEEPERS, count_changed(watch, 0));
	EXPECT_EQ(0, count_changed(watch, 0));

	actor_do(actors[3], job_getppid, 1);
	actor_settle(actors[3]);
	EXPECT_EQ(1, count_changed(watch, actors[3]->tid));
	EXPECT_EQ(1, count_changed(watch, 0));
	EXPECT_EQ(0, count_changed(watch, 0));

	/* A dormant thread is in the usual snapshots, and may end or be detached. */
	g_free(raw_snapshot(watch, actors[4]->tid));
	EXPECT_EQ(KTAU_THREAD_DETACHED, raw_finish(watch, actors[4]->tid)->thread->state);
	for (int i = 0; i < SLEEPERS; i++)
		actor_end(actors[i]);
	WAIT_UNTIL(!raw_describe(watch)->nr_threads);
	EXPECT_EQ(0, count_changed(watch, 0));
}

TEST(each_watch_keeps_its_own_list)
{
	struct raw_watch *first = raw_create(WATCH_RECORD, NULL), *second = raw_create(0, NULL);
	struct actor *actor = watched_sleeper(first);

	MUST(raw_attach(second, KTAU_TARGET_THREAD, actor->tid));
	WAIT_UNTIL(!count_changed(first, 0));
	EXPECT_EQ(1, count_changed(second, 0));
	WAIT_UNTIL(!count_changed(second, 0));
	actor_do(actor, job_getppid, 1);
	EXPECT_EQ(1, count_changed(first, 0));
	EXPECT_EQ(1, count_changed(second, 0));
}

TEST(a_thread_that_never_enters_the_kernel_is_always_given)
{
	struct raw_watch *watch = raw_create(WATCH_RECORD, NULL);
	struct actor *actor = watched_sleeper(watch);

	WAIT_UNTIL(!count_changed(watch, 0));
	actor_begin(actor, job_spin, HANG_NS);
	for (int i = 0; i < 5; i++)
		EXPECT_EQ(1, count_changed(watch, 0));
	kill(actor->tid, SIGKILL);
}

TEST(the_sleep_that_is_under_way_has_a_marked_row_with_its_object)
{
	struct raw_watch *watch = raw_create(WATCH_RECORD, NULL);
	g_autoptr(GPtrArray) threads = NULL;
	const struct ktau_thread *thread;
	const struct ktau_wait_row *wait;
	unsigned int nr_open = 0;

	watched_sleeper(watch);
	count_changed(watch, 0);
	threads = raw_changed(watch);
	ASSERT_EQ(1, threads->len);
	thread = threads->pdata[0];
	for_each_row(wait, thread, waits) {
		if (!(wait->flags & KTAU_WAIT_OPEN))
			continue;
		nr_open++;
		EXPECT_EQ(thread->end_ns - thread->start_ns, wait->excl_ns);
		EXPECT_STRNE("", raw_string(thread, wait->object));
	}
	EXPECT_EQ(1, nr_open);
}

TEST(renewals_lose_no_time_and_no_call)
{
	struct raw_watch *watch = raw_create(WATCH_RECORD, NULL);
	struct actor *actor = watched_sleeper(watch);
	const unsigned int renewals = 50, calls = 100000;
	const struct ktau_thread *thread = NULL;
	uint64_t counted = 0;

	actor_begin(actor, job_getppid, calls);
	for (unsigned int i = 0; i < renewals; i++) {
		WAIT_UNTIL(!raw_renew(watch, actor->tid));
		sleep_ns(2 * MS);
	}
	actor_result(actor);
	raw_detach(watch, KTAU_TARGET_THREAD, actor->tid);
	for (unsigned int i = 0; i <= renewals; i++) {
		const struct ktau_thread *next = raw_ended(watch, actor->tid, i)->thread;

		EXPECT_EQ(i < renewals ? KTAU_THREAD_RENEWED : KTAU_THREAD_DETACHED, next->state);
		if (thread) {
			EXPECT_EQ(thread->end_ns, next->start_ns);
			EXPECT_STREQ(thread->program, next->program);
		}
		thread = next;
		counted += raw_named(watch, thread, "sys_getppid").calls;
	}
	EXPECT_EQ(calls, counted);
}

TEST(only_an_unmapped_container_is_renewed)
{
	struct raw_watch *watch = raw_create(WATCH_RECORD, NULL);

	EXPECT_EQ(-ESRCH, raw_renew(watch, gettid()));
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
	raw_map(watch);
	EXPECT_EQ(-EBUSY, raw_renew(watch, gettid()));
}

TEST_HARNESS_MAIN
