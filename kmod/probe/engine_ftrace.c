// SPDX-License-Identifier: GPL-2.0
/*
 * The tuned engine, for x86-64: a plain ftrace callback that swaps the return
 * address for a trampoline, in measured tasks only. It saves what the slot held,
 * so it nests with other tracers that do the same, in either order.
 */

#include <linux/ftrace.h>
#include <linux/slab.h>

#include "calls.h"
#include "engine.h"

#ifdef KTAU_FTRACE_ENGINE

#include "trampoline.h"

/* Flags in a return's slot: the address is put back for a sleep; the trampoline is the event's. */
#define KTAU_SLOT_RESTORED	1UL
#define KTAU_SLOT_EVENT		2UL

/* A call's tag is the address of its entry in the stack of returns. */
static_assert(sizeof(struct ktau_return) == KTAU_TAG_STRIDE);

static __always_inline void ktau_ftrace_hook(struct ktau_task *t, struct ktau_return *r,
					     const struct pt_regs *regs)
{
	unsigned long *slot = (unsigned long *)regs->sp;

	r->slot = (unsigned long)slot;
	r->original = *slot;
	*slot = (unsigned long)ktau_trampoline;
	t->next_return = r + 1;
}

/* Let unwinders see through the hook of @r, if the stack has room: see trampoline.h. */
static __no_sanitize_address void ktau_ftrace_hook_event(struct ktau_return *r)
{
	unsigned long *slot = (unsigned long *)r->slot;
	unsigned long *copy = (void *)slot - KTAU_UNWIND_DISTANCE;

	if (!IS_ENABLED(CONFIG_UNWINDER_ORC) ||
	    (unsigned long)((void *)copy - current->stack - L1_CACHE_BYTES) >=
	    THREAD_SIZE - KTAU_UNWIND_DISTANCE - L1_CACHE_BYTES)
		return;
	/* Each frame is ip, cs, flags and sp. */
	copy[0] = (unsigned long)ktau_event_unwind;
	copy[1] = __KERNEL_CS;
	copy[3] = (unsigned long)(copy + 4) - KTAU_UNWIND_DETOUR;
	copy[4] = r->original;
	copy[5] = __KERNEL_CS;
	copy[7] = (unsigned long)(slot + 1);
	barrier();
	*slot = (unsigned long)ktau_event_return;
	r->slot |= KTAU_SLOT_EVENT;
}

/* From here on, a function that is given @flags is a tail call, and restores them. */

static noinline void ktau_ftrace_enter(unsigned long ip, struct ktau_task *t, unsigned long flags,
				       struct pt_regs *regs)
{
	struct ktau_return *r = t->next_return;
	u32 wanted = 0;

	if (unlikely(r == t->end_of_returns))
		ktau_call_overflow(t, ip);
	else
		wanted = ktau_call_enter(t, ip, regs, (unsigned long)r);
	if (wanted)
		ktau_ftrace_hook(t, r, regs);
	if (wanted & KTAU_WANTED_BUILTIN)
		ktau_ftrace_hook_event(r);
	ktau_irqs_restore(flags);
}

static noinline void ktau_ftrace_enter_uncached(unsigned long ip, struct ktau_task *t,
						unsigned long flags, struct pt_regs *regs)
{
	struct ktau_return *r = t->next_return;
	struct ktau_account *a = t->fast_account;

	if ((u32)ip != a->fault_ip || r == t->end_of_returns ||
	    !ktau_shortcut_enter_builtin(a, KTAU_EV_FAULT, (unsigned long)r + KTAU_TAG_BUILTIN))
		return ktau_ftrace_enter(ip, t, flags, regs);
	ktau_fault_note(t, regs);
	ktau_ftrace_hook(t, r, regs);
	ktau_ftrace_hook_event(r);
	ktau_irqs_restore(flags);
}

static __always_inline void ktau_ftrace_try_enter(unsigned long ip, struct ktau_task *t,
						  unsigned long flags, struct pt_regs *regs,
						  bool traced)
{
	struct ktau_return *r = t->next_return;
	struct ktau_account *a = t->fast_account;
	struct ktau_frame *top = a->top;
	const struct ktau_call_cache *cached = ktau_call_cache_find(a, ip, top->path);

	if (!ktau_shortcut_begins(a, cached, ip, traced) || unlikely(r == t->end_of_returns))
		return (traced ? ktau_ftrace_enter : ktau_ftrace_enter_uncached)(ip, t, flags, regs);
	ktau_ftrace_hook(t, r, regs);
	ktau_shortcut_enter(a, top, cached, (unsigned long)r, traced);
	ktau_irqs_restore(flags);
}

/* Apart, so that a task without a ring does not save the registers that this needs. */
static noinline void ktau_ftrace_enter_other(unsigned long ip, unsigned long flags,
					     struct pt_regs *regs)
{
	struct ktau_task *t = ktau_task_current();

	if (!t)
		ktau_irqs_restore(flags);
	else if (t->fast_account)
		ktau_ftrace_try_enter(ip, t, flags, regs, true);
	else
		ktau_ftrace_enter(ip, t, flags, regs);
}

static void ktau_ftrace_callback(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
				 struct ftrace_regs *fregs)
{
	struct pt_regs *regs = ktau_ftrace_regs(fregs);
	unsigned long flags;

	/* All that other tasks pay for. */
	if (!raw_cpu_read(ktau_current))
		return;

	flags = ktau_irqs_save();
	if (likely(raw_cpu_read(ktau_fast_task) == current && !in_nmi()))
		ktau_ftrace_try_enter(ip, raw_cpu_read(ktau_current), flags, regs, false);
	else
		ktau_ftrace_enter_other(ip, flags, regs);
}

static __always_inline unsigned long ktau_ftrace_resume(const struct ktau_return *r,
							unsigned long flags)
{
	unsigned long original = r->original;

	ktau_irqs_restore(flags);
	return original;
}

static noinline unsigned long ktau_ftrace_leave(struct ktau_task *t, unsigned long flags)
{
	struct ktau_return *r = --t->next_return;

	ktau_call_leave(t, (unsigned long)r);
	return ktau_ftrace_resume(r, flags);
}

static noinline unsigned long ktau_ftrace_leave_builtin(struct ktau_task *t, unsigned long flags)
{
	if (!ktau_shortcut_leave_builtin(t->fast_account, (unsigned long)(t->next_return - 1)))
		return ktau_ftrace_leave(t, flags);
	return ktau_ftrace_resume(--t->next_return, flags);
}

static __always_inline unsigned long ktau_ftrace_try_leave(struct ktau_task *t, unsigned long flags,
							   bool traced)
{
	struct ktau_return *r = t->next_return - 1;
	struct ktau_account *a = t->fast_account;
	struct ktau_frame *top = a->top;

	if (!ktau_shortcut_ends(a, (unsigned long)r, traced))
		return (traced ? ktau_ftrace_leave : ktau_ftrace_leave_builtin)(t, flags);
	t->next_return = r;
	ktau_shortcut_leave(a, top, traced);
	return ktau_ftrace_resume(r, flags);
}

static noinline unsigned long ktau_ftrace_leave_other(unsigned long flags)
{
	struct ktau_task *t = raw_cpu_read(ktau_current);

	if (likely(t && t->task == current))
		return t->fast_account ? ktau_ftrace_try_leave(t, flags, true) :
					 ktau_ftrace_leave(t, flags);

	/* The function spanned a switch. Its exit is lost, but not its way back. */
	t = ktau_task_find(current);
	return ktau_ftrace_resume(--t->next_return, flags);
}

/* Called by the trampoline, never within an NMI. Returns where to go on. */
__noendbr unsigned long ktau_ftrace_return(void)
{
	unsigned long flags = ktau_irqs_save();

	if (unlikely(raw_cpu_read(ktau_fast_task) != current))
		return ktau_ftrace_leave_other(flags);
	return ktau_ftrace_try_leave(raw_cpu_read(ktau_current), flags, false);
}

static unsigned long *ktau_return_slot(const struct ktau_return *r)
{
	return (unsigned long *)(r->slot & ~(KTAU_SLOT_RESTORED | KTAU_SLOT_EVENT));
}

static unsigned long ktau_return_trampoline(const struct ktau_return *r)
{
	return (unsigned long)(r->slot & KTAU_SLOT_EVENT ? ktau_event_return : ktau_trampoline);
}

/*
 * Put the return addresses back while @t sleeps, so that its stack trace is whole
 * and it can be detached. A slot that another tracer has swapped since must stay.
 */
void ktau_ftrace_unhook(struct ktau_task *t)
{
	struct ktau_return *r = t->next_return;

	t->unhooked = true;
	while (r-- > t->returns) {
		unsigned long *slot = ktau_return_slot(r);

		if (READ_ONCE_NOCHECK(*slot) != ktau_return_trampoline(r)) {
			t->unhooked = false;
			continue;
		}
		*slot = r->original;
		r->slot |= KTAU_SLOT_RESTORED;
	}
}

void ktau_ftrace_rehook(struct ktau_task *t)
{
	struct ktau_return *r;

	t->unhooked = false;
	for (r = t->returns; r < t->next_return; r++) {
		if (r->slot & KTAU_SLOT_RESTORED) {
			r->slot &= ~KTAU_SLOT_RESTORED;
			*ktau_return_slot(r) = ktau_return_trampoline(r);
		}
	}
}

static struct ftrace_ops ktau_ftrace_ops = { .func = ktau_ftrace_callback };

static int ktau_ftrace_set_filter(u32 count)
{
	unsigned long *ips = kvmalloc_array(count, sizeof(*ips), GFP_KERNEL);
	u32 i, n = 0;
	int err;

	if (!ips)
		return -ENOMEM;
	for (i = 0; i < ktau_nr_symbols; i++)
		if (ktau_symbol_wanted(ktau_symbols[i]))
			ips[n++] = ktau_symbols[i]->ip;
	err = ftrace_set_filter_ips(&ktau_ftrace_ops, ips, n, 0, 1);
	kvfree(ips);
	return err;
}

static int ktau_ftrace_sync(struct ktau_symbol **refused)
{
	u32 i, count = 0;

	for (i = 0; i < ktau_nr_symbols; i++)
		count += ktau_symbol_wanted(ktau_symbols[i]);
	return count ? ktau_ftrace_set_filter(count) : ktau_ops_park(&ktau_ftrace_ops);
}

static size_t ktau_ftrace_bytes(u32 count)
{
	return count * sizeof(struct ftrace_func_entry);
}

static int ktau_ftrace_init(void)
{
	return ktau_ops_init(&ktau_ftrace_ops);
}

static void ktau_ftrace_exit(void)
{
	ktau_ops_exit(&ktau_ftrace_ops);
}

const struct ktau_engine ktau_ftrace_engine = {
	.name = "ftrace",
	.kind = KTAU_ENGINE_FTRACE,
	.max_functions = KTAU_MAX_FUNCTIONS,
	.init = ktau_ftrace_init,
	.sync = ktau_ftrace_sync,
	.bytes = ktau_ftrace_bytes,
	.exit = ktau_ftrace_exit,
};

#endif /* KTAU_FTRACE_ENGINE */
