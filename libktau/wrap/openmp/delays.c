// SPDX-License-Identifier: MIT
/*
 * A thread's time off its CPU. Without the module, that is the time which has passed less the CPU
 * time. Only a long stretch can hold a long delay, so the system calls for it are rare.
 */
#include <time.h>

#include "openmp.h"

#define ASK_EVERY_NS	250000

static WRAP_TLS struct {
	uint64_t asked_ns;	/* 0 at first */
	uint64_t cpu_ns;
	long sleeps;
	struct ktau_delays delays;
} own;

static __attribute__((noinline)) void ask_kernel(uint64_t now)
{
	int saved_errno = errno;
	struct rusage usage;
	struct timespec cpu;

	ktau_own_begin();
	if (!OWN_SYSCALL(clock_gettime, CLOCK_THREAD_CPUTIME_ID, &cpu) &&
	    !OWN_SYSCALL(getrusage, RUSAGE_THREAD, &usage)) {
		uint64_t cpu_ns = cpu.tv_sec * 1000000000ULL + cpu.tv_nsec;
		int64_t off_ns = (now - own.asked_ns) - (cpu_ns - own.cpu_ns);

		if (own.asked_ns && off_ns > 0 && usage.ru_nvcsw == own.sleeps)
			own.delays.stolen_ns += off_ns;
		else if (own.asked_ns && off_ns > 0)
			own.delays.blocked_ns += off_ns;
		own.cpu_ns = cpu_ns;
		own.sleeps = usage.ru_nvcsw;
	}
	own.asked_ns = now;
	ktau_own_end();
	errno = saved_errno;
}

uint64_t delays_read(struct ktau_delays *delays)
{
	uint64_t now = ktau_now_delays(delays);

	if (delays->blocked_ns || delays->stolen_ns)
		return now;
	if (now - own.asked_ns >= ASK_EVERY_NS && !(ktau_status() & KTAU_STATUS_KERNEL))
		ask_kernel(now);
	*delays = own.delays;
	return now;
}

void delays_reset(void)
{
	own.asked_ns = 0;
}
