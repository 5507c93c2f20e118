/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel must have, and what older ones lack. Kbuild includes this in
 * every C file, and no other file asks what the kernel has.
 */
#ifndef KTAU_COMPAT_H
#define KTAU_COMPAT_H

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

#include "arch.h"
#include "irqflags.h"
#include "lib.h"
#include "mm.h"
#include "sched.h"
#include "stack.h"
#include "tracing.h"

#endif /* KTAU_COMPAT_H */
