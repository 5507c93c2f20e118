// SPDX-License-Identifier: GPL-2.0
/* The counter API for ordinary users, and without the module. */
#include <kselftest_harness.h>

#include "api_counters.h"
#include "fixture.h"
#include "raw_netlink.h"

#define KPTR_RESTRICT	"/proc/sys/kernel/kptr_restrict"

static bool is_refused(const char *events, int err, const char *words)
{
	struct ktau_counters *c;
	int got = ktau_counters_open(events, &c);

	if (got == err && strstr(ktau_last_error(), words))
		return true;
	fprintf(stderr, "# %s gave %d: %s\n", events, got, ktau_last_error());
	return false;
}

static void be_a_member(void)
{
	struct ktau_counters *c;
	struct ktau_reading r[2];

	become_user(UID_FIRST, true);
	REQUIRE(is_refused("ktau_fx_outer", -EACCES, "ktau allow add 'ktau_fx_outer'"));
	REQUIRE(is_refused("0xffffffff81000000", -EPERM, "not permitted"));
	c = must_open("ktau_fx_* sys_ioctl");
	REQUIRE(ktau_counters_size(c) == 2 && !strcmp(ktau_counters_name(c, 0), "ktau_fx_leaf"));
	fixture(FIXTURE_NEST, 2);
	must_read(c, r);
	REQUIRE(r[0].calls == 12 && r[1].calls == 1);
	_exit(0);
}

TEST(a_member_counts_allowed_functions_under_any_kptr_restrict)
{
	long original = read_number(KPTR_RESTRICT);

	ASSERT_EQ(0, raw_set_allow("ktau_fx_leaf"));
	for (int level = 0; level <= 2; level++) {
		pid_t child;

		EXPECT_EQ(0, write_number(KPTR_RESTRICT, level));
		child = fork_child();
		if (!child)
			be_a_member();
		EXPECT_EQ(0, reap(child));
	}
	EXPECT_EQ(0, write_number(KPTR_RESTRICT, original));
}

TEST(a_stranger_is_told_how_to_join)
{
	become_user(UID_SECOND, false);
	EXPECT_TRUE(is_refused("user", -EACCES, "usermod -aG ktau"));
}

TEST(counters_that_were_detached_say_so)
{
	struct ktau_counters *c = must_open("user fault");
	GArray *watches = raw_dump(KTAU_CMD_GET_WATCHES);
	struct ktau_reading r[2];
	struct raw_watch *watch;

	for (unsigned int i = 0; i < watches->len; i++) {
		if (!raw_join(g_array_index(watches, struct raw_reply, i).number[KTAU_A_WATCH], &watch))
			EXPECT_EQ(0, raw_detach(watch, KTAU_TARGET_ALL, 0));
	}
	EXPECT_EQ(-ESTALE, ktau_counters_read(c, r, 1));
	EXPECT_EQ(-ESTALE, ktau_counters_read(c, r, 2));
}

TEST(without_the_module_the_fix_is_to_load_it)
{
	WAIT_UNTIL(!module_unload("ktau"));
	EXPECT_TRUE(is_refused("user", -ENOENT, "modprobe ktau"));
	reload_ktau("");
}

TEST_HARNESS_MAIN
