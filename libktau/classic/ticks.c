// SPDX-License-Identifier: MIT
/* TAU expects ticks of the cycle counter, and divides them by a rate that it times itself. */
#include <stdbool.h>

#include "base/atomic.h"
#include "base/clock.h"
#include "classic.h"

#define TIMING_NS	20000000

uint64_t ktau_tick_rate(const struct ktau_clock *clock)
{
	static uint64_t rate;
	uint64_t known = uatomic_read(&rate), found;

	if (known)
		return known;
	found = UINT64_MAX / (clock->kind == KTAU_CLOCK_CYCLES ? clock->mult :
			      ktau_clock_calibrate(TIMING_NS).mult);
	return uatomic_cmpxchg(&rate, 0, found) ?: found;
}
