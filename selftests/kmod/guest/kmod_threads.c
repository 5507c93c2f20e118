// SPDX-License-Identifier: GPL-2.0
/* Whom a watch covers: attach and detach, threads, children, exec, death, snapshots and joining. */

#include <sys/prctl.h>

#include "expect.h"

#define FUNCTIONS "ktau_fx_outer ktau_fx_sleep"

static struct raw_watch *watch;

/* Arming is slow in an emulator, so the cases share one set of probes. */
static void __attribute__((constructor)) keep_probes_armed(void)
{
	raw_create(0, FUNCTIONS);
}

static bool covered(pid_t tid)
{
	return raw_snapshot(watch, tid);
}

TEST(each_flag_covers_its_own_kind_of_descendant)
{
	for (uint32_t flags = 0; flags <= WATCH_FAMILY; flags++) {
		struct actor *thread, *child;

		watch = raw_watch_self(flags, NULL);
		thread = actor_thread();
		child = actor_fork();
		EXPECT_EQ(!!(flags & KTAU_WATCH_THREADS), covered(thread->tid));
		EXPECT_EQ(!!(flags & KTAU_WATCH_CHILDREN), covered(child->tid));
		EXPECT_EQ(1 + __builtin_popcount(flags), raw_describe(watch)->nr_threads);
		actor_end(thread);
		actor_end(child);
		raw_close(watch);
	}
}

static long job_start_grandchild(long count)
{
	pid_t pid = fork_child();

	if (!pid)
		_exit(job_getppid(count) + 42);
	reap(pid);
	return pid;
}

TEST(descendants_start_from_zero_and_keep_their_totals_when_they_end)
{
	struct actor *thread, *child;
	const struct ktau_thread *last;
	pid_t tid, grandchild;

	watch = raw_watch_self(WATCH_FAMILY | WATCH_RECORD, NULL);
	job_getppid(100);
	thread = actor_thread();
	child = actor_fork();
	actor_do(thread, job_getppid, 7);
	actor_do(child, job_getppid, 8);
	grandchild = actor_do(child, job_start_grandchild, 9);
	tid = thread->tid;
	actor_end(thread);
	kill_and_reap(child->tid);

	last = raw_ended(watch, tid, 0)->thread;
	EXPECT_CALLS(7, watch, last, "sys_getppid");
	EXPECT_EQ(getpid(), last->pid);
	EXPECT_EQ(KTAU_THREAD_EXITED, last->state);
	EXPECT_EQ(0, last->status);
	EXPECT_NO_LOSS(last);

	last = raw_ended(watch, child->tid, 0)->thread;
	EXPECT_CALLS(8, watch, last, "sys_getppid");
	EXPECT_EQ(child->tid, last->pid);
	EXPECT_EQ(SIGKILL, last->status);
	EXPECT_STREQ("kmod_threads", last->comm);
	EXPECT_STREQ("kmod_threads", last->program);

	last = raw_ended(watch, grandchild, 0)->thread;
	EXPECT_CALLS(9, watch, last, "sys_getppid");
	EXPECT_EQ(42 << 8, last->status);
	/* Neither the call that made it nor the one that ended it has both an entry and an exit. */
	EXPECT_CALLS(0, watch, last, "sys_clone");
	EXPECT_CALLS(0, watch, last, "sys_exit_group");
	EXPECT_GT(raw_named(watch, last, "sys_exit_group").incl_ns, 0);
	EXPECT_NO_LOSS(last);
	EXPECT_CALLS(100, watch, raw_snapshot(watch, 0), "sys_getppid");
}

static long job_exec(long unused)
{
	job_getppid(3);
	return MUST(execl(nothing_program(), "nothing", NULL));
}

TEST(exec_ends_one_container_and_starts_another)
{
	const struct ktau_thread *before, *after;
	struct actor *child = actor_fork();

	watch = raw_create_ring(WATCH_RECORD, NULL, 1 << 20);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, child->tid));
	actor_begin(child, job_exec, 0);
	ASSERT_EQ(0, reap(child->tid));
	before = raw_ended(watch, child->tid, 0)->thread;
	after = raw_ended(watch, child->tid, 1)->thread;

	EXPECT_EQ(KTAU_THREAD_EXECED, before->state);
	EXPECT_STREQ("kmod_threads", before->program);
	EXPECT_STREQ("kmod_threads", before->comm);
	EXPECT_CALLS(3, watch, before, "sys_getppid");
	EXPECT_CALLS(1, watch, before, "sys_execve");
	EXPECT_EQ(KTAU_THREAD_EXITED, after->state);
	EXPECT_STREQ("nothing-static", after->program);
	EXPECT_CALLS(0, watch, after, "sys_getppid");
	EXPECT_NE(before->msg.container, after->msg.container);
	EXPECT_LE(before->end_ns, after->start_ns);
	EXPECT_NO_LOSS(before);
	EXPECT_NO_LOSS(after);
}

TEST(a_failed_exec_changes_nothing)
{
	watch = raw_watch_self(WATCH_RECORD, NULL);
	EXPECT_EQ(-ENOENT, or_errno(execl("/nonexistent", "nonexistent", NULL)));
	EXPECT_CALLS(1, watch, raw_finish(watch, 0)->thread, "sys_execve");
	EXPECT_EQ(1, watch->histories->len);
}

TEST(the_exec_of_a_launch_keeps_its_container_but_the_next_does_not)
{
	struct ktau_target launch = { .size = sizeof(launch), .flags = KTAU_ATTACH_LAUNCH };
	const struct ktau_thread *first;
	pid_t pid;

	watch = raw_create(WATCH_RECORD, NULL);
	pid = fork_child();
	if (!pid) {
		MUST(raw_ioctl(watch->fd, KTAU_IOC_ATTACH, &launch));
		MUST(execl("/usr/bin/env", "env", "/bin/true", NULL));
	}
	ASSERT_EQ(0, reap(pid));
	first = raw_ended(watch, pid, 0)->thread;
	EXPECT_STREQ("env", first->program);
	EXPECT_EQ(KTAU_THREAD_EXECED, first->state);
	EXPECT_STREQ("true", raw_ended(watch, pid, 1)->thread->program);
	EXPECT_EQ(2, watch->histories->len);
}

static long job_exec_from_a_thread(long unused)
{
	actor_begin(actor_thread(), job_exec, 0);
	return job_sleep(HANG_NS);
}

TEST(a_second_thread_that_execs_goes_on_as_the_process)
{
	struct actor *child = actor_fork();
	unsigned int found = 0;

	watch = raw_create(KTAU_WATCH_THREADS | WATCH_RECORD, FUNCTIONS);
	MUST(raw_attach(watch, KTAU_TARGET_PROCESS, child->tid));
	actor_begin(child, job_exec_from_a_thread, 0);
	ASSERT_EQ(0, reap(child->tid));
	MUST(raw_detach(watch, KTAU_TARGET_ALL, 0));
	MUST(raw_drain(watch));

	ASSERT_EQ(3, watch->histories->len);
	for (unsigned int i = 0; i < 3; i++) {
		const struct ktau_thread *last = ((struct raw_history *)watch->histories->pdata[i])->thread;
		bool new_program = !strcmp(last->program, "nothing-static");
		bool execed = last->state == KTAU_THREAD_EXECED;

		EXPECT_EQ(child->tid, last->pid);
		EXPECT_EQ(!execed, last->tid == last->pid);
		EXPECT_CALLS(execed ? 3 : 0, watch, last, "sys_getppid");
		found |= 1 << (new_program + 2 * execed);
	}
	EXPECT_EQ(7, found);
}

static long job_start_threads(long count)
{
	while (count--)
		actor_thread();
	return 0;
}

static unsigned int count_threads(pid_t pid)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(g_free);

	MUST(raw_try_snapshots(watch, pid, threads));
	return threads->len;
}

TEST(a_process_is_attached_with_its_present_and_later_threads)
{
	struct actor *first = actor_fork(), *second = actor_fork();

	actor_do(first, job_start_threads, 20);
	watch = raw_create(KTAU_WATCH_THREADS | WATCH_RECORD, NULL);
	MUST(raw_attach(watch, KTAU_TARGET_PROCESS, first->tid));
	MUST(raw_attach(watch, KTAU_TARGET_PROCESS, second->tid));
	actor_do(first, job_start_threads, 4);
	EXPECT_EQ(25, count_threads(first->tid));
	EXPECT_EQ(1, count_threads(second->tid));
	EXPECT_EQ(26, count_threads(0));

	MUST(raw_detach(watch, KTAU_TARGET_PROCESS, first->tid));
	MUST(raw_drain(watch));
	EXPECT_EQ(25, watch->histories->len);
	EXPECT_EQ(1, raw_describe(watch)->nr_threads);
}

TEST(attaching_twice_changes_nothing_and_attaching_again_starts_from_zero)
{
	watch = raw_watch_self(WATCH_RECORD, NULL);
	job_getppid(2);
	EXPECT_EQ(0, raw_attach(watch, KTAU_TARGET_THREAD, 0));
	EXPECT_EQ(0, raw_attach(watch, KTAU_TARGET_PROCESS, 0));
	job_getppid(3);
	EXPECT_CALLS(5, watch, raw_finish(watch, 0)->thread, "sys_getppid");
	EXPECT_EQ(KTAU_THREAD_DETACHED, raw_ended(watch, gettid(), 0)->thread->state);

	job_getppid(10);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
	job_getppid(1);
	MUST(raw_detach(watch, KTAU_TARGET_THREAD, 0));
	EXPECT_CALLS(1, watch, raw_ended(watch, gettid(), 1)->thread, "sys_getppid");
}

TEST(detaching_all_ends_the_watch_for_good)
{
	struct actor *child;

	watch = raw_watch_self(WATCH_FAMILY | WATCH_RECORD, NULL);
	child = actor_fork();
	MUST(raw_detach(watch, KTAU_TARGET_ALL, 0));
	MUST(raw_drain(watch));
	EXPECT_EQ(2, watch->histories->len);
	actor_do(child, job_start_threads, 1);
	EXPECT_EQ(0, raw_describe(watch)->nr_threads);
}

TEST(attaching_all_covers_every_process_and_no_kernel_thread)
{
	struct actor *stranger = actor_fork_as(UID_SECOND);

	watch = raw_create(WATCH_FAMILY, NULL);
	MUST(raw_attach(watch, KTAU_TARGET_ALL, 0));
	EXPECT_TRUE(covered(1));
	EXPECT_TRUE(covered(stranger->tid));
	EXPECT_TRUE(covered(actor_fork()->tid));
	EXPECT_FALSE(covered(2));
}

TEST(a_system_call_that_is_under_way_at_the_attach_is_seen_but_no_function)
{
	struct actor *child = actor_fork();
	const struct ktau_thread *last;

	actor_begin(child, job_sleep, HANG_NS);
	WAIT_UNTIL(asleep_in(child->tid, SYS_ioctl));
	watch = raw_create_ring(WATCH_RECORD, FUNCTIONS, 1 << 20);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, child->tid));
	sleep_ns(20 * MS);
	kill_and_reap(child->tid);

	last = raw_ended(watch, child->tid, 0)->thread;
	EXPECT_EQ(0, raw_named(watch, last, "ktau_fx_sleep").incl_ns);
	EXPECT_BETWEEN(20 * MS, raw_named(watch, last, "sys_ioctl").incl_ns, HANG_NS);
	EXPECT_CALLS(1, watch, last, "sys_ioctl");
	EXPECT_BETWEEN(20 * MS, raw_totals(last, KTAU_EV_BLOCKED).excl_ns, HANG_NS);
	EXPECT_NO_LOSS(last);
}

TEST(a_second_watch_does_not_see_the_calls_that_are_open_in_the_first)
{
	struct raw_watch *first = raw_create(WATCH_RECORD, FUNCTIONS);
	struct actor *child = actor_fork();
	const struct ktau_thread *last;

	MUST(raw_attach(first, KTAU_TARGET_THREAD, child->tid));
	actor_begin(child, job_sleep, HANG_NS);
	WAIT_UNTIL(asleep_in(child->tid, SYS_ioctl));
	watch = raw_create(WATCH_RECORD, FUNCTIONS);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, child->tid));
	kill_and_reap(child->tid);

	last = raw_ended(watch, child->tid, 0)->thread;
	EXPECT_CALLS(0, watch, last, "ktau_fx_sleep");
	EXPECT_NO_LOSS(last);
	last = raw_ended(first, child->tid, 0)->thread;
	EXPECT_CALLS(1, first, last, "ktau_fx_sleep");
	EXPECT_NO_LOSS(last);
}

TEST(a_snapshot_shows_where_a_thread_sleeps_and_for_how_long)
{
	static const char *const expected[] = {
		"sys_ioctl", "ktau_fx_outer", "ktau_fx_sleep", "blocked",
	};
	const struct ktau_thread *first, *second;
	struct actor *child = actor_fork();
	const struct ktau_frame_row *frame;

	watch = raw_create(WATCH_RECORD, FUNCTIONS);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, child->tid));
	actor_begin(child, job_sleep, HANG_NS);
	WAIT_UNTIL(asleep_in(child->tid, SYS_ioctl));
	first = raw_snapshot(watch, child->tid);
	sleep_ns(20 * MS);
	second = raw_snapshot(watch, child->tid);

	EXPECT_EQ(KTAU_THREAD_LIVE, second->state);
	ASSERT_EQ(COUNT_OF(expected), second->frames.count);
	for_each_row(frame, second, frames) {
		struct ktau_event_row before = raw_totals(first, frame->cell);
		struct ktau_event_row after = raw_totals(second, frame->cell);

		EXPECT_STREQ(expected[frame_index], raw_name(watch, frame->cell));
		EXPECT_EQ(before.calls, after.calls);
		EXPECT_EQ(second->end_ns - first->end_ns, after.incl_ns - before.incl_ns);
	}
	EXPECT_BETWEEN(20 * MS, second->end_ns - first->end_ns, HANG_NS);
}

static long job_churn(long unused)
{
	for (;;) {
		fixture(FIXTURE_SLEEP, 2, .sleep_ns = 50 * US);
		fixture(FIXTURE_IRQ, 1);
		job_getppid(20);
		sched_yield();
	}
	return 0;
}

TEST(snapshots_of_a_busy_thread_are_never_torn_and_never_run_backwards)
{
	struct actor *child = actor_fork();
	struct ktau_thread *earlier, *later;

	watch = raw_create(WATCH_RECORD, FUNCTIONS);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, child->tid));
	actor_begin(child, job_churn, 0);
	earlier = raw_snapshot(watch, child->tid);
	for (long i = 0; i < scaled(40, 2000); i++) {
		sleep_ns(i % 4 * 100 * US);
		later = raw_snapshot(watch, child->tid);
		raw_check_progress(earlier, later);
		g_free(earlier);
		earlier = later;
	}
	EXPECT_GT(raw_named(watch, earlier, "ktau_fx_sleep").calls, 0);
}

TEST(a_busy_thread_can_be_attached_and_detached_at_any_moment)
{
	struct actor *child = actor_fork();
	long rounds = scaled(15, 500);

	watch = raw_create_ring(WATCH_RECORD, FUNCTIONS, 1 << 18);
	actor_begin(child, job_churn, 0);
	for (long i = 0; i < rounds; i++) {
		MUST(raw_attach(watch, KTAU_TARGET_THREAD, child->tid));
		sleep_ns(i % 8 * 300 * US);
		MUST(raw_detach(watch, KTAU_TARGET_THREAD, child->tid));
		MUST(raw_drain(watch));
	}
	EXPECT_EQ(rounds, watch->histories->len);
	EXPECT_EQ(0, raw_describe(watch)->lost[KTAU_LOST_EXITS]);
}

TEST(a_thread_is_in_four_watches_at_most)
{
	for (int i = 0; i < KTAU_THREAD_WATCHES; i++)
		watch = raw_watch_self(0, NULL);
	EXPECT_EQ(-EBUSY, raw_attach(raw_create(0, NULL), KTAU_TARGET_THREAD, 0));
	raw_close(watch);
	EXPECT_EQ(0, raw_attach(raw_create(0, NULL), KTAU_TARGET_THREAD, 0));
}

TEST(a_watch_lives_as_long_as_any_file_or_mapping)
{
	const struct ktau_container *container;
	struct raw_watch *joined;
	uint32_t cell, bytes;
	uint64_t id;

	watch = raw_watch_self(0, NULL);
	id = watch->info.id;
	bytes = watch->info.map_bytes;
	cell = raw_cell(watch, "sys_getppid");
	MUST(raw_join(id, &joined));
	raw_close(watch);
	container = raw_map(joined);
	raw_close(joined);

	job_getppid(6);
	EXPECT_EQ(6, raw_cells(container)[cell].calls);
	EXPECT_EQ(0, raw_join(id, NULL));
	MUST(munmap((void *)container, bytes));
	EXPECT_EQ(-ENOENT, raw_join(id, NULL));
}

TEST(a_forked_child_has_no_mapping_of_its_parents_container)
{
	const volatile struct ktau_container *container = raw_map(raw_watch_self(WATCH_FAMILY, NULL));
	pid_t pid = fork_child();

	if (!pid)
		_exit(or_errno(msync((void *)container, getpagesize(), MS_ASYNC)) != -ENOMEM);
	EXPECT_EQ(0, reap(pid));
}

TEST_HARNESS_MAIN
