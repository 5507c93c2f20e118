/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's other tracers, each set to hook the return of TRACED_FUNCTION and count it. */
#ifndef SELFTESTS_TRACERS_H
#define SELFTESTS_TRACERS_H

#include "support.h"

/* The C library never makes this call, and the function sleeps. */
#define TRACED_FUNCTION SYSCALL_FUNCTION("nanosleep")

struct other_tracer {
	const char *name;
	bool (*available)(void);
	void (*start)(void);
	long (*stop)(void);	/* returns the calls that it saw */
};

#define OTHER_TRACERS 3

extern const struct other_tracer other_tracers[OTHER_TRACERS];

long job_call_traced_function(long count);

#endif /* SELFTESTS_TRACERS_H */
