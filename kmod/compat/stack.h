/* SPDX-License-Identifier: GPL-2.0 */
/* The innermost return addresses of a task's kernel stack. */
#ifndef KTAU_COMPAT_STACK_H
#define KTAU_COMPAT_STACK_H

#include <linux/stacktrace.h>

#ifdef CONFIG_X86_64

#include <asm/unwind.h>

/* Where the return address of the function that uses this is. */
#define ktau_return_slot_of_caller() ((unsigned long *)__builtin_frame_address(0) + 1)

/*
 * @task is the caller, with the address at @first as the first; or it is asleep, and that is
 * NULL. Frames within the first may be left in. Where the ORC unwinder says at which slot of the
 * stack an address is, that goes to @slots. Returns how many there are.
 */
static inline unsigned int ktau_stack_trace(struct task_struct *task, unsigned long *first,
					    unsigned long *ips, unsigned long **slots,
					    unsigned int room)
{
	struct unwind_state state;
	unsigned int count = 0;

	for (unwind_start(&state, task, NULL, IS_ENABLED(CONFIG_UNWINDER_ORC) ? first : NULL);
	     count < room && (ips[count] = unwind_get_return_address(&state));
	     unwind_next_frame(&state), count++) {
#ifdef CONFIG_UNWINDER_ORC
		unsigned long *slot = (unsigned long *)state.sp - 1;

		if ((unsigned long)((void *)slot - task->stack) < THREAD_SIZE &&
		    READ_ONCE_NOCHECK(*slot) == ips[count])
			slots[count] = slot;
#endif
	}
	return count;
}

#else

#define ktau_return_slot_of_caller() NULL

static inline unsigned int ktau_stack_trace(struct task_struct *task, unsigned long *first,
					    unsigned long *ips, unsigned long **slots,
					    unsigned int room)
{
	if (task == current)
		return stack_trace_save(ips, room, 0);
	/* This one leaves out the scheduler's functions, so one of them is put in their place. */
#ifdef HAVE_STACK_TRACE_SAVE_TSK
	ips[0] = (unsigned long)schedule + 4;
	return 1 + stack_trace_save_tsk(task, ips + 1, room - 1, 0);
#else
	return 0;
#endif
}

#endif

#endif /* KTAU_COMPAT_STACK_H */
