// SPDX-License-Identifier: GPL-2.0
/*
 * Measuring goes on across a suspend or a hibernation. Both callbacks run on the last
 * CPU that is online, with interrupts off, while no other task can run.
 */

#include <linux/timekeeping.h>

#include "task.h"

static struct ktau_task *ktau_suspender;
static u64 ktau_suspended_ns, ktau_suspended_monotonic_ns;

/* What runs from here on need not return as it was called, so none of it may be hooked. */
static int ktau_suspend(KTAU_SYSCORE_PARAMETERS)
{
	ktau_suspender = ktau_task_hide();
	ktau_suspended_ns = ktau_clock_now();
	ktau_suspended_monotonic_ns = ktime_get_ns();
	return 0;
}

static void ktau_tell_clock(struct ktau_task *t, void *unused)
{
	struct ktau_account *a;

	ktau_for_each_account(a, t)
		a->shared->head.clock.offset = ktau_clock.offset;
}

/* If the cycle counter has started again, the clock goes on as CLOCK_MONOTONIC does. */
static void ktau_resume(KTAU_SYSCORE_PARAMETERS)
{
	u64 now = ktau_clock_now();

	if (ktau_clock.kind == KTAU_CLOCK_CYCLES && (s64)(now - ktau_suspended_ns) < 0) {
		ktau_clock.offset += ktau_suspended_ns - now +
				     ktime_get_ns() - ktau_suspended_monotonic_ns;
		ktau_tasks_call_stopped(ktau_tell_clock, NULL);
	}
	ktau_task_show(ktau_suspender);
}

KTAU_DEFINE_SYSCORE(ktau_syscore, ktau_suspend, ktau_resume);

void __init ktau_suspend_init(void)
{
	register_syscore(&ktau_syscore);
}

void ktau_suspend_exit(void)
{
	unregister_syscore(&ktau_syscore);
}
