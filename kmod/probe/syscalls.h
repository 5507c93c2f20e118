/* SPDX-License-Identifier: GPL-2.0 */
/* The events that are always measured, and which of them a system call is. */
#ifndef KTAU_SYSCALLS_H
#define KTAU_SYSCALLS_H

#include <linux/types.h>

enum ktau_abi {
	KTAU_ABI_NATIVE,
	KTAU_ABI_IA32,
	KTAU_ABI_X32,
	KTAU_ABI_UNKNOWN,
};

extern const u32 ktau_nr_fixed;

const char *ktau_fixed_name(u32 id);
u32 ktau_syscall_event(enum ktau_abi abi, u32 nr);
u32 ktau_syscall_native(u32 nr);

struct pt_regs;

void ktau_on_sys_enter(void *data, struct pt_regs *regs, long nr);
void ktau_on_sys_exit(void *data, struct pt_regs *regs, long result);

#endif /* KTAU_SYSCALLS_H */
