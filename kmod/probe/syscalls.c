// SPDX-License-Identifier: GPL-2.0

#include <linux/audit.h>
#include <linux/nospec.h>
#include <linux/seccomp.h>
#include <asm/syscall.h>

#include "probes.h"

#include "syscall_tables.h"

enum ktau_abi {
	KTAU_ABI_NATIVE,
	KTAU_ABI_IA32,
	KTAU_ABI_X32,
	KTAU_ABI_UNKNOWN,
};

const u32 ktau_nr_fixed = KTAU_SYS_END + KTAU_NR_EXTRA;

static const char * const ktau_builtin_names[] = KTAU_EV_NAMES;
static_assert(ARRAY_SIZE(ktau_builtin_names) == KTAU_EV_FIRST_SYSCALL);
static const char * const ktau_extra_names[] = KTAU_EXTRA_NAMES;
static_assert(ARRAY_SIZE(ktau_extra_names) == KTAU_NR_EXTRA);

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
	if (id >= KTAU_SYS_END)
		return ktau_extra_names[id - KTAU_SYS_END];
	return ktau_syscall_names[id - KTAU_EV_FIRST_SYSCALL];
}

static __always_inline u32 ktau_syscall_lookup(enum ktau_abi abi, u32 nr)
{
	u32 count = ktau_abis[abi].count;

	if (unlikely(nr >= count))
		return KTAU_SYS_unknown;
	return ktau_abis[abi].events[array_index_nospec(nr, count)] ?: KTAU_SYS_unknown;
}

static __always_inline u32 ktau_syscall_event(struct task_struct *task, u32 nr)
{
#ifdef CONFIG_X86_64
	if (unlikely(syscall_get_arch(task) == AUDIT_ARCH_I386))
		return ktau_syscall_lookup(KTAU_ABI_IA32, nr);
	if (unlikely(nr & __X32_SYSCALL_BIT))
		return ktau_syscall_lookup(KTAU_ABI_X32, nr - __X32_SYSCALL_BIT);
#else
	if (unlikely(syscall_get_arch(task) != AUDIT_ARCH_AARCH64))
		return ktau_syscall_lookup(KTAU_ABI_UNKNOWN, nr);
#endif
	return ktau_syscall_lookup(KTAU_ABI_NATIVE, nr);
}

/* The event of the system call number @nr, as @task is making it. */
u32 ktau_syscall_of(struct task_struct *task, u32 nr)
{
	return ktau_syscall_event(task, nr);
}

/* A call that seccomp or a debugger has refused has an exit and no entry. It takes no time. */
static noinline void ktau_syscall_refused(struct ktau_account *a, struct pt_regs *regs, u64 now)
{
	if (!a->attaching && (seccomp_mode(&current->seccomp) || current->ptrace) &&
	    ktau_account_enter_syscall(a, ktau_syscall_of(current, syscall_get_nr(current, regs)),
				       now))
		ktau_account_leave_syscall(a, now);
	a->attaching = false;
}

static __always_inline void ktau_syscall_leave_account(struct ktau_account *a, struct pt_regs *regs,
						       u64 now)
{
	if (unlikely(!ktau_account_leave_syscall(a, now)))
		ktau_syscall_refused(a, regs, now);
}

static noinline void ktau_syscall_enter(u32 nr)
{
	ktau_task_step(a, now, ktau_account_enter_syscall(a, ktau_syscall_event(current, nr), now));
}

static noinline void ktau_syscall_leave(struct pt_regs *regs)
{
	ktau_task_step(a, now, ktau_syscall_leave_account(a, regs, now));
}

/* These two are apart, so that other tasks pay for one test and save no register. */

void ktau_on_sys_enter(void *data, struct pt_regs *regs, long nr)
{
	if (ktau_task_is_measured())
		ktau_syscall_enter(nr);
}

void ktau_on_sys_exit(void *data, struct pt_regs *regs, long result)
{
	if (ktau_task_is_measured())
		ktau_syscall_leave(regs);
}
