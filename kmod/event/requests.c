// SPDX-License-Identifier: GPL-2.0
/* A hook that has left requests in an account has them served here. The rules of its task hold. */

#include "event.h"
#include "task/upcalls.h"

static atomic64_t ktau_last_wake;

void ktau_requests_note_registers(const struct ktau_task *t, struct ktau_account *a)
{
	a->waits->requests.ip = instruction_pointer(task_pt_regs(t->task));
	a->waits->requests.sp = user_stack_pointer(task_pt_regs(t->task));
}

/* A worker has no program's stack, and a task that is exiting may have run its last work. */
void ktau_requests_queue(struct ktau_task *t, struct ktau_account *a)
{
	ktau_requests_note_registers(t, a);
	if (t->work_queued || t->task->flags & PF_EXITING || ktau_task_is_worker(t->task))
		return;
	WRITE_ONCE(t->work_queued, true);
	ktau_task_work_add(t->task, &t->work, ktau_describe_work);
}

/* The caller is waking a thread whose sleep will be sampled. Returns the id of its own sample, or 0. */
u64 ktau_requests_sample_waker(void)
{
	struct ktau_task *t = ktau_task_current();
	struct ktau_account *a;
	u64 wake = 0;

	if (!t || current->flags & PF_EXITING)
		return 0;
	ktau_for_each_account(a, t)
		if (a->waits)
			wake = wake ?: a->waits->requests.wake;
	ktau_for_each_account(a, t) {
		if (a->plan->flags & KTAU_WATCH_STACKS && ktau_account_in_syscall(a)) {
			wake = wake ?: atomic64_inc_return(&ktau_last_wake);
			a->waits->requests.wake = wake;
			ktau_requests_queue(t, a);
		}
	}
	return wake;
}
