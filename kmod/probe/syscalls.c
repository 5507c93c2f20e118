// SPDX-License-Identifier: GPL-2.0

#include <linux/compat.h>
#include <linux/nospec.h>

#include "probes.h"

#include "syscall_tables.h"

const u32 ktau_nr_fixed = KTAU_SYS_END;

static const char * const ktau_builtin_names[] = KTAU_EV_NAMES;
static_assert(ARRAY_SIZE(ktau_builtin_names) == KTAU_EV_FIRST_SYSCALL);

static const struct {
	const u16 *events;
	u32 count;
} ktau_abis[KTAU_ABI_UNKNOWN + 1] = {
	[KTAU_ABI_NATIVE] = { ktau_syscalls_native, ARRAY_SIZE(ktau_syscalls_native) },
#ifdef CONFIG_X86_64
	[KTAU_ABI_IA32] = { ktau_syscalls_ia32, ARRAY_SIZE(ktau_syscalls_ia32) },
	[KTAU_ABI_X32] = { ktau_syscalls_x32, ARRAY_SIZE(ktau_syscalls_x32) },
#endif
};

const char *ktau_fixed_name(u32 id)
{
	if (id < KTAU_EV_FIRST_SYSCALL)
		return ktau_builtin_names[id];
	return ktau_syscall_names[id - KTAU_EV_FIRST_SYSCALL];
}

static __always_inline u32 ktau_syscall_lookup(enum ktau_abi abi, u32 nr)
{
	u32 count = ktau_abis[abi].count;

	if (unlikely(nr >= count))
		return KTAU_SYS_unknown;
	return ktau_abis[abi].events[array_index_nospec(nr, count)] ?: KTAU_SYS_unknown;
}

u32 ktau_syscall_event(enum ktau_abi abi, u32 nr)
{
	return ktau_syscall_lookup(abi, nr);
}

u32 ktau_syscall_native(u32 nr)
{
	return ktau_syscall_lookup(KTAU_ABI_NATIVE, nr);
}

static u32 ktau_syscall_current(u32 nr)
{
#ifdef CONFIG_X86_64
	if (in_ia32_syscall())
		return ktau_syscall_event(KTAU_ABI_IA32, nr);
	if (nr & __X32_SYSCALL_BIT)
		return ktau_syscall_event(KTAU_ABI_X32, nr - __X32_SYSCALL_BIT);
#endif
	return ktau_syscall_event(in_compat_syscall() ? KTAU_ABI_UNKNOWN : KTAU_ABI_NATIVE, nr);
}

/* The tracepoints serve where the engine has no cheaper hook. Number -1 skips the call. */
void ktau_on_sys_enter(void *data, struct pt_regs *regs, long nr)
{
	if ((int)nr == -1)
		return;
	ktau_task_step(a, now, ktau_account_enter_syscall(a, ktau_syscall_current(nr),
							  a->top->tag | KTAU_TAG_UNMATCHED, now));
}

void ktau_on_sys_exit(void *data, struct pt_regs *regs, long result)
{
	ktau_task_step(a, now, ktau_account_leave_syscall(a, now));
}
