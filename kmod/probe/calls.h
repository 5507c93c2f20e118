/* SPDX-License-Identifier: GPL-2.0 */
/* What either engine does with a measured task's probed call. Interrupts are off. */
#ifndef KTAU_CALLS_H
#define KTAU_CALLS_H

#include "core/shortcut.h"
#include "probes.h"

#ifdef KTAU_FAULT_INJECTION
DECLARE_STATIC_KEY_FALSE(ktau_dropping_exits);
#define ktau_drops_exits() static_branch_unlikely(&ktau_dropping_exits)
#else
#define ktau_drops_exits() false
#endif

void ktau_shortcut_reset(struct ktau_task *t);
void ktau_shortcuts_reset(void);
bool ktau_call_enter_builtin(struct ktau_account *a, u32 action, u32 arg, unsigned long tag,
			     u64 now);
void ktau_call_overflow(struct ktau_task *t, unsigned long ip);
bool ktau_call_drop_exit(struct ktau_task *t, unsigned long tag);

/* @arg points to the function's second argument. Returns whether its return is wanted. */
static __always_inline bool ktau_call_enter(struct ktau_task *t, unsigned long ip,
					    const unsigned long *arg, unsigned long tag)
{
	u64 now = ktau_clock_now();
	struct ktau_account *a;
	bool wanted = false;

	ktau_for_each_account(a, t) {
		u32 action = ktau_probes_action(a->plan, ip);

		if (likely(action == KTAU_HOOK_SYSCALL << KTAU_ACTION_SHIFT)) {
			wanted |= ktau_account_enter_syscall(a, ktau_syscall_native(*arg),
							     tag + KTAU_TAG_SYSCALL, now);
		} else if (action > KTAU_ACTION_CELL) {
			wanted |= ktau_call_enter_builtin(a, action, *arg, tag, now);
		} else if (action &&
			   ktau_account_enter(a, action, KTAU_DEPTH_FUNCTION, tag, now)) {
			if (a == t->fast_account)
				ktau_shortcut_remember(a, ip);
			wanted = true;
		}
	}
	return wanted;
}

static __always_inline void ktau_call_leave(struct ktau_task *t, unsigned long tag)
{
	struct ktau_account *a;
	u64 now;

	if (ktau_drops_exits() && ktau_call_drop_exit(t, tag))
		return;
	now = ktau_clock_now();
	ktau_for_each_account(a, t)
		ktau_account_leave(a, tag, now);
}

#endif /* KTAU_CALLS_H */
