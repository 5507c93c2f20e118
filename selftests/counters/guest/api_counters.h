/* SPDX-License-Identifier: GPL-2.0 */
/* For the tests of the counter API. */
#ifndef SELFTESTS_COUNTERS_H
#define SELFTESTS_COUNTERS_H

#include <ktau.h>

#include "support.h"

/* The exclusive times of these three add up to the wall time. */
#define WHOLE	"user kernel schedule"

static inline struct ktau_counters *must_open(const char *events)
{
	struct ktau_counters *counters;

	if (ktau_counters_open(events, &counters))
		give_up("%s", ktau_last_error());
	return counters;
}

static inline void must_read(const struct ktau_counters *counters, struct ktau_reading *out)
{
	REQUIRE(!ktau_counters_read(counters, out, ktau_counters_size(counters)));
}

/* Of a list that starts with WHOLE. */
static inline uint64_t wall_ns(const struct ktau_reading *readings)
{
	return readings[0].excl_ns + readings[1].excl_ns + readings[2].excl_ns;
}

static inline bool never_fell(const struct ktau_reading *old, const struct ktau_reading *new, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		if (new[i].calls < old[i].calls || new[i].incl_ns < old[i].incl_ns ||
		    new[i].excl_ns < old[i].excl_ns || new[i].excl_ns > new[i].incl_ns)
			return false;
	}
	return true;
}

/* Two clocks may differ by this much over @ns. */
static inline uint64_t slack(uint64_t ns)
{
	return ns / 200 + 20 * US;
}

#endif /* SELFTESTS_COUNTERS_H */
