/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the fast paths turn interrupts off. On x86-64 they use the bare instructions, which clobber no
 * register, unlike the kernel's paravirtual ones. Nothing that lockdep sees may happen until
 * interrupts are on again.
 */
#ifndef KTAU_COMPAT_IRQFLAGS_H
#define KTAU_COMPAT_IRQFLAGS_H

#include <linux/irqflags.h>

#ifdef CONFIG_X86_64

#include <asm/cpufeature.h>

/* Turn interrupts off, if they are on and that is cheap. */
static __always_inline bool ktau_irqs_try_disable(void)
{
	if (cpu_feature_enabled(X86_FEATURE_XENPV) || unlikely(!(native_save_fl() & X86_EFLAGS_IF)))
		return false;
	native_irq_disable();
	return true;
}

#define ktau_irqs_enable() native_irq_enable()

/* These two are for the ftrace engine, which is never chosen under Xen PV. */
static __always_inline unsigned long ktau_irqs_save(void)
{
	unsigned long flags = native_save_fl();

	native_irq_disable();
	return flags;
}

static __always_inline void ktau_irqs_restore(unsigned long flags)
{
	if (flags & X86_EFLAGS_IF)
		native_irq_enable();
}

#else

static __always_inline bool ktau_irqs_try_disable(void)
{
	if (raw_irqs_disabled())
		return false;
	raw_local_irq_disable();
	return true;
}

#define ktau_irqs_enable() raw_local_irq_enable()

#endif

#endif /* KTAU_COMPAT_IRQFLAGS_H */
