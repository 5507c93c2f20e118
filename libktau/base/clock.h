/* SPDX-License-Identifier: MIT */
/* Reading the clock that the module stamps its data with. All of it is safe in a signal handler. */
#ifndef KTAU_CLOCK_H
#define KTAU_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include <linux/ktau.h>

#include "base/atomic.h"

/* A clock that needs neither a watch nor calibration. */
#define KTAU_CLOCK_OWN	((struct ktau_clock){ .kind = KTAU_CLOCK_MONOTONIC })

/* The CPU may read the counter a little early: hence max(now, last_ns) in the reader's loop. */
static inline uint64_t ktau_cycles(void)
{
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	uint64_t cycles;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r"(cycles));
	return cycles;
#else
#error "KTAU runs on x86-64 and arm64"
#endif
}

/* Now, on a clock of the kind KTAU_CLOCK_CYCLES. Never a system call. */
static inline uint64_t ktau_clock_cycles_ns(const struct ktau_clock *clock)
{
#ifdef __x86_64__
	uint64_t low, high;

	/* The counter comes in halves. To scale each is exact, and quicker than a shift of 128 bits. */
	asm volatile("rdtsc" : "=a"(low), "=d"(high));
	return (uint64_t)((__uint128_t)(low << 32) * clock->mult >> 64) +
	       (high * clock->mult + clock->offset);
#else
	return (uint64_t)((__uint128_t)ktau_cycles() * clock->mult >> 32) + clock->offset;
#endif
}

/* CLOCK_MONOTONIC or CLOCK_REALTIME, which cannot fail. Some clock sources make a system call. */
static inline uint64_t ktau_gettime_ns(clockid_t id)
{
	struct timespec now;

	clock_gettime(id, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/*
 * A suspend may reset the cycle counter. The module then moves its clocks on. One that a process has
 * calibrated for itself is replaced by CLOCK_MONOTONIC, which it stood for. Such a clock has in
 * its field "pad" the second in which it was made, plus one.
 */
static inline bool ktau_clock_is_own_cycles(const struct ktau_clock *clock)
{
	return clock->pad;
}

/* Whether that has happened to such a @clock, which has just told @now. */
bool ktau_clock_was_reset(const struct ktau_clock *clock, uint64_t now);

/* Now, on a clock of either kind. Not for use inside a container's sequence loop. */
static inline uint64_t ktau_clock_now(const struct ktau_clock *clock)
{
	uint64_t now;

	if (caa_unlikely(clock->kind != KTAU_CLOCK_CYCLES))
		return ktau_gettime_ns(CLOCK_MONOTONIC) + clock->offset;
	now = ktau_clock_cycles_ns(clock);
	if (ktau_clock_is_own_cycles(clock) && ktau_clock_was_reset(clock, now))
		return ktau_gettime_ns(CLOCK_MONOTONIC);
	return now;
}

/* The cycle counter as CLOCK_MONOTONIC, from spinning for @ns. */
struct ktau_clock ktau_clock_calibrate(uint64_t ns);

/* Whether clock_gettime() makes no system call. */
bool ktau_clock_is_in_vdso(void);

/* The best clock for a process that has no watch. */
struct ktau_clock ktau_own_clock(void);

#endif /* KTAU_CLOCK_H */
