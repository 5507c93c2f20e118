// SPDX-License-Identifier: MIT
/* The clock of a process without a watch. The cycle counter costs half of clock_gettime(). */
#include <fcntl.h>
#include <string.h>

#include "clock.h"
#include "recording/watch.h"
#include "sys.h"
#include "tracer/process.h"

/* Each end is good to some 20 ns, so the rate is to a few parts in 100,000. */
#define CALIBRATION_NS	1000000

/* The kernel keeps time by the counter only if it is steady and equal on all CPUs. */
static bool kernel_trusts_cycles(void)
{
	int fd = ktau_sys(openat, AT_FDCWD,
			  "/sys/devices/system/clocksource/clocksource0/current_clocksource",
			  O_RDONLY | O_CLOEXEC);
	char name[32] = "";

	if (fd < 0)
		return false;
	ktau_sys(read, fd, name, sizeof(name) - 1);
	ktau_sys(close, fd);
	return !strcmp(name, "tsc\n") || !strcmp(name, "arch_sys_counter\n");
}

struct ktau_clock ktau_own_clock(void)
{
	struct ktau_clock clock = { .kind = KTAU_CLOCK_CYCLES, .mult = 1ULL << 32 };
	struct rec_clock first, last;

	if (!kernel_trusts_cycles())
		return KTAU_CLOCK_OWN;
	first = ktau_clock_instant(&clock);
	do {
		last = ktau_clock_instant(&clock);
	} while (last.monotonic_ns - first.monotonic_ns < CALIBRATION_NS);
	if (last.time_ns <= first.time_ns)
		return KTAU_CLOCK_OWN;

	clock.mult = ((__uint128_t)(last.monotonic_ns - first.monotonic_ns) << 32) /
		     (last.time_ns - first.time_ns);
	clock.offset = last.monotonic_ns - (uint64_t)((__uint128_t)last.time_ns * clock.mult >> 32);
	return clock;
}
