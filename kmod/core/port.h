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

#endif /* __KERNEL__ */

struct ktau_account;
struct ktau_who;

/* The folders above define these. Each is called with interrupts off, and fires no probe. */

/* The interrupt that this CPU is serving; @event says of which kind. */
const struct ktau_who *ktau_irq_source(u32 event);

/* The id that a task has in the namespace of the watch; 0 if it is outside it, or is gone. */
u32 ktau_pid_for_watch(const struct ktau_account *a, u32 pid);

/* Clear the ring's @wake, and tell its reader that it is half full. */
void ktau_ring_wake(struct ktau_account *a);

#endif /* KTAU_PORT_H */
