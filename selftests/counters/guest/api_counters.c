// SPDX-License-Identifier: GPL-2.0
/* The counter API gives known answers. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>

#include "api_counters.h"
#include "fixture.h"

static bool agrees(const struct ktau_reading *reading, const struct fixture_times *own)
{
	return reading->calls == own->calls &&
	       reading->incl_ns + slack(own->inside_ns) >= own->inside_ns &&
	       reading->incl_ns <= own->outside_ns + slack(own->outside_ns);
}

TEST(functions_agree_with_the_fixture)
{
	enum { OUTER, MIDDLE, LEAF, RECURSE, SLEEP, FROM, TO, BLOCKED, COUNT };
	struct ktau_counters *c = must_open("ktau_fx_outer ktau_fx_middle ktau_fx_leaf ktau_fx_recurse ktau_fx_sleep ktau_fx_tail_* blocked");
	struct ktau_reading r[COUNT];
	struct fixture_run run;

	ASSERT_EQ((size_t)COUNT, ktau_counters_size(c));
	run = fixture(FIXTURE_NEST, 10, .spin_ns = 200 * US);
	must_read(c, r);
	EXPECT_EQ(60U, r[LEAF].calls);
	EXPECT_TRUE(agrees(&r[OUTER], &run.times[FX_OUTER]));
	EXPECT_TRUE(agrees(&r[MIDDLE], &run.times[FX_MIDDLE]));
	EXPECT_TRUE(agrees(&r[LEAF], &run.times[FX_LEAF]));
	EXPECT_LE(r[OUTER].excl_ns + r[MIDDLE].incl_ns, r[OUTER].incl_ns);
	EXPECT_LE(r[MIDDLE].excl_ns + r[LEAF].incl_ns, r[MIDDLE].incl_ns);
	EXPECT_GT(r[OUTER].excl_ns, 0U);

	run = fixture(FIXTURE_RECURSE, 2, .depth = 5, .spin_ns = 200 * US);
	must_read(c, r);
	EXPECT_EQ(10U, r[RECURSE].calls);
	EXPECT_TRUE(agrees(&r[RECURSE], &run.times[FX_RECURSE]));

	run = fixture(FIXTURE_SLEEP, 1, .sleep_ns = 100 * MS);
	fixture(FIXTURE_TAIL, 7);
	must_read(c, r);
	EXPECT_TRUE(agrees(&r[SLEEP], &run.times[FX_SLEEP]));
	EXPECT_GE(r[SLEEP].incl_ns, 99 * MS);
	EXPECT_GT(r[BLOCKED].excl_ns, 0U);
	EXPECT_LT(r[SLEEP].excl_ns, r[SLEEP].incl_ns);
	EXPECT_EQ(7U, r[FROM].calls);
	EXPECT_EQ(7U, r[TO].calls);
	ktau_counters_close(c);
}

TEST(counters_start_from_zero_and_sets_are_independent)
{
	struct ktau_counters *first = must_open("sys_getppid"), *second;
	struct ktau_reading r[3];

	syscall(SYS_getppid);
	second = must_open("syscall NUM_sys_getppid,sys_getppid");
	must_read(second, r);
	EXPECT_EQ(0U, r[0].calls + r[0].incl_ns + r[0].excl_ns);

	for (int i = 0; i < 100; i++)
		syscall(SYS_getppid);
	must_read(second, r);
	EXPECT_EQ(100U, r[0].calls);
	EXPECT_EQ(0, memcmp(&r[0], &r[1], sizeof(*r)));
	EXPECT_EQ(0, memcmp(&r[1], &r[2], sizeof(*r)));
	ktau_counters_close(second);
	must_read(first, r);
	EXPECT_EQ(101U, r[0].calls);
	ktau_counters_close(first);
}

TEST(counts_agree_with_getrusage)
{
	enum { FAULT, BLOCKED, PREEMPTED, COUNT, PAGES = 200 };
	struct ktau_counters *c = must_open("fault blocked preempted");
	char *pages = mmap(NULL, PAGES * getpagesize(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ktau_reading r[4][COUNT] = {};
	struct rusage before = {}, after = {};

	/* The first round brings in this code. KTAU is read just outside getrusage, and just inside. */
	for (int round = 0; round < 2; round++) {
		MUST(madvise(pages, PAGES * getpagesize(), MADV_DONTNEED));
		must_read(c, r[0]);
		getrusage(RUSAGE_THREAD, &before);
		must_read(c, r[1]);
		for (int i = 0; i < PAGES; i++)
			pages[i * getpagesize()] = 1;
		for (int i = 0; i < 10; i++)
			sleep_ns(5 * MS);
		must_read(c, r[2]);
		getrusage(RUSAGE_THREAD, &after);
		must_read(c, r[3]);
	}
	EXPECT_EQ((uint64_t)PAGES, r[2][FAULT].calls - r[1][FAULT].calls);
	EXPECT_EQ(PAGES, after.ru_minflt - before.ru_minflt);
	EXPECT_GT(after.ru_nvcsw, before.ru_nvcsw);
	EXPECT_EQ((uint64_t)(after.ru_nvcsw - before.ru_nvcsw), r[2][BLOCKED].calls - r[1][BLOCKED].calls);
	EXPECT_GE((uint64_t)(after.ru_nivcsw - before.ru_nivcsw),
		  r[2][PREEMPTED].calls - r[1][PREEMPTED].calls);
	EXPECT_LE((uint64_t)(after.ru_nivcsw - before.ru_nivcsw),
		  r[3][PREEMPTED].calls - r[0][PREEMPTED].calls);
	ktau_counters_close(c);
}

TEST(arguments_are_checked_and_nothing_is_left_behind)
{
	int lowest = MUST(dup(0));
	struct ktau_reading r[3] = { [1].calls = 77 };
	struct ktau_counters *c;

	close(lowest);
	EXPECT_EQ(-EINVAL, ktau_counters_open(NULL, &c));
	EXPECT_NE(NULL, strstr(ktau_last_error(), "KTAU_EVENT"));
	setenv("KTAU_EVENT", "KTAU_INCL_irq user", 1);
	errno = EDOM;
	c = must_open(NULL);
	EXPECT_STREQ("irq", ktau_counters_name(c, 0));
	EXPECT_EQ(NULL, ktau_counters_name(c, 2));
	EXPECT_EQ(-EINVAL, ktau_counters_read(c, r, 3));
	EXPECT_EQ(0, ktau_counters_read(c, NULL, 0));
	EXPECT_EQ(-EINVAL, ktau_counters_read(NULL, r, 1));
	EXPECT_EQ(0, ktau_counters_read(c, r, 1));
	EXPECT_EQ(77U, r[1].calls);
	EXPECT_EQ(lowest, dup(0));
	ktau_counters_close(c);
	ktau_counters_close(NULL);
	EXPECT_EQ(EDOM, errno);
	EXPECT_FALSE(file_has("/proc/self/maps", "/dev/ktau"));
}

TEST(every_way_to_read_one_counter_gives_its_count)
{
	struct ktau_counters *c = must_open("sys_getppid user");
	struct ktau_reading r[3] = {};

	for (int i = 0; i < 5; i++)
		syscall(SYS_getppid);
	EXPECT_EQ(0, ktau_counters_read(c, &r[0], 1));
	EXPECT_EQ(0, ktau_counters_read_one(c, &r[1]));
	/* The function itself, which a pointer to it or another language reaches. */
	EXPECT_EQ(0, (ktau_counters_read)(c, &r[2], 1));
	EXPECT_EQ(5U, r[0].calls);
	EXPECT_EQ(0, memcmp(&r[0], &r[1], sizeof(*r)));
	EXPECT_EQ(0, memcmp(&r[0], &r[2], sizeof(*r)));
	ktau_counters_close(c);
}

TEST(a_fifth_set_is_refused_until_one_is_closed)
{
	struct ktau_counters *c[5];

	for (int i = 0; i < 4; i++)
		c[i] = must_open("user");
	EXPECT_EQ(-EBUSY, ktau_counters_open("user", &c[4]));
	EXPECT_NE(NULL, strstr(ktau_last_error(), "at most four"));
	for (int i = 0; i < 12; i++) {
		ktau_counters_close(c[i % 4]);
		c[i % 4] = must_open("user");
	}
}

TEST(clones_and_copies_are_told_apart)
{
	static const uint64_t expected[] = { 3, 5, 3, 6, 3 };
	struct ktau_counters *c;
	struct ktau_reading r[5];

	EXPECT_EQ(-EINVAL, ktau_counters_open("ktau_twin_common", &c));
	EXPECT_NE(NULL, strstr(ktau_last_error(), "ktau_twin_b:ktau_twin_common"));
	c = must_open("ktau_twin_a:ktau_twin_common ktau_twin_b:ktau_twin_common ktau_twin_copie[d] ktau_twin_clone");
	ASSERT_EQ(COUNT_OF(r), ktau_counters_size(c));
	EXPECT_STREQ("ktau_twin_copied~2", ktau_counters_name(c, 3));
	EXPECT_STREQ("ktau_twin_clone.isra.0", ktau_counters_name(c, 4));
	REQUIRE(!write_number(TWIN_CALL("a"), 3) && !write_number(TWIN_CALL("b"), 5));
	must_read(c, r);
	for (size_t i = 0; i < COUNT_OF(r); i++)
		EXPECT_EQ(expected[i], r[i].calls);
	ktau_counters_close(c);
}

/* Kprobes refuse some of these, and say so only when they are tried. */
TEST(a_glob_leaves_out_what_the_engine_refuses)
{
	struct ktau_counters *c = must_open("*notifier_call_chain ktau_fx_leaf");
	struct ktau_reading r[32];
	size_t last = ktau_counters_size(c) - 1;

	ASSERT_LT(last, COUNT_OF(r));
	fixture(FIXTURE_LEAF, 4);
	must_read(c, r);
	EXPECT_STREQ("ktau_fx_leaf", ktau_counters_name(c, last));
	EXPECT_EQ(4U, r[last].calls);
	ktau_counters_close(c);
}

TEST_HARNESS_MAIN
