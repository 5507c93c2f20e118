/* SPDX-License-Identifier: MIT */
/* Blocking signals. A set is in the kernel's format, with one bit for each signal. */
#ifndef KTAU_SIGNALS_H
#define KTAU_SIGNALS_H

#include <signal.h>
#include <stdint.h>

#include "sys.h"

#define KTAU_SIGNAL_BIT(signal)	(1ULL << ((signal) - 1))

/* No real mask blocks SIGKILL. This one means that a seccomp filter forbids changing the mask. */
#define KTAU_SIGNALS_UNCHANGED	KTAU_SIGNAL_BIT(SIGKILL)

/*
 * Returns the previous mask. SIGSYS stays unblocked, or a seccomp filter's would kill the process.
 */
static inline uint64_t ktau_signals_block(void)
{
	uint64_t blocked = ~KTAU_SIGNAL_BIT(SIGSYS), before = KTAU_SIGNALS_UNCHANGED;
	int saved_errno = errno;

	if (own_may_mask_signals())
		syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &before, sizeof(blocked));
	errno = saved_errno;
	return before;
}

/* This asks no filter again: one that another thread is installing waits for own work to end. */
static inline void ktau_signals_restore(uint64_t before)
{
	int saved_errno = errno;

	if (before != KTAU_SIGNALS_UNCHANGED)
		syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(before));
	errno = saved_errno;
}

static inline uint64_t ktau_signals_pending(void)
{
	uint64_t pending = 0;

	ktau_sys(rt_sigpending, &pending, sizeof(pending));
	return pending;
}

#endif /* KTAU_SIGNALS_H */
