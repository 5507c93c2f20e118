// SPDX-License-Identifier: GPL-2.0

#include "calls.h"

/* The accounts of @t have changed. The shortcut knows one clock, and drops no exit. */
void ktau_shortcut_reset(struct ktau_task *t)
{
	struct ktau_account *a = t->accounts;

	t->fast_account = NULL;
	t->fast_task = NULL;
	if (!a || a->next || ktau_clock.kind != KTAU_CLOCK_CYCLES || ktau_drops_exits())
		return;
	a->fault_ip = 0;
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

/* What a system call does for itself was not put off, and KTAU's own work is not the program's. */
static bool ktau_task_work_counts(const struct ktau_task *t, const struct ktau_account *a)
{
	return !ktau_account_in_syscall(a) &&
	       (READ_ONCE(t->task->task_works) != &t->work || t->work.next);
}

/* The event that a call of a hooked function begins, or KTAU_EV_USER for none. */
static u32 ktau_hook_event(struct ktau_task *t, const struct ktau_account *a, enum ktau_hook hook,
			   struct pt_regs *regs)
{
	switch (hook) {
	case KTAU_HOOK_TASK_WORK:
		return ktau_task_work_counts(t, a) ? ktau_extra_cell(a, KTAU_EXTRA_TASK_WORK) :
						     KTAU_EV_USER;
	case KTAU_HOOK_SIGNAL:
		/* The function is also the way to urgent task work. */
		return test_thread_flag(TIF_SIGPENDING) ? ktau_extra_cell(a, KTAU_EXTRA_SIGNAL) :
							  KTAU_EV_USER;
	case KTAU_HOOK_RECLAIM:
		return ktau_extra_cell(a, KTAU_EXTRA_RECLAIM);
	default:
		ktau_fault_note(t, regs);
		return KTAU_EV_FAULT;
	}
}

/* A function that marks a built-in event. If it is selected too, it is the outer one. */
u32 ktau_call_enter_builtin(struct ktau_task *t, struct ktau_account *a, u32 action,
			    struct pt_regs *regs, unsigned long tag, u64 now)
{
	u32 event = ktau_hook_event(t, a, action >> KTAU_ACTION_SHIFT, regs);
	u32 cell = action & KTAU_ACTION_CELL, wanted = 0;

	if (unlikely(cell) && ktau_account_enter(a, cell, KTAU_DEPTH_FUNCTION, tag, now))
		wanted = KTAU_WANTED_FUNCTION;
	if (event && ktau_account_enter(a, event, KTAU_DEPTH_BUILTIN, tag + KTAU_TAG_BUILTIN, now))
		wanted |= KTAU_WANTED_BUILTIN;
	return wanted;
}

/* The engine has no room to see this call return. */
void ktau_call_overflow(struct ktau_task *t, unsigned long ip)
{
	struct ktau_account *a;

	ktau_for_each_account(a, t)
		if (ktau_probes_action(a->plan, ip))
			a->lost[KTAU_LOST_DEPTH]++;
}
