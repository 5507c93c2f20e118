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

/* See copy_thread(). */
static inline struct ktau_thread_start ktau_thread_start_of(struct task_struct *task)
{
	struct cpu_context *context = &task->thread.cpu_context;

	return (struct ktau_thread_start){ &context->x19, &context->x20 };
}

#endif

#endif /* KTAU_COMPAT_ARCH_H */
