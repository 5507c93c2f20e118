// SPDX-License-Identifier: GPL-2.0
/*
 * Lockdown at "confidentiality" refuses functions, and leaves the built-in events. It cannot be
 * undone, so this test has a single case, and the tests after it get a new guest.
 *
 * runs: once
 */

#include "expect.h"

TEST(lockdown_refuses_functions_even_to_root)
{
	struct ktau_create create = { .nr_functions = 1 };
	struct ktau_events address = { .size = sizeof(address), .query = KTAU_QUERY_ADDRESS };
	struct raw_watch *watch;

	create.functions = (uintptr_t)raw_functions("ktau_fx_leaf")->data;
	MUST(write_text("/sys/kernel/security/lockdown", "integrity"));
	EXPECT_EQ(KTAU_INFO_PRIVILEGED, raw_info().flags);
	EXPECT_EQ(0, raw_try_create(create, NULL, NULL));
	raw_wait_idle();

	MUST(write_text("/sys/kernel/security/lockdown", "confidentiality"));
	EXPECT_EQ(KTAU_INFO_PRIVILEGED | KTAU_INFO_LOCKDOWN, raw_info().flags);
	EXPECT_EQ(-EPERM, raw_try_create(create, NULL, NULL));
	EXPECT_EQ(-EPERM, raw_ioctl(raw_open(), KTAU_IOC_EVENTS, &address));

	watch = raw_watch_self(0, NULL);
	job_getppid(3);
	EXPECT_CALLS(3, watch, raw_snapshot(watch, 0), "sys_getppid");
}

TEST_HARNESS_MAIN
