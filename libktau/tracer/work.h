/* SPDX-License-Identifier: MIT */
/*
 * Own work is what the library does for itself inside the program. During it the kernel does not
 * charge system calls to the thread, signals are blocked, errno is preserved, and region calls are
 * ignored. A section of own work lies between ktau_work_begin() and ktau_work_end(), and may nest.
 */
#ifndef KTAU_TRACER_WORK_H
#define KTAU_TRACER_WORK_H

#include <stdint.h>

#include "base/clock.h"

/* The state to restore. It lives on the caller's stack. */
struct work {
	uint64_t signals;
	int saved_errno;
	struct recorder *claimed;
};

void ktau_work_begin(struct work *work);
void ktau_work_end(const struct work *work);

/* Read a clock that may need a system call, without charging that call to the program. */
uint64_t ktau_quiet_now(const struct ktau_clock *clock);

static inline uint64_t ktau_stamp(const struct ktau_clock *clock)
{
	return caa_likely(clock->kind == KTAU_CLOCK_CYCLES) ? ktau_clock_cycles_ns(clock) :
							  ktau_quiet_now(clock);
}

#endif /* KTAU_TRACER_WORK_H */
