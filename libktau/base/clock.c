// SPDX-License-Identifier: MIT
/* The cycle counter as a clock, where the module gives none. It costs half of clock_gettime(). */
#include <stdbool.h>
#include <string.h>

#include "clock.h"
#include "sys.h"

#define TRIES		8

/* Each reading is accurate to about 20 ns, so this gives the rate to a few parts in 100,000. */
#define CALIBRATION_NS	1000000

#define SECOND_NS	1000000000ULL

/* A clock that lags by more than this, and this part of its age, has not merely drifted. */
#define RESET_LAG_NS	(SECOND_NS / 2)
#define RESET_LAG_PART	256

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

/* Whether the kernel's clock source is one of these @names, each between newlines. */
static bool source_is_one_of(const char *names)
{
	char name[40] = "\n";

	ktau_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", name + 1,
		       sizeof(name) - 2);
	return name[1] && strstr(names, name);
}

/* The kernel keeps time by the counter only if it is steady and equal on all CPUs. */
static bool kernel_trusts_cycles(void)
{
	return source_is_one_of("\ntsc\narch_sys_counter\n");
}

/* If the source cannot be read any more, it is most likely the usual kind. */
bool ktau_clock_is_in_vdso(void)
{
	return !source_is_one_of("\nhpet\nacpi_pm\njiffies\nrefined-jiffies\nhyperv_clocksource_msr\n");
}

struct ktau_clock ktau_own_clock(void)
{
	struct ktau_clock clock;

	if (!kernel_trusts_cycles())
		return KTAU_CLOCK_OWN;
	clock = ktau_clock_calibrate(CALIBRATION_NS);
	clock.pad = ktau_gettime_ns(CLOCK_MONOTONIC) / SECOND_NS + 1;
	return clock;
}

bool ktau_clock_was_reset(const struct ktau_clock *clock, uint64_t now)
{
	/* Clocks that were made before this second, plus one, are known to be reset. */
	static uint32_t reset_before;
	uint64_t true_ns, made_ns = (clock->pad - 1) * SECOND_NS;

	if (clock->pad < uatomic_read(&reset_before))
		return true;
	true_ns = ktau_gettime_ns(CLOCK_MONOTONIC_COARSE);
	if (caa_likely(true_ns <= now + RESET_LAG_NS))
		return false;

	/* The thread may have been off its CPU since it read @now. */
	now = ktau_clock_cycles_ns(clock);
	if (true_ns <= now + RESET_LAG_NS + (true_ns > made_ns ? true_ns - made_ns : 0) / RESET_LAG_PART)
		return false;
	uatomic_set(&reset_before, clock->pad + 1);
	return true;
}
