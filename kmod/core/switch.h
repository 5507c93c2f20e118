/* SPDX-License-Identifier: GPL-2.0 */
/* What a context switch does to an account: it begins or ends a wait. */
#ifndef KTAU_SWITCH_H
#define KTAU_SWITCH_H

#include "blame.h"

/* Nothing nests in a wait, so there is always room for one. */
static __always_inline void ktau_account_enter_wait(struct ktau_account *a, u32 event, int cpu,
						    u64 now)
{
	ktau_account_admit(a, KTAU_DEPTH, false);
	ktau_account_push(a, event, a->top->path, a->top->tag | KTAU_TAG_UNMATCHED, cpu, now);
	a->queued.blamed_ns = a->top->start_ns;
	a->queued.culprits.count = 0;
	ktau_account_wake_reader(a);
}

static __always_inline void ktau_account_pop_wait(struct ktau_account *a, bool counts, u32 culprit,
						  u64 now)
{
	u64 ns = ktau_account_excl(a, now);

	ktau_cell_add(&a->shared->cells[KTAU_EV_SUM_SCHEDULE], counts, ns, ns);
	if (ktau_account_profiles(a))
		ktau_account_mark_changed(a, KTAU_EV_SUM_SCHEDULE);
	ktau_account_note(a, now);
	ktau_account_pop(a, counts, true, culprit, now);
}

static __always_inline void ktau_account_leave_wait(struct ktau_account *a, u32 culprit, u64 now)
{
	ktau_account_pop_wait(a, true, culprit, ktau_account_stamp(a, now));
}

#endif /* KTAU_SWITCH_H */
