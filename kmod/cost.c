// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>

#include "calls.h"
#include "clock.h"
#include "cost.h"
#include "task.h"

#define KTAU_COST_CALLS		16
#define KTAU_COST_ROUNDS	4

static u64 ktau_cost_round(struct ktau_task *stand_in)
{
	struct ktau_task *mine;
	u64 start, ns;
	int i;

	local_irq_disable();
	mine = ktau_task_hide();
	ktau_task_show(stand_in);
	start = ktau_clock_now();
	for (i = 0; i < KTAU_COST_CALLS; i++)
		ktau_cost_target();
	ns = ktau_clock_now() - start;
	ktau_task_show(mine);
	local_irq_enable();
	return ns;
}

/* Time real probed calls into a spare account of @watch. The best round has warm caches. */
int ktau_cost_measure(struct ktau_watch *watch)
{
	struct ktau_task *stand_in = kzalloc(sizeof(*stand_in), GFP_KERNEL_ACCOUNT);
	struct ktau_account *a = ktau_account_alloc(watch);
	u64 best = U64_MAX;
	int i, err = -ENOMEM;

	if (stand_in && a) {
		stand_in->task = current;
		stand_in->accounts = a;
		stand_in->next_return = stand_in->returns;
		ktau_call_choose_way(stand_in);
		for (i = 0; i < KTAU_COST_ROUNDS; i++)
			best = min(best, ktau_cost_round(stand_in));
		watch->cost_ps = best * 1000 / KTAU_COST_CALLS;
		err = 0;
	}
	ktau_account_free(a);
	kfree(stand_in);
	return err;
}
