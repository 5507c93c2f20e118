// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>

#include "calls.h"

#define KTAU_COST_CALLS		16
#define KTAU_COST_ROUNDS	4

/* A spare state for the caller, with an account of @plan that nobody reads. */
struct ktau_task *ktau_scratch_task_alloc(struct ktau_plan *plan)
{
	struct ktau_task *scratch = ktau_task_alloc(current);

	if (!scratch)
		return NULL;
	scratch->accounts = ktau_account_alloc(plan);
	if (scratch->accounts)
		return scratch;
	kfree(scratch);
	return NULL;
}

void ktau_scratch_task_free(struct ktau_task *scratch)
{
	if (scratch)
		ktau_account_free(scratch->accounts);
	kfree(scratch);
}

static u64 ktau_cost_round(struct ktau_task *scratch)
{
	static const struct vm_area_struct anonymous;
	struct ktau_task *mine;
	u64 start, ns;
	int i;

	local_irq_disable();
	mine = ktau_task_hide();
	ktau_task_show(scratch);
	start = ktau_clock_now();
	for (i = 0; i < KTAU_COST_CALLS; i++)
		ktau_cost_target(&anonymous, 0);
	ns = ktau_clock_now() - start;
	ktau_task_show(mine);
	local_irq_enable();
	return ns;
}

/*
 * Time real probed calls, in picoseconds each. The best round has warm caches. Returns 0
 * if no probe fired, as when an administrator has switched kprobes off.
 */
u64 ktau_cost_measure(struct ktau_task *scratch)
{
	u64 best = U64_MAX;
	int i;

	/* Nearly all of a thread's calls take the shortcut, so these must too. */
	ktau_shortcut_reset(scratch);
	for (i = 0; i < KTAU_COST_ROUNDS; i++)
		best = min(best, ktau_cost_round(scratch));
	if (!scratch->accounts->shared->cells[KTAU_EV_FAULT].calls)
		return 0;
	return max(best * 1000 / KTAU_COST_CALLS, 1ULL);
}
