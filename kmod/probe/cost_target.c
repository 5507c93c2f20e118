// SPDX-License-Identifier: GPL-2.0
/* Alone in the module, this file is compiled with ftrace's call sites. */

#include <linux/compiler.h>

#include "probes.h"

/* It is hooked as handle_mm_fault() is, so its arguments are the same, and must stay. */
noinline void ktau_cost_target(const struct vm_area_struct *vma, unsigned long address)
{
	asm volatile("" : : "r" (vma), "r" (address) : "memory");
}

noinline void ktau_spare_target(void)
{
	/* Unlike the other, or the compiler would fold the two. */
	asm volatile("nop");
}
