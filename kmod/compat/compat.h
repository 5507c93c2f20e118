/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel must have, and what older ones lack. No other C file asks. */
#ifndef KTAU_COMPAT_H
#define KTAU_COMPAT_H

#include <linux/mm.h>
#include <linux/sched.h>

#include "features.h"

#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "KTAU runs on x86-64 and arm64"
#endif
#if !defined(CONFIG_DYNAMIC_FTRACE) || !defined(CONFIG_KALLSYMS) || !defined(CONFIG_GLOB)
#error "KTAU needs a kernel with CONFIG_DYNAMIC_FTRACE and CONFIG_KALLSYMS"
#endif
#if !defined(CONFIG_KRETPROBES) || !defined(CONFIG_FTRACE_SYSCALLS)
#error "KTAU needs a kernel with CONFIG_KPROBES and CONFIG_FTRACE_SYSCALLS"
#endif

#ifndef HAVE_VM_FLAGS_MOD
static inline void vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

#ifndef PF_USER_WORKER
#define PF_USER_WORKER 0
#endif

/* How ftrace's private struct ftrace_hash begins. No export lists the functions in a filter. */
struct ktau_ftrace_hash {
	unsigned long size_bits;
	struct hlist_head *buckets;
	unsigned long count;
};

#endif /* KTAU_COMPAT_H */
