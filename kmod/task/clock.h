/* SPDX-License-Identifier: GPL-2.0 */
/* The one clock of all stamps: see struct ktau_clock. */
#ifndef KTAU_CLOCK_H
#define KTAU_CLOCK_H

#include <linux/jump_label.h>

#include "core/port.h"

/* It changes together with ktau_clock. */
DECLARE_STATIC_KEY_FALSE(ktau_clock_is_monotonic);

u32 ktau_clock_best_kind(void);
void ktau_clock_set(void);
void ktau_clock_describe(struct ktau_clock *clock);
u64 ktau_clock_monotonic(void);

/* Fires no probe. CPUs may differ a little, so an account clamps what it gets. */
static __always_inline u64 ktau_clock_now(void)
{
	if (static_branch_unlikely(&ktau_clock_is_monotonic))
		return ktau_clock_monotonic();
	return ktau_clock_from_cycles();
}

#endif /* KTAU_CLOCK_H */
