/* SPDX-License-Identifier: GPL-2.0 */
/* The harness and all helpers, for tests of the module's own interface. */
#ifndef SELFTESTS_EXPECT_H
#define SELFTESTS_EXPECT_H

#include <fcntl.h>
#include <kselftest_harness.h>
#include <sched.h>
#include <sys/syscall.h>

#include "actor.h"
#include "fixture.h"
#include "raw.h"
#include "raw_netlink.h"

/* The bounds are on CLOCK_MONOTONIC, from which the module's clock may drift a little. */
#define EXPECT_BETWEEN(low, ns, high) do {	\
	EXPECT_GE(ns, (low) - (low) / 200);	\
	EXPECT_LE(ns, (high) + (high) / 200);	\
} while (0)

#define EXPECT_CALLS(count, watch, thread, name) \
	EXPECT_EQ(count, raw_named(watch, thread, name).calls)

/* Of a snapshot or of a watch. */
#define EXPECT_NO_LOSS(subject) expect_no_loss(_metadata, (subject)->lost, __LINE__)

static inline void expect_no_loss(struct __test_metadata *_metadata, const __u64 *lost, int line)
{
	for (int cause = 0; cause < KTAU_LOST_MAX; cause++) {
		EXPECT_EQ(0, lost[cause])
			TH_LOG("of enum ktau_loss %d, at line %d", cause, line);
	}
}

#endif /* SELFTESTS_EXPECT_H */
