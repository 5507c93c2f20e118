/* SPDX-License-Identifier: GPL-2.0 */
/* Who caused a wait, an interrupt or a fault, and what it added to the system call around it. */
#ifndef KTAU_BLAME_H
#define KTAU_BLAME_H

#include "account.h"

/* A stall does not note a culprit with less time. */
#define KTAU_STALL_CULPRIT_NS	20000

/* The cell of @who for @event, as the watch may know it. The account has a profile. */
static __always_inline u32 ktau_culprit_cell(struct ktau_account *a, u32 event,
					     const struct ktau_who *who)
{
	const struct ktau_plan *plan = a->plan;
	int i;

	if (who->uid != plan->uid && !who->public && !plan->privileged)
		who = &ktau_hidden;
	i = ktau_culprit_lookup(&a->profile.culprits, event, who);
	return plan->layout.nr_events + (likely(i >= 0) ? i : ktau_culprit_add(a, event, who));
}

/* Give @who a share of @event. Returns its cell, or KTAU_CELL_NONE without a profile. */
static __always_inline u32 ktau_culprit_blame(struct ktau_account *a, u32 event,
					      const struct ktau_who *who, u64 ns, bool counts)
{
	struct ktau_cell *share;
	u32 cell;

	if (!ktau_account_profiles(a))
		return KTAU_CELL_NONE;
	cell = ktau_culprit_cell(a, event, who);
	share = ktau_cell_at(a->shared, cell);
	share->calls += counts;
	share->excl_ns += ns;
	if (unlikely(!share->next))
		ktau_account_mark_changed(a, cell);
	ktau_slowest_blame(&a->profile.slowest, cell, ns);
	if (ns >= KTAU_STALL_CULPRIT_NS && a->waits)
		ktau_tally_add(&a->waits->stalls.culprits, cell, ns);
	return cell;
}

/* Count the innermost frame towards the system call around it, in case that is a slow one. */
static __always_inline void ktau_account_note(struct ktau_account *a, u64 now)
{
	struct ktau_slow_row *call = &a->profile.slowest.open;
	u64 ns = ktau_account_excl(a, now);
	u32 cell = a->top->cell;

	if (!ktau_account_profiles(a))
		return;
	a->profile.slowest.busy = true;
	call->faults += cell == KTAU_EV_FAULT;
	if (cell <= KTAU_EV_FAULT)
		call->excl_ns[cell] += ns;
	else if (cell == ktau_extra_cell(a, KTAU_EXTRA_THROTTLED))
		call->throttled_ns += ns;
	else if (cell == ktau_extra_cell(a, KTAU_EXTRA_RECLAIM))
		call->reclaim_ns += ns;
}

#endif /* KTAU_BLAME_H */
