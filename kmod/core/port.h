/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The only way out of core/, which knows no task, watch, lock or allocator. A program
 * that runs core/ outside the kernel first defines the names that the kernel's part
 * of this file provides.
 */
#ifndef KTAU_PORT_H
#define KTAU_PORT_H

#include <linux/ktau.h>

#ifdef __KERNEL__

#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/smp.h>
#include <linux/string.h>
#include <linux/timex.h>

/* task/clock.c sets these, and only while no tracepoint is hooked. */
extern struct ktau_clock ktau_clock;
extern u64 ktau_clock_wide_mult;	/* ktau_clock.mult << 31 */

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
	return (u64)((__uint128_t)get_cycles() * ktau_clock.mult >> 32) + ktau_clock.offset;
#endif
}

#endif /* __KERNEL__ */

struct ktau_account;
struct ktau_histogram;
struct ktau_who;

/* The folders above define these. Each is called with interrupts off, and fires no probe. */

/* The interrupt that this CPU is serving; @event says of which kind. */
const struct ktau_who *ktau_irq_source(u32 event);

/* The id by which the snapshots of @a are to know a new culprit; 0 if it has none. */
u32 ktau_culprit_shown_id(struct ktau_account *a, const struct ktau_who *who);

/* Zeros that the owner of @a will free, or NULL. The thread is at the end of a system call. */
struct ktau_histogram *ktau_histogram_alloc(struct ktau_account *a);

/* Clear the ring's @wake, and tell its reader that it is half full. */
void ktau_ring_wake(struct ktau_account *a);

/* Ask for more pages for the ring. ktau_ring_spare() gives them once they are there, else NULL. */
void ktau_ring_grow(struct ktau_account *a);
struct ktau_slice *ktau_ring_spare(struct ktau_account *a);

#endif /* KTAU_PORT_H */
