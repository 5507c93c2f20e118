/* SPDX-License-Identifier: GPL-2.0 */
/* The one clock of all stamps: see struct ktau_clock. */
#ifndef KTAU_CLOCK_H
#define KTAU_CLOCK_H

#include <linux/jump_label.h>
#include <linux/ktau.h>
#include <linux/math64.h>
#include <linux/timex.h>

/* These change only while no tracepoint is hooked. */
extern struct ktau_clock ktau_clock;
extern u64 ktau_clock_wide_mult;	/* ktau_clock.mult << 31 */
DECLARE_STATIC_KEY_FALSE(ktau_clock_is_monotonic);

u32 ktau_clock_best_kind(void);
void ktau_clock_set(void);
void ktau_clock_describe(struct ktau_clock *clock);
u64 ktau_clock_monotonic(void);

static __always_inline u64 ktau_clock_from_cycles(void)
{
#ifdef CONFIG_X86_64
	u64 low, high;

	/*
	 * Twice the cycles times the wide multiplier has the result in its upper half.
	 * With a 128-bit type, gcc would realign the stack of every caller.
	 */
	asm volatile("rdtsc; shlq $33, %1; leaq (%1,%0,2), %0; mulq %2"
		     : "=&a" (low), "=&d" (high) : "m" (ktau_clock_wide_mult));
	return high + ktau_clock.offset;
#else
	return (u64)((unsigned __int128)get_cycles() * ktau_clock.mult >> 32) + ktau_clock.offset;
#endif
}

/* Fires no probe. CPUs may differ a little, so an account clamps what it gets. */
static __always_inline u64 ktau_clock_now(void)
{
	if (static_branch_unlikely(&ktau_clock_is_monotonic))
		return ktau_clock_monotonic();
	return ktau_clock_from_cycles();
}

#endif /* KTAU_CLOCK_H */
