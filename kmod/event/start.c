// SPDX-License-Identifier: GPL-2.0
/* What a thread is already doing when its account starts. */

#include <asm/syscall.h>

#include "event.h"
#include "probe/probes.h"

/* The kernel's worker within a process never runs the program, so it has no user time. */
static void ktau_start_worker(const struct ktau_task *t, struct ktau_account *a, u64 now)
{
	if (ktau_task_is_worker(t->task))
		ktau_account_enter(a, ktau_extra_cell(a, KTAU_EXTRA_WORKER), KTAU_DEPTH_BUILTIN,
				   KTAU_TAG_UNMATCHED, now);
}

/*
 * The saved registers tell whether the task is in a system call that has yet to store
 * its result. A result can look like none; the task's next call or tick corrects that.
 */
static void ktau_start_syscall(const struct ktau_task *t, struct ktau_account *a, u64 now)
{
	struct pt_regs *regs = task_pt_regs(t->task);
	int nr = syscall_get_nr(t->task, regs);

	if (nr != -1 && ktau_syscall_unfinished(regs))
		ktau_account_enter_syscall(a, ktau_syscall_of(t->task, nr), now);
}

static void ktau_continue_syscall(struct ktau_account *a, const struct ktau_account *before, u64 now)
{
	u32 i;

	for (i = 1; i <= before->nr_open; i++)
		if (ktau_cell_is_syscall(a, before->frames[i].cell))
			ktau_account_enter_syscall(a, before->frames[i].cell, now);
}

/* Start the account of a thread that was asked for by name. It follows @before, unless that is NULL. */
void ktau_start_attached(struct ktau_task *t, struct ktau_account *a, const struct ktau_account *before,
			 u64 now)
{
	int cpu = task_cpu(t->task);

	ktau_account_start(a, now);
	if (ktau_task_is_worker(t->task))
		ktau_start_worker(t, a, now);
	else if (before)
		ktau_continue_syscall(a, before, now);
	else if (t->task == current && in_task())
		a->attaching = true;
	else
		ktau_start_syscall(t, a, now);

	if (t->running)
		return;
	if (task_is_running(t->task))
		ktau_queue_enter(t, a, KTAU_EV_PREEMPTED, cpu, now);
	else
		ktau_sched_block(t, a, NULL, cpu, now);
}

/* The caller is a new thread that has just begun to run. */
void ktau_birth_note(struct ktau_birth *birth)
{
	local_irq_disable();
	birth->cpu = smp_processor_id();
	birth->run_ns = max(ktau_history_latest(), birth->fork_ns);
	local_irq_enable();
}

/* Start the caller's account as of its fork. It has waited for a CPU, and made its container. */
void ktau_start_forked(struct ktau_task *t, struct ktau_account *a, const struct ktau_birth *birth,
		       u64 now)
{
	ktau_account_start(a, birth->fork_ns);
	ktau_queue_enter(t, a, KTAU_EV_RUNNABLE, birth->cpu, birth->fork_ns);
	ktau_queue_catch_up(t, a, birth->cpu, birth->run_ns);
	ktau_queue_leave(a, birth->run_ns);

	ktau_account_enter(a, ktau_extra_cell(a, KTAU_EXTRA_TASK_WORK), KTAU_DEPTH_BUILTIN,
			   KTAU_TAG_STRIDE, birth->run_ns);
	ktau_account_leave(a, KTAU_TAG_STRIDE, now);
	ktau_start_worker(t, a, now);
}
