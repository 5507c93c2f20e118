/* SPDX-License-Identifier: GPL-2.0 */
/* What a context switch does to an account: it begins or ends a wait, and blames someone for it. */
#ifndef KTAU_SWITCH_H
#define KTAU_SWITCH_H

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
