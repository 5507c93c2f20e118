// SPDX-License-Identifier: MIT
/* TAU expects ticks of the cycle counter, and divides them by a rate that it times itself. */
#include <stdbool.h>

#include "base/clock.h"
#include "classic.h"

#define TIMING_NS	20000000

uint64_t ktau_tick_rate(const struct ktau_clock *clock)
{
	static uint64_t rate;
	uint64_t known = __atomic_load_n(&rate, __ATOMIC_RELAXED), found;

	if (known)
		return known;
	found = UINT64_MAX / (clock->kind == KTAU_CLOCK_CYCLES ? clock->mult :
								 ktau_clock_calibrate(TIMING_NS).mult);
	__atomic_compare_exchange_n(&rate, &known, found, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return known ?: found;
}
