// SPDX-License-Identifier: MIT
/* TAU expects ticks of the cycle counter, and divides them by a rate that it times itself. */
#include <stdbool.h>

#include "classic.h"
#include "clock.h"

#define TIMING_NS	20000000
#define TRIES		8

struct instant {
	uint64_t cycles;
	uint64_t ns;
};

/* The try that was disturbed least. */
static struct instant instant(void)
{
	uint64_t best = UINT64_MAX;
	struct instant now = {};

	for (int i = 0; i < TRIES; i++) {
		uint64_t before = ktau_cycles(), ns = ktau_gettime_ns(CLOCK_MONOTONIC);
		uint64_t width = ktau_cycles() - before;

		if (width <= best) {
			best = width;
			now = (struct instant){ before + width / 2, ns };
		}
	}
	return now;
}

static uint64_t time_the_counter(void)
{
	struct instant start = instant(), end;

	do {
		end = instant();
	} while (end.ns - start.ns < TIMING_NS);
	return ((__uint128_t)(end.cycles - start.cycles) << 32) / (end.ns - start.ns);
}

uint64_t ktau_tick_rate(const struct ktau_clock *clock)
{
	static uint64_t rate;
	uint64_t known = __atomic_load_n(&rate, __ATOMIC_RELAXED), found;

	if (known)
		return known;
	found = clock->kind == KTAU_CLOCK_CYCLES ? UINT64_MAX / clock->mult : time_the_counter();
	__atomic_compare_exchange_n(&rate, &known, found, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return known ?: found;
}
