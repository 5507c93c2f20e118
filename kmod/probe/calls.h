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

/* Why the return of a call is wanted. */
#define KTAU_WANTED_FUNCTION	1
#define KTAU_WANTED_BUILTIN	2

void ktau_shortcut_reset(struct ktau_task *t);
void ktau_shortcuts_reset(void);
u32 ktau_call_enter_builtin(struct ktau_task *t, struct ktau_account *a, u32 action,
			    struct pt_regs *regs, unsigned long tag, u64 now);
void ktau_call_overflow(struct ktau_task *t, unsigned long ip);
bool ktau_call_drop_exit(struct ktau_task *t, unsigned long tag);

/* If the fault sleeps, its mapping may be gone by then. */
static __always_inline void ktau_fault_note(struct ktau_task *t, struct pt_regs *regs)
{
	const struct vm_area_struct *vma = (void *)regs_get_kernel_argument(regs, 0);

	t->fault_object = vma->vm_file ? ktau_inode_key(file_inode(vma->vm_file)) : 0;
	t->fault_address = regs_get_kernel_argument(regs, 1);
}

/* @regs has the arguments. Returns KTAU_WANTED_*, or 0. */
static __always_inline u32 ktau_call_enter(struct ktau_task *t, unsigned long ip,
					   struct pt_regs *regs, unsigned long tag)
{
	u64 now = ktau_clock_now();
	struct ktau_account *a;
	u32 wanted = 0;

	ktau_for_each_account(a, t) {
		u32 action = ktau_probes_action(a->plan, ip);

		if (action > KTAU_ACTION_CELL) {
			if (action == KTAU_HOOK_FAULT << KTAU_ACTION_SHIFT)
				a->fault_ip = ip;
			wanted |= ktau_call_enter_builtin(t, a, action, regs, tag, now);
		} else if (action &&
			   ktau_account_enter(a, action, KTAU_DEPTH_FUNCTION, tag, now)) {
			if (a == t->fast_account)
				ktau_shortcut_remember(a, ip);
			wanted |= KTAU_WANTED_FUNCTION;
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
