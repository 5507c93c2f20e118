// SPDX-License-Identifier: GPL-2.0
/* Fault injection. This file is built only with KTAU_FAULT_INJECTION=1, as the tests ask. */

#include <linux/module.h>

#include "calls.h"

DEFINE_STATIC_KEY_FALSE(ktau_dropping_exits);
static atomic_t ktau_exits_to_drop;

/* Lose the exit of a function that has a caller to recover in, as a faulty engine would. */
bool ktau_call_drop_exit(struct ktau_task *t, unsigned long tag)
{
	struct ktau_account *a = t->accounts;

	if (!a || a->top->tag != tag || a->top == a->frames + 1 ||
	    atomic_dec_if_positive(&ktau_exits_to_drop) < 0)
		return false;
	ktau_for_each_account(a, t)
		if (a->top->tag == tag)
			a->top->tag |= KTAU_TAG_UNMATCHED;
	return true;
}

static int ktau_drop_exits_set(const char *text, const struct kernel_param *param)
{
	u16 count;
	int err = kstrtou16(text, 0, &count);

	if (err)
		return err;
	/* Static keys in a module cannot be switched while it is still being loaded. */
	if (THIS_MODULE->state != MODULE_STATE_LIVE)
		return -EBUSY;
	atomic_set(&ktau_exits_to_drop, count);
	if (count)
		static_branch_enable(&ktau_dropping_exits);
	else
		static_branch_disable(&ktau_dropping_exits);
	ktau_shortcuts_reset();
	return 0;
}

static int ktau_drop_exits_get(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "%d\n", atomic_read(&ktau_exits_to_drop));
}

static const struct kernel_param_ops ktau_drop_exits_ops = {
	.set = ktau_drop_exits_set,
	.get = ktau_drop_exits_get,
};
module_param_cb(drop_exits, &ktau_drop_exits_ops, NULL, 0644);
MODULE_PARM_DESC(drop_exits, "For tests: lose the next N exits from probed functions");
