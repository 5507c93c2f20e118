// SPDX-License-Identifier: GPL-2.0
/*
 * The whole kernel at once, which only the ftrace engine can probe.
 *
 * runs: ftrace
 */

#include <sys/socket.h>

#include "expect.h"

static long job_load(long unused)
{
	for (;;) {
		if (!fork_child())
			_exit(0);
		MUST(wait(NULL));
		g_free(read_text("/proc/self/stat"));
		fixture(FIXTURE_SOFTIRQ, 1);
		sleep_ns(5 * MS);
	}
	return 0;
}

static void expect_account(struct __test_metadata *_metadata, struct raw_watch *watch,
			   const struct ktau_thread *thread, const struct fixture_run *run)
{
	for (int function = 0; function < FX_COUNT; function++) {
		const struct fixture_times *own = &run->times[function];
		struct ktau_event_row row;

		if (!own->calls)
			continue;
		row = raw_named(watch, thread, fixture_names[function]);
		EXPECT_EQ(own->calls, row.calls);
		EXPECT_BETWEEN(own->inside_ns, row.incl_ns, own->outside_ns);
	}
}

TEST(every_function_at_once_keeps_exact_counts_and_can_be_removed_under_load)
{
	struct actor *load = actor_fork();
	struct raw_watch *watch = raw_create(WATCH_FAMILY | WATCH_RECORD, "*");
	struct fixture_run nest, irq, tail;
	const struct ktau_thread *thread;

	EXPECT_GT(watch->info.nr_events, 10000);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, load->tid));
	actor_begin(load, job_load, 0);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
	nest = fixture(FIXTURE_NEST, 20, .spin_ns = 50 * US);
	tail = fixture(FIXTURE_TAIL, 20);
	irq = fixture(FIXTURE_IRQ, 20);
	for (int i = 0; i < 33; i++)
		syscall(SYS_getpgid, 0);
	thread = raw_finish(watch, 0)->thread;

	expect_account(_metadata, watch, thread, &nest);
	expect_account(_metadata, watch, thread, &irq);
	EXPECT_CALLS(tail.result[0], watch, thread, "ktau_fx_tail_to");
	EXPECT_CALLS(33, watch, thread, SYSCALL_FUNCTION("getpgid"));
	EXPECT_CALLS(raw_totals(thread, KTAU_EV_FAULT).calls, watch, thread, "handle_mm_fault");
	EXPECT_GT(thread->events.count, 100);
	EXPECT_NO_LOSS(thread);

	raw_close(watch);
	raw_wait_idle();
}

TEST(locks_and_a_whole_subsystem_can_be_probed)
{
	struct raw_watch *watch = raw_watch_self(WATCH_RECORD, "*spin* tcp_*");
	const struct ktau_thread *thread;

	for (int i = 0; i < 5; i++)
		close(MUST(socket(AF_INET, SOCK_STREAM, 0)));
	sleep_ns(10 * MS);
	thread = raw_finish(watch, 0)->thread;
	EXPECT_CALLS(5, watch, thread, "tcp_close");
	EXPECT_NO_LOSS(thread);
}

TEST_HARNESS_MAIN
