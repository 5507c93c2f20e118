// SPDX-License-Identifier: GPL-2.0

#include "calls.h"
#include "engine.h"

/* The accounts of @t have changed. The shortcut knows one clock, and drops no exit. */
void ktau_shortcut_reset(struct ktau_task *t)
{
	struct ktau_account *a = t->accounts;

	t->fast_account = NULL;
	t->fast_task = NULL;
	if (!a || a->next || ktau_engine->kind != KTAU_ENGINE_FTRACE ||
	    ktau_clock.kind != KTAU_CLOCK_CYCLES || ktau_drops_exits())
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
