// SPDX-License-Identifier: GPL-2.0

#include <linux/module.h>

#include "calls.h"
#include "engine.h"

DEFINE_STATIC_KEY_FALSE(ktau_dropping_exits);
static atomic_t ktau_exits_to_drop;

/* The accounts of @t have changed. The shortcut knows one clock, and drops no exit. */
void ktau_shortcut_reset(struct ktau_task *t)
{
	struct ktau_account *a = t->accounts;

	t->fast_account = NULL;
	t->fast_task = NULL;
	if (!a || a->next || ktau_engine->kind != KTAU_ENGINE_FTRACE ||
	    ktau_clock.kind != KTAU_CLOCK_CYCLES || static_key_enabled(&ktau_dropping_exits))
		return;
	memset(a->call_cache, 0, sizeof(a->call_cache));
	t->fast_account = a;
	if (!a->ring.slices)
		t->fast_task = t->task;
}

static void ktau_shortcut_reset_one(struct ktau_task *t, void *unused)
{
	ktau_shortcut_reset(t);
}

/* Make every task forget the calls that its shortcut has learnt. */
void ktau_shortcuts_reset(void)
{
	ktau_tasks_call_all(ktau_shortcut_reset_one, NULL);
}

/* A function that marks a built-in event. If it is selected too, it is the outer one. */
bool ktau_call_enter_builtin(struct ktau_account *a, u32 action, u32 arg, unsigned long tag,
			     u64 now)
{
	u32 hook = action >> KTAU_ACTION_SHIFT, cell = action & KTAU_ACTION_CELL;
	bool wanted = false;

	if (unlikely(cell))
		wanted = ktau_account_enter(a, cell, KTAU_DEPTH_FUNCTION, tag, now);

	if (hook == KTAU_HOOK_FAULT)
		return ktau_account_enter(a, KTAU_EV_FAULT, KTAU_DEPTH_BUILTIN,
					  tag + KTAU_TAG_FAULT, now) || wanted;
	return ktau_account_enter_syscall(a, ktau_syscall_event(hook - KTAU_HOOK_SYSCALL, arg),
					  tag + KTAU_TAG_SYSCALL, now) || wanted;
}

/* The engine has no room to see this call return. */
void ktau_call_overflow(struct ktau_task *t, unsigned long ip)
{
	struct ktau_account *a;

	ktau_for_each_account(a, t)
		if (ktau_probes_action(a->plan, ip))
			a->lost[KTAU_LOST_DEPTH]++;
}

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
