// SPDX-License-Identifier: MIT
/* The cycle counter as a clock, where the module gives none. It costs half of clock_gettime(). */
#include <stdbool.h>
#include <string.h>

#include "clock.h"
#include "sys.h"

#define TRIES		8

/* Each reading is accurate to about 20 ns, so this gives the rate to a few parts in 100,000. */
#define CALIBRATION_NS	1000000

struct clock_pair {
	uint64_t cycles;
	uint64_t ns;
};

/* Read both clocks several times, and keep the pair that was read closest together. */
static struct clock_pair read_clock_pair(void)
{
	uint64_t best = UINT64_MAX;
	struct clock_pair now = {};

	for (int i = 0; i < TRIES; i++) {
		uint64_t before = ktau_cycles(), ns = ktau_gettime_ns(CLOCK_MONOTONIC);
		uint64_t width = ktau_cycles() - before;

		if (width <= best) {
			best = width;
			now = (struct clock_pair){ before + width / 2, ns };
		}
	}
	return now;
}

struct ktau_clock ktau_clock_calibrate(uint64_t ns)
{
	struct ktau_clock clock = { .kind = KTAU_CLOCK_CYCLES };
	struct clock_pair first = read_clock_pair(), last;

	for (last = read_clock_pair(); last.ns - first.ns < ns || last.cycles <= first.cycles;
	     last = read_clock_pair()) {
		if (last.cycles < first.cycles)
			first = last;
	}
	clock.mult = ((__uint128_t)(last.ns - first.ns) << 32) / (last.cycles - first.cycles);
	clock.offset = last.ns - (uint64_t)((__uint128_t)last.cycles * clock.mult >> 32);
	return clock;
}

/* The kernel keeps time by the counter only if it is steady and equal on all CPUs. */
static bool kernel_trusts_cycles(void)
{
	char name[32] = "";

	ktau_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", name,
		       sizeof(name) - 1);
	return !strcmp(name, "tsc\n") || !strcmp(name, "arch_sys_counter\n");
}

struct ktau_clock ktau_own_clock(void)
{
	return kernel_trusts_cycles() ? ktau_clock_calibrate(CALIBRATION_NS) : KTAU_CLOCK_OWN;
}
