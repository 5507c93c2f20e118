/* SPDX-License-Identifier: GPL-2.0 */
/* What either engine does with a measured task's probed call. Interrupts are off. */
#ifndef KTAU_CALLS_H
#define KTAU_CALLS_H

#include "core/shortcut.h"
#include "probes.h"

DECLARE_STATIC_KEY_FALSE(ktau_dropping_exits);

void ktau_call_choose_way(struct ktau_task *t);
void ktau_calls_choose_again(void);
bool ktau_call_enter_builtin(struct ktau_account *a, u32 meaning, u32 arg, unsigned long tag,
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
		u32 meaning = ktau_probes_meaning(a->plan, ip);

		if (likely(meaning == KTAU_HOOK_SYSCALL << KTAU_MEANING_SHIFT)) {
			wanted |= ktau_account_enter_syscall(a, ktau_syscall_native(*arg),
							     tag + KTAU_TAG_SYSCALL, now);
		} else if (meaning > KTAU_MEANING_CELL) {
			wanted |= ktau_call_enter_builtin(a, meaning, *arg, tag, now);
		} else if (meaning &&
			   ktau_account_enter(a, meaning, KTAU_DEPTH_FUNCTION, tag, now)) {
			if (a == t->solo)
				ktau_shortcut_learn(a, ip);
			wanted = true;
		}
	}
	return wanted;
}

static __always_inline void ktau_call_leave(struct ktau_task *t, unsigned long tag)
{
	struct ktau_account *a;
	u64 now;

	if (static_branch_unlikely(&ktau_dropping_exits) && ktau_call_drop_exit(t, tag))
		return;
	now = ktau_clock_now();
	ktau_for_each_account(a, t)
		ktau_account_leave(a, tag, now);
}

#endif /* KTAU_CALLS_H */
