// SPDX-License-Identifier: GPL-2.0
/* Calls, inclusive and exclusive time of functions, against the fixture's own account. */

#include "expect.h"

#define MAX_DEPTH	112	/* of frames, up to which a function is admitted */
#define SPIN		(200 * US)

static struct raw_watch *watch;
static struct ktau_thread *thread;
static struct fixture_run run;

/* Arming is slow in an emulator, so the cases share one set of probes. */
static void __attribute__((constructor)) keep_probes_armed(void)
{
	raw_create(0, "ktau_fx_*");
}

#define measure(...) do {						\
	watch = raw_watch_self(WATCH_RECORD, "ktau_fx_*");		\
	run = fixture(__VA_ARGS__);					\
	thread = raw_finish(watch, 0)->thread;				\
} while (0)

static struct ktau_event_row totals(enum fixture_function function)
{
	return raw_named(watch, thread, fixture_names[function]);
}

/* The time that was taken from the thread, wherever it then was. */
static uint64_t disturbance(void)
{
	return raw_totals(thread, KTAU_EV_IRQ).excl_ns + raw_totals(thread, KTAU_EV_SOFTIRQ).excl_ns +
	       raw_totals(thread, KTAU_EV_SUM_SCHEDULE).excl_ns;
}

static void expect_own_account(struct __test_metadata *_metadata)
{
	for (int function = 0; function < FX_COUNT; function++) {
		const struct fixture_times *own = &run.times[function];

		EXPECT_EQ(own->calls, totals(function).calls)
			TH_LOG("of %s", fixture_names[function]);
		/* The caller of tail_from times the function that it jumps to as well. */
		if (own->outside_ns)
			EXPECT_BETWEEN(own->inside_ns, totals(function).incl_ns, own->outside_ns);
	}
	EXPECT_NO_LOSS(thread);
}

/* Its exclusive time is what its callees and the disturbance leave, and holds its own spin. */
static void expect_exclusive(struct __test_metadata *_metadata, enum fixture_function function,
			     uint64_t callees_ns)
{
	struct ktau_event_row row = totals(function);

	EXPECT_LE(row.excl_ns, row.incl_ns - callees_ns);
	EXPECT_GE(row.excl_ns + disturbance(), row.incl_ns - callees_ns);
	EXPECT_BETWEEN(row.calls * run.spin_ns, row.excl_ns + disturbance(), HANG_NS);
}

TEST(nested_calls_divide_the_time)
{
	measure(FIXTURE_NEST, 20, .spin_ns = SPIN);
	EXPECT_EQ(20, totals(FX_OUTER).calls);
	EXPECT_EQ(40, totals(FX_MIDDLE).calls);
	EXPECT_EQ(120, totals(FX_LEAF).calls);
	expect_own_account(_metadata);
	expect_exclusive(_metadata, FX_OUTER, totals(FX_MIDDLE).incl_ns);
	expect_exclusive(_metadata, FX_MIDDLE, totals(FX_LEAF).incl_ns);
	expect_exclusive(_metadata, FX_LEAF, 0);
	EXPECT_LT(totals(FX_OUTER).incl_ns, raw_named(watch, thread, "sys_ioctl").incl_ns);
}

TEST(recursion_counts_its_time_once)
{
	measure(FIXTURE_RECURSE, 10, .depth = 5, .spin_ns = SPIN);
	EXPECT_EQ(50, totals(FX_RECURSE).calls);
	expect_own_account(_metadata);
	expect_exclusive(_metadata, FX_OUTER, totals(FX_RECURSE).incl_ns);
	expect_exclusive(_metadata, FX_RECURSE, 0);
}

TEST(calls_past_the_depth_limit_are_counted_and_charged_to_the_deepest_frame)
{
	const struct ktau_path_row *path, *deepest = NULL;
	uint64_t too_deep = 2 + FIXTURE_MAX_DEPTH - MAX_DEPTH;	/* under sys_ioctl and outer */

	watch = raw_watch_self(WATCH_RECORD, "ktau_fx_*");
	fixture(FIXTURE_RECURSE, 2, .depth = FIXTURE_MAX_DEPTH, .spin_ns = SPIN);
	fixture(FIXTURE_NEST, 1);
	thread = raw_finish(watch, 0)->thread;

	EXPECT_EQ(2 * too_deep, thread->lost[KTAU_LOST_DEPTH]);
	EXPECT_EQ(2 * (FIXTURE_MAX_DEPTH - too_deep), totals(FX_RECURSE).calls);
	EXPECT_EQ(0, thread->lost[KTAU_LOST_EXITS]);
	EXPECT_EQ(3, totals(FX_OUTER).calls);
	EXPECT_EQ(6, totals(FX_LEAF).calls);

	for_each_row(path, thread, paths) {
		if (path->event == totals(FX_RECURSE).cell)
			deepest = path;
	}
	REQUIRE(deepest);
	EXPECT_BETWEEN(2 * (too_deep + 1) * SPIN, deepest->excl_ns + disturbance(), HANG_NS);
}

TEST(a_tail_call_closes_both_frames)
{
	measure(FIXTURE_TAIL, 25, .spin_ns = SPIN);
	ASSERT_EQ(25, run.result[0]);
	expect_own_account(_metadata);
	expect_exclusive(_metadata, FX_TAIL_FROM, totals(FX_TAIL_TO).incl_ns);
	expect_exclusive(_metadata, FX_TAIL_TO, 0);
}

TEST(a_sleep_is_inclusive_time_only)
{
	struct ktau_event_row sleep;

	measure(FIXTURE_SLEEP, 3, .sleep_ns = 40 * MS, .spin_ns = SPIN);
	sleep = totals(FX_SLEEP);
	expect_own_account(_metadata);
	expect_exclusive(_metadata, FX_SLEEP, 0);
	EXPECT_BETWEEN(120 * MS, sleep.incl_ns, HANG_NS);
	EXPECT_GT(raw_totals(thread, KTAU_EV_BLOCKED).excl_ns, 0);
	EXPECT_GT(sleep.incl_ns, sleep.excl_ns);
}

TEST(arguments_and_results_pass_through_unharmed)
{
	measure(FIXTURE_ARGS, 5, .depth = 100);
	EXPECT_EQ(55 * 100 + 385, run.result[0]);
	for (int i = 1; i <= 5; i++)
		EXPECT_EQ(100 + i, run.result[i]);
	expect_own_account(_metadata);
}

TEST(functions_in_an_interrupt_belong_to_the_thread_that_it_hit)
{
	measure(FIXTURE_IRQ, 10, .spin_ns = SPIN);
	EXPECT_EQ(10, totals(FX_IRQ_SECOND).calls);
	expect_own_account(_metadata);
	EXPECT_EQ(totals(FX_IRQ_FIRST).incl_ns, totals(FX_IRQ_FIRST).excl_ns);
	EXPECT_GE(raw_totals(thread, KTAU_EV_IRQ).incl_ns,
		  raw_totals(thread, KTAU_EV_IRQ).excl_ns + totals(FX_IRQ_FIRST).incl_ns +
		  totals(FX_IRQ_SECOND).incl_ns);
}

/* The kernel may leave a softirq to ksoftirqd, whose time it then is. */
TEST(functions_in_a_softirq_belong_to_the_thread_that_ran_it)
{
	measure(FIXTURE_SOFTIRQ, 10, .spin_ns = SPIN);
	EXPECT_EQ(run.result[0], totals(FX_TASKLET).calls);
	EXPECT_BETWEEN(run.result[0] * SPIN, totals(FX_TASKLET).incl_ns,
		       raw_totals(thread, KTAU_EV_SOFTIRQ).incl_ns);
}

TEST(a_lost_exit_is_counted_and_its_caller_closes_it)
{
	watch = raw_watch_self(WATCH_RECORD, "ktau_fx_*");
	MUST(write_number(KTAU_PARAMETER("drop_exits"), 1));
	run = fixture(FIXTURE_NEST, 3, .spin_ns = SPIN);
	thread = raw_finish(watch, 0)->thread;

	EXPECT_EQ(1, thread->lost[KTAU_LOST_EXITS]);
	EXPECT_EQ(18 - 1, totals(FX_LEAF).calls);
	EXPECT_EQ(6, totals(FX_MIDDLE).calls);
	EXPECT_EQ(3, totals(FX_OUTER).calls);
	EXPECT_LT(totals(FX_LEAF).incl_ns, totals(FX_MIDDLE).incl_ns);
	EXPECT_EQ(1, raw_describe(watch)->lost[KTAU_LOST_EXITS]);
}

TEST(a_lost_exit_is_closed_before_user_code_runs)
{
	uint64_t start_ns, call_ns;

	watch = raw_watch_self(WATCH_RECORD, "ktau_fx_*");
	MUST(write_number(KTAU_PARAMETER("drop_exits"), 1));
	start_ns = now_ns();
	fixture(FIXTURE_LEAF, 1);
	call_ns = now_ns() - start_ns;
	spin_ns(20 * MS);
	run = fixture(FIXTURE_LEAF, 4);
	thread = raw_finish(watch, 0)->thread;

	EXPECT_EQ(1, thread->lost[KTAU_LOST_EXITS]);
	EXPECT_EQ(4, totals(FX_LEAF).calls);
	EXPECT_BETWEEN(run.times[FX_LEAF].inside_ns, totals(FX_LEAF).incl_ns,
		       call_ns + run.times[FX_LEAF].outside_ns);
}

/* Where tracepoints mark system calls, some of these overlap only one end, and must be refused. */
TEST(functions_on_the_way_into_and_out_of_a_system_call_do_not_disturb_it)
{
	watch = raw_watch_self(WATCH_RECORD, "syscall_*");
	job_getppid(9);
	thread = raw_finish(watch, 0)->thread;
	EXPECT_CALLS(9, watch, thread, "sys_getppid");
	EXPECT_NO_LOSS(thread);
}

TEST(other_threads_add_nothing)
{
	struct actor *other = actor_thread();

	watch = raw_watch_self(WATCH_RECORD, "ktau_fx_*");
	actor_begin(other, job_nest, 500);
	run = fixture(FIXTURE_NEST, 7);
	actor_result(other);
	thread = raw_finish(watch, 0)->thread;
	expect_own_account(_metadata);
}

TEST(watches_of_one_thread_do_not_change_each_other)
{
	struct raw_watch *plain = raw_watch_self(KTAU_WATCH_COLLECT, NULL);
	struct raw_watch *outer = raw_watch_self(WATCH_RECORD, "ktau_fx_outer");
	struct raw_watch *leaf = raw_watch_self(KTAU_WATCH_COLLECT, "ktau_fx_leaf");
	struct ktau_event_row row;
	uint64_t outer_ns;

	measure(FIXTURE_NEST, 10, .spin_ns = SPIN);
	expect_own_account(_metadata);
	outer_ns = totals(FX_OUTER).incl_ns;

	/* To each, the functions that only the others selected are part of their callers. */
	watch = outer;
	thread = raw_finish(outer, 0)->thread;
	EXPECT_EQ(outer_ns, totals(FX_OUTER).incl_ns);
	expect_exclusive(_metadata, FX_OUTER, 0);

	watch = leaf;
	thread = raw_finish(leaf, 0)->thread;
	EXPECT_EQ(60, totals(FX_LEAF).calls);
	row = raw_named(leaf, thread, "sys_ioctl");
	EXPECT_BETWEEN(30 * SPIN, row.excl_ns + disturbance(), row.incl_ns + disturbance() -
		       totals(FX_LEAF).incl_ns);

	thread = raw_finish(plain, 0)->thread;
	EXPECT_GE(raw_named(plain, thread, "sys_ioctl").excl_ns + disturbance(), outer_ns);
}

TEST(the_mapping_agrees_with_the_snapshot)
{
	const struct ktau_container *container;
	const struct ktau_event_row *row;
	uint64_t kernel_ns = 0;

	watch = raw_watch_self(WATCH_RECORD, "ktau_fx_*");
	container = raw_map(watch);
	fixture(FIXTURE_NEST, 4, .spin_ns = SPIN);
	EXPECT_EQ(24, raw_cells(container)[raw_cell(watch, "ktau_fx_leaf")].calls);
	EXPECT_EQ(0, container->end_ns);
	thread = raw_finish(watch, 0)->thread;
	fixture(FIXTURE_NEST, 1);

	EXPECT_EQ(thread->msg.container, container->id);
	EXPECT_EQ(thread->start_ns, container->start_ns);
	EXPECT_EQ(thread->end_ns, container->end_ns);
	for_each_row(row, thread, events) {
		const struct ktau_cell *cell = &raw_cells(container)[row->cell];

		if (row->cell == KTAU_EV_USER)
			continue;
		EXPECT_EQ(row->calls, cell->calls);
		EXPECT_EQ(row->incl_ns, cell->incl_ns);
		EXPECT_EQ(row->excl_ns, cell->excl_ns);
		if (row->cell < KTAU_EV_SUM_SYSCALL || row->cell > KTAU_EV_SUM_KERNEL)
			kernel_ns += cell->excl_ns;
	}
	EXPECT_EQ(container->start_ns + kernel_ns, container->user_base_ns);
}

TEST_HARNESS_MAIN
