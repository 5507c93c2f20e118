// SPDX-License-Identifier: GPL-2.0
/* Counters keep time on every clock source, and in a time namespace. */
#include <sched.h>

#include <kselftest_harness.h>

#include "api_counters.h"
#include "libc/libc.h"
#include "raw_netlink.h"

#define SOURCES	"/sys/devices/system/clocksource/clocksource0/"

/* Between two reads, the time counted lies between what passed inside them and outside them. */
static void check_time(void)
{
	uint64_t opened_ns = now_ns(), outer_ns, inner_ns, counted_ns;
	struct ktau_counters *c = must_open(WHOLE " sys_clock_nanosleep");
	struct ktau_reading first[4], last[4], user;

	outer_ns = now_ns();
	must_read(c, first);
	inner_ns = now_ns();
	REQUIRE(wall_ns(first) <= inner_ns - opened_ns);
	sleep_ns(30 * MS);
	pin_to(!sched_getcpu());
	spin_ns(30 * MS);
	inner_ns = now_ns() - inner_ns;
	REQUIRE(!ktau_counters_read(c, &user, 1));
	must_read(c, last);
	outer_ns = now_ns() - outer_ns;

	counted_ns = wall_ns(last) - wall_ns(first);
	if (counted_ns + slack(inner_ns) < inner_ns || counted_ns > outer_ns + slack(outer_ns))
		give_up("counted %lu ns, not %lu to %lu", counted_ns, inner_ns, outer_ns);
	REQUIRE(never_fell(first, last, 4) && never_fell(first, &user, 1) && never_fell(&user, last, 1));
	REQUIRE(last[3].calls == 1 && last[3].incl_ns >= 29 * MS && last[3].incl_ns <= counted_ns);
	ktau_counters_close(c);
}

/* Both return the wait status. */
static int check_in_child(void)
{
	pid_t child = fork_child();

	if (!child) {
		check_time();
		_exit(0);
	}
	return reap(child);
}

static int check_in_namespace(const char *offsets)
{
	pid_t child = fork_child();

	if (!child) {
		MUST(unshare(CLONE_NEWTIME));
		REQUIRE(!write_text("/proc/self/timens_offsets", offsets));
		_exit(!!check_in_child());
	}
	return reap(child);
}

TEST(time_adds_up_on_the_cycle_counter)
{
	EXPECT_EQ(0, check_in_child());
	EXPECT_EQ(0, check_in_namespace("monotonic 100000 0"));
}

TEST(time_adds_up_on_every_clock_source_without_it)
{
	char *original = read_text(SOURCES "current_clocksource");
	char *sources = read_text(SOURCES "available_clocksource");

	ASSERT_EQ(0, write_number(KTAU_PARAMETER("cycles"), 0));
	for (char *source = strtok(sources, "\n "); source; source = strtok(NULL, "\n ")) {
		raw_wait_idle();
		TH_LOG("on %s", source);
		EXPECT_EQ(0, write_text(SOURCES "current_clocksource", source));
		EXPECT_EQ(0, check_in_child());
		EXPECT_EQ(0, check_in_namespace("monotonic -1 0"));
	}
	EXPECT_EQ(0, write_text(SOURCES "current_clocksource", original));
}

TEST_HARNESS_MAIN
