/* SPDX-License-Identifier: GPL-2.0 */
/* ftrace and kprobes. */
#ifndef KTAU_COMPAT_TRACING_H
#define KTAU_COMPAT_TRACING_H

#include <linux/ftrace.h>
#include <linux/kprobes.h>

#ifndef HAVE_FTRACE_REGS
#define ftrace_regs pt_regs
#endif

#ifdef KTAU_FTRACE_ENGINE
#include <asm/ibt.h>

static __always_inline struct pt_regs *ktau_ftrace_regs(struct ftrace_regs *fregs)
{
#ifdef arch_ftrace_regs
	return &arch_ftrace_regs(fregs)->regs;
#else
	return &fregs->regs;
#endif
}
#endif

#define KTAU_PROBES_NEED_FTRACE (IS_ENABLED(CONFIG_X86_64) || IS_ENABLED(CONFIG_KPROBES_ON_FTRACE))

/* An empty filter takes no memory. */
#ifndef HAVE_FTRACE_FREE_FILTER
#define ftrace_free_filter(ops) ((void)ftrace_set_filter(ops, NULL, 0, 1))
#endif

#ifndef HAVE_GET_KRETPROBE
#define get_kretprobe(instance) ((instance)->rp)
#endif

/* A call site further into a symbol belongs to an overridden weak function after it. */
#ifdef FTRACE_MCOUNT_MAX_OFFSET
#define KTAU_CALL_SITE_MAX_OFFSET	FTRACE_MCOUNT_MAX_OFFSET
#else
#define KTAU_CALL_SITE_MAX_OFFSET	8
#endif

/*
 * An address at the head of the function that a module's table of call sites lists.
 * With CALL_OPS, arm64 lists the eight bytes before the function, which hold a pointer.
 */
static inline unsigned long ktau_module_call_site(const struct module *mod, unsigned int i)
{
	bool before = IS_ENABLED(CONFIG_ARM64) && IS_ENABLED(CONFIG_DYNAMIC_FTRACE_WITH_CALL_OPS);

	return mod->ftrace_callsites[i] + (before ? 8 : 0);
}

/*
 * Live patching waits until no task is inside a function that it replaces. The ftrace
 * engine's trampoline hides a caller: ORC then calls the stack trace unreliable, but the
 * frame-pointer unwinder does not.
 */
#define KTAU_TRAMPOLINE_MISLEADS_LIVEPATCH \
	(IS_ENABLED(CONFIG_LIVEPATCH) && !IS_ENABLED(CONFIG_UNWINDER_ORC))

#endif /* KTAU_COMPAT_TRACING_H */
