// SPDX-License-Identifier: GPL-2.0
/* Alone in the module, this file is compiled with ftrace's call sites. */

#include <linux/compiler.h>

#include "probes.h"

noinline void ktau_cost_target(void)
{
	barrier();
}

noinline void ktau_never_called(void)
{
	/* Unlike the other, or the compiler would fold the two. */
	asm volatile("nop");
}
