// SPDX-License-Identifier: GPL-2.0

#include <linux/math64.h>
#include <linux/moduleparam.h>
#include <linux/time_namespace.h>
#include <linux/timekeeping.h>

#include "task.h"

struct ktau_clock ktau_clock __read_mostly;
u64 ktau_clock_wide_mult __read_mostly;
DEFINE_STATIC_KEY_FALSE(ktau_clock_is_monotonic);

static bool cycles = true;
module_param(cycles, bool, 0644);
MODULE_PARM_DESC(cycles, "Use the cycle counter if the kernel trusts it (default: yes)");

#ifdef CONFIG_X86_64
/*
 * A guest that keeps time by its hypervisor's clock never checks the TSC, which may then
 * change its rate when the guest is moved. So the TSC must be invariant, or be the clock
 * source. It is that if a reading of the source lies between two of its own.
 */
static bool ktau_tsc_is_steady(void)
{
	struct system_time_snapshot source;
	u64 before, after;

	if (check_tsc_unstable())
		return false;
	if (boot_cpu_has(X86_FEATURE_CONSTANT_TSC) && boot_cpu_has(X86_FEATURE_NONSTOP_TSC))
		return true;
	preempt_disable();
	before = rdtsc_ordered();
	ktime_get_snapshot_id(CLOCK_MONOTONIC, &source);
	after = rdtsc_ordered();
	preempt_enable();
	return before <= source.cycles && source.cycles <= after;
}
#endif

/* Zero if the counter is not fit for use. */
static u64 ktau_clock_hz(void)
{
	if (!READ_ONCE(cycles))
		return 0;
#ifdef CONFIG_X86_64
	/* Neither factor of ktau_clock_from_cycles() may overflow. */
	if (!ktau_tsc_is_steady() || tsc_khz <= 500000 || rdtsc() >> 62)
		return 0;
	return tsc_khz * 1000ULL;
#else
	return arch_timer_get_cntfrq();
#endif
}

u32 ktau_clock_best_kind(void)
{
	return ktau_clock_hz() ? KTAU_CLOCK_CYCLES : KTAU_CLOCK_MONOTONIC;
}

/* Choose the clock, and set it to CLOCK_MONOTONIC. */
void ktau_clock_set(void)
{
	u64 hz = ktau_clock_hz();

	if (!hz) {
		ktau_clock = (struct ktau_clock){ .kind = KTAU_CLOCK_MONOTONIC };
		static_branch_enable(&ktau_clock_is_monotonic);
		return;
	}

	static_branch_disable(&ktau_clock_is_monotonic);
	ktau_clock = (struct ktau_clock){
		.kind = KTAU_CLOCK_CYCLES,
		.mult = div64_u64((u64)NSEC_PER_SEC << 32, hz),
	};
	ktau_clock_wide_mult = ktau_clock.mult << 31;
	local_irq_disable();
	ktau_clock.offset = ktime_get_ns() - ktau_clock_now();
	local_irq_enable();
}

/* The clock as the calling thread must be told it. */
void ktau_clock_describe(struct ktau_clock *clock)
{
	struct timespec64 shift = {};

	*clock = ktau_clock;
	if (clock->kind != KTAU_CLOCK_MONOTONIC)
		return;
	timens_add_monotonic(&shift);
	clock->offset = -(shift.tv_sec * NSEC_PER_SEC + shift.tv_nsec);
}

/* A clock source's read function can be probed, so the task is hidden meanwhile. */
u64 ktau_clock_monotonic(void)
{
	struct ktau_task *mine;
	unsigned long flags;
	u64 now;

	raw_local_irq_save(flags);
	mine = ktau_task_hide();
	now = ktime_get_mono_fast_ns();
	ktau_task_show(mine);
	raw_local_irq_restore(flags);
	return now;
}
