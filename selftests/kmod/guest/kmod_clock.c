// SPDX-License-Identifier: GPL-2.0
/* No duration is impossible: across migration, on another clock source, in a time namespace. */

#include "expect.h"
#include "libc/libc.h"

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/"

/* Move between CPUs while reading, and return the kind of clock. */
static uint32_t check_clock(void)
{
	struct raw_watch *watch = raw_create_ring(WATCH_RECORD, NULL, 1 << 20);
	struct ktau_cell before[KTAU_EV_FIRST_SYSCALL] = {}, after[KTAU_EV_FIRST_SYSCALL];
	uint64_t outer_ns = now_ns(), inner_ns, stamp, previous = 0;
	const struct ktau_container *container;
	const struct ktau_thread *thread;

	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
	container = raw_map(watch);
	inner_ns = now_ns();
	for (long round = 0; round < scaled(40, 1000); round++) {
		pin_to(round % 2);
		/* Unlike a reading, the bare clock is not held up to the last stamp. */
		stamp = container->last_ns;
		REQUIRE(raw_now(&container->clock) >= stamp);
		stamp = raw_now(&container->clock);
		sleep_ns(500 * US);
		REQUIRE(container->last_ns > stamp);

		stamp = raw_read(container, after, COUNT_OF(after));
		REQUIRE(stamp > previous);
		for (size_t cell = 0; cell < COUNT_OF(after); cell++)
			REQUIRE(after[cell].excl_ns >= before[cell].excl_ns);
		memcpy(before, after, sizeof(before));
		previous = stamp;
	}
	inner_ns = now_ns() - inner_ns;
	thread = raw_finish(watch, 0)->thread;
	outer_ns = now_ns() - outer_ns;
	REQUIRE(thread->end_ns - thread->start_ns >= inner_ns - inner_ns / 200);
	REQUIRE(thread->end_ns - thread->start_ns <= outer_ns + outer_ns / 200);
	return watch->info.clock.kind;
}

TEST(the_clock_starts_as_clock_monotonic)
{
	uint64_t before_ns, stamp, after_ns;
	struct raw_watch *watch = raw_create(0, NULL);

	before_ns = now_ns();
	stamp = raw_now(&watch->info.clock);
	after_ns = now_ns();
	EXPECT_GE(stamp + 20 * MS, before_ns);
	EXPECT_LE(stamp, after_ns + 20 * MS);
	EXPECT_EQ(watch->info.clock.offset, raw_create(0, NULL)->info.clock.offset);
}

static long job_check_clock(long unused)
{
	return check_clock();
}

/* In a process of its own, so that the watch goes with it. */
static uint32_t check_clock_in_child(void)
{
	struct actor *child = actor_fork();
	uint32_t kind = actor_do(child, job_check_clock, 0);

	actor_end(child);
	return kind;
}

static void enter_time_namespace(void)
{
	MUST(unshare(CLONE_NEWTIME));
	MUST(write_text("/proc/self/timens_offsets", "monotonic 100000 0"));
}

TEST(the_cycle_counter_holds_across_cpus_and_time_namespaces)
{
	EXPECT_EQ(KTAU_CLOCK_CYCLES, check_clock_in_child());
	enter_time_namespace();
	EXPECT_EQ(KTAU_CLOCK_CYCLES, check_clock_in_child());
}

TEST(so_does_the_monotonic_clock_on_another_clock_source)
{
	char *before = read_text(CLOCK_SOURCES "current_clocksource");

	if (!file_has(CLOCK_SOURCES "available_clocksource", "hpet"))
		SKIP(return, "missing kernel feature: the clock source hpet");
	raw_wait_idle();
	MUST(write_text(CLOCK_SOURCES "current_clocksource", "hpet"));
	/* As under kvm-clock, nothing now vouches for the counter unless the CPU does. */
	EXPECT_EQ(file_has("/proc/cpuinfo", "nonstop_tsc") ? KTAU_CLOCK_CYCLES : KTAU_CLOCK_MONOTONIC,
		  raw_info().clock_kind);
	MUST(write_number(KTAU_PARAMETER("cycles"), 0));
	EXPECT_EQ(KTAU_CLOCK_MONOTONIC, raw_info().clock_kind);
	EXPECT_EQ(KTAU_CLOCK_MONOTONIC, check_clock_in_child());
	enter_time_namespace();
	EXPECT_EQ(KTAU_CLOCK_MONOTONIC, check_clock_in_child());
	MUST(write_text(CLOCK_SOURCES "current_clocksource", before));
}

TEST_HARNESS_MAIN
