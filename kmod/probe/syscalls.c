// SPDX-License-Identifier: GPL-2.0

#include <linux/audit.h>
#include <linux/nospec.h>
#include <linux/seccomp.h>
#include <asm/syscall.h>

#include "calls.h"

#include "syscall_tables.h"

enum ktau_abi {
	KTAU_ABI_NATIVE,
	KTAU_ABI_IA32,
	KTAU_ABI_X32,
	KTAU_ABI_UNKNOWN,
};

#define KTAU_NATIVE_ARCH (IS_ENABLED(CONFIG_X86_64) ? AUDIT_ARCH_X86_64 : AUDIT_ARCH_AARCH64)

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

/* @nr is within the table. A gap in that gives KTAU_EV_USER, which the shortcut never opens. */
static __always_inline u32 ktau_syscall_entry(enum ktau_abi abi, u32 nr)
{
	return ktau_abis[abi].events[array_index_nospec(nr, ktau_abis[abi].count)];
}

static __always_inline u32 ktau_syscall_lookup(enum ktau_abi abi, u32 nr)
{
	return (nr < ktau_abis[abi].count ? ktau_syscall_entry(abi, nr) : 0) ?: KTAU_SYS_unknown;
}

static __always_inline bool ktau_syscall_is_native(struct task_struct *task, u32 nr)
{
	return syscall_get_arch(task) == KTAU_NATIVE_ARCH && nr < ktau_abis[KTAU_ABI_NATIVE].count;
}

/* The event of the system call number @nr, as @task is making it. */
u32 ktau_syscall_of(struct task_struct *task, u32 nr)
{
#ifdef CONFIG_X86_64
	if (unlikely(syscall_get_arch(task) == AUDIT_ARCH_I386))
		return ktau_syscall_lookup(KTAU_ABI_IA32, nr);
	if (unlikely(nr & __X32_SYSCALL_BIT))
		return ktau_syscall_lookup(KTAU_ABI_X32, nr - __X32_SYSCALL_BIT);
#else
	if (unlikely(syscall_get_arch(task) != KTAU_NATIVE_ARCH))
		return ktau_syscall_lookup(KTAU_ABI_UNKNOWN, nr);
#endif
	return ktau_syscall_lookup(KTAU_ABI_NATIVE, nr);
}

/* A call that seccomp or a debugger has refused has an exit and no entry. It takes no time. */
static noinline void ktau_syscall_refused(struct ktau_account *a, u64 now)
{
	int nr = syscall_get_nr(current, current_pt_regs());

	if (!a->attaching && (seccomp_mode(&current->seccomp) || current->ptrace) &&
	    ktau_account_enter_syscall(a, ktau_syscall_of(current, nr), now))
		ktau_account_leave_syscall(a, now);
	a->attaching = false;
}

static __always_inline void ktau_syscall_leave_account(struct ktau_account *a, u64 now)
{
	if (unlikely(!ktau_account_leave_syscall(a, now)))
		ktau_syscall_refused(a, now);
}

static noinline void ktau_syscall_enter(u32 nr)
{
	ktau_task_step(a, now, ktau_account_enter_syscall(a, ktau_syscall_of(current, nr), now));
}

static noinline void ktau_syscall_leave(void)
{
	ktau_task_step(a, now, ktau_syscall_leave_account(a, now));
}

/* Other tasks pay for one test. The general paths are apart, so that no register is saved here. */

void ktau_on_sys_enter(void *data, struct pt_regs *regs, long nr)
{
	struct task_struct *task;

	if (!ktau_task_is_measured())
		return;
	if (ktau_irqs_try_disable()) {
		task = raw_cpu_read(ktau_fast_task);
		if (likely(task && ktau_syscall_is_native(task, nr) &&
			   ktau_shortcut_enter_syscall(raw_cpu_read(ktau_current)->fast_account,
						       ktau_syscall_entry(KTAU_ABI_NATIVE, nr))))
			return ktau_irqs_enable();
		ktau_irqs_enable();
	}
	ktau_syscall_enter(nr);
}

void ktau_on_sys_exit(void *data, struct pt_regs *regs, long result)
{
	if (!ktau_task_is_measured())
		return;
	if (ktau_irqs_try_disable()) {
		if (likely(raw_cpu_read(ktau_fast_task) &&
			   ktau_shortcut_leave_syscall(raw_cpu_read(ktau_current)->fast_account)))
			return ktau_irqs_enable();
		ktau_irqs_enable();
	}
	ktau_syscall_leave();
}
