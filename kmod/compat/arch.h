/* SPDX-License-Identifier: GPL-2.0 */
/* What each architecture keeps in a task's saved registers. */
#ifndef KTAU_COMPAT_ARCH_H
#define KTAU_COMPAT_ARCH_H

#include <linux/sched.h>
#include <linux/sched/task_stack.h>
#include <asm/switch_to.h>

/* Where a new worker has the function that it will run, and that function's argument. */
struct ktau_thread_start {
	unsigned long *function;
	unsigned long *argument;
};

#ifdef CONFIG_X86_64

/* Whether the place of a system call's result still holds what it did at the entry. */
static inline bool ktau_syscall_unfinished(const struct pt_regs *regs)
{
	return (long)regs->ax == -ENOSYS;
}

static inline bool ktau_regs_are_native(struct pt_regs *regs)
{
	return user_64bit_mode(regs);
}

static inline void ktau_regs_to_dwarf(const struct pt_regs *r, u64 *to)
{
	const u64 all[] = { r->ax, r->dx, r->cx, r->bx, r->si, r->di, r->bp, r->sp, r->r8, r->r9,
			    r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->ip };

	memcpy(to, all, sizeof(all));
}

/* See kthread_frame_init(). */
static inline struct ktau_thread_start ktau_thread_start_of(struct task_struct *task)
{
	struct inactive_task_frame *frame = (void *)task->thread.sp;

	return (struct ktau_thread_start){ &frame->bx, &frame->r12 };
}

#else

static inline bool ktau_syscall_unfinished(const struct pt_regs *regs)
{
	return regs->regs[0] == regs->orig_x0;
}

static inline bool ktau_regs_are_native(struct pt_regs *regs)
{
	return !compat_user_mode(regs);
}

static inline void ktau_regs_to_dwarf(const struct pt_regs *r, u64 *to)
{
	memcpy(to, r->regs, sizeof(r->regs));
	to[31] = r->sp;
	to[32] = r->pc;
}

/* See copy_thread(). */
static inline struct ktau_thread_start ktau_thread_start_of(struct task_struct *task)
{
	struct cpu_context *context = &task->thread.cpu_context;

	return (struct ktau_thread_start){ &context->x19, &context->x20 };
}

#endif

#endif /* KTAU_COMPAT_ARCH_H */
