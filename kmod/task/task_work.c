// SPDX-License-Identifier: GPL-2.0
/*
 * Mainline does not export task_work_add(), so this file adds to the task's list
 * itself. How that list works is private to the kernel, and is checked at load.
 */

#include <linux/file.h>
#include <linux/fs.h>

#include "task.h"

/*
 * @task is the caller or cannot run, and is not exiting. So it has not closed its
 * list in do_exit(), and needs no interrupt to notice the flag.
 */
void ktau_task_work_add(struct task_struct *task, struct callback_head *work, task_work_func_t fn)
{
	init_task_work(work, fn);
	do {
		work->next = READ_ONCE(task->task_works);
	} while (cmpxchg(&task->task_works, work->next, work) != work->next);
	set_tsk_thread_flag(task, TIF_NOTIFY_RESUME);
}

/* The same for any task, which is interrupted if it runs its own code. Fails if it is exiting. */
bool ktau_task_work_try_add(struct task_struct *task, struct callback_head *work,
			    task_work_func_t fn)
{
	init_task_work(work, fn);
	do {
		work->next = READ_ONCE(task->task_works);
		/* Pairs with the cmpxchg() that closes the list, long after the flag is set. */
		smp_rmb();
		if (READ_ONCE(task->flags) & PF_EXITING)
			return false;
	} while (cmpxchg(&task->task_works, work->next, work) != work->next);
	if (!test_and_set_tsk_thread_flag(task, TIF_NOTIFY_RESUME))
		kick_process(task);
	return true;
}

/* Returns whether @work was still on the list. The lock is that of task_work_cancel(). */
bool ktau_task_work_cancel(struct task_struct *task, struct callback_head *work)
{
	struct callback_head **link = &task->task_works, *next;

	raw_spin_lock_irq(&task->pi_lock);
	while ((next = READ_ONCE(*link))) {
		if (next != work)
			link = &next->next;
		else if (cmpxchg(link, work, work->next) == work)
			break;
	}
	raw_spin_unlock_irq(&task->pi_lock);
	return next;
}

/* The last fput() of a file adds a task work. It must leave what the function above would. */
int __init ktau_task_work_check(void)
{
	struct file *file = filp_open("/", O_PATH, 0);
	struct callback_head *before, *after;
	bool same;

	if (IS_ERR(file))
		return PTR_ERR(file);

	/* The tick adds task works too. */
	local_irq_disable();
	before = READ_ONCE(current->task_works);
	clear_thread_flag(TIF_NOTIFY_RESUME);
	fput(file);
	after = READ_ONCE(current->task_works);
	same = test_and_set_thread_flag(TIF_NOTIFY_RESUME);
	local_irq_enable();

	same = same && (void *)after >= (void *)file && (void *)(after + 1) <= (void *)(file + 1);
	if (same && after->next == before && after->func)
		return 0;
	pr_err("this kernel queues task works in a way that KTAU does not know; install a newer KTAU\n");
	return -EOPNOTSUPP;
}
