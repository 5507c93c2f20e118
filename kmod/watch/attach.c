// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "cover.h"

/* Threads that were started by ones not yet covered turn up in the next pass. */
#define KTAU_ATTACH_PASSES	8

struct ktau_pass {
	unsigned int added;
	unsigned int covered;
	unsigned int lost;
};

static enum ktau_cover_reason ktau_attach_reason(u32 flags)
{
	if (flags & KTAU_ATTACH_RENEW)
		return KTAU_COVER_RENEW;
	return flags & KTAU_ATTACH_LAUNCH ? KTAU_COVER_LAUNCH : KTAU_COVER_ATTACH;
}

/* The lock holds off an exec that gains privilege, until its hook can see the new cover. */
static int ktau_attach_task(struct ktau_watch *watch, struct task_struct *task, u32 flags)
{
	struct ktau_program program = {};
	int err;

	if (ktau_task_flags(task) & PF_KTHREAD)
		return -EPERM;
	err = down_read_killable(&task->signal->exec_update_lock);
	if (err)
		return err;
	if (!ktau_access_may_watch(task) && !ktau_access_privileged())
		err = ktau_task_flags(task) & PF_EXITING ? -ESRCH : -EPERM;
	err = err ?: ktau_program_of(task, &program);
	program.ppid = task_ppid_nr_ns(task, watch->pid_ns);
	err = err ?: ktau_cover_add(watch, task, &program, ktau_attach_reason(flags), NULL);
	up_read(&task->signal->exec_update_lock);
	return err;
}

static void ktau_task_list_add(struct ktau_task_list *list, struct task_struct *task)
{
	if (ktau_task_flags(task) & PF_KTHREAD || (list->wanted && !list->wanted(task, list->arg)))
		return;
	if (list->count < list->room)
		list->tasks[list->count] = get_task_struct(task);
	list->count++;
}

void ktau_task_list_free(struct ktau_task_list *list)
{
	size_t i;

	for (i = 0; i < min(list->count, list->room); i++)
		put_task_struct(list->tasks[i]);
	kvfree(list->tasks);
}

/* The threads of @process, or of every process if that is NULL. */
int ktau_task_list_fill(struct ktau_task_list *list, struct task_struct *process)
{
	struct task_struct *leader, *task;

	for (;;) {
		rcu_read_lock();
		if (process) {
			for_each_thread(process, task)
				ktau_task_list_add(list, task);
		} else {
			for_each_process_thread(leader, task)
				ktau_task_list_add(list, task);
		}
		rcu_read_unlock();
		if (list->count <= list->room)
			return 0;

		ktau_task_list_free(list);
		list->room = 2 * list->count;
		list->count = 0;
		list->tasks = kvcalloc(list->room, sizeof(*list->tasks), KTAU_GFP);
		if (!list->tasks)
			return -ENOMEM;
	}
}

static int ktau_attach_pass(struct ktau_watch *watch, struct task_struct *process, u32 flags,
			    struct ktau_pass *pass)
{
	struct ktau_task_list list = {};
	int err = ktau_task_list_fill(&list, process);
	size_t i;

	*pass = (struct ktau_pass){};
	for (i = 0; i < list.count && !err; i++) {
		int result = ktau_attach_task(watch, list.tasks[i], flags);

		pass->added += !result;
		if (!result || result == -EEXIST)
			pass->covered++;
		else if (result != -ESRCH && process)
			err = result;
		else if (result != -ESRCH)
			pass->lost++;
		if (fatal_signal_pending(current))
			err = -EINTR;
		cond_resched();
	}
	ktau_task_list_free(&list);
	return err;
}

static int ktau_attach_all(struct ktau_watch *watch, struct task_struct *process, u32 flags)
{
	struct ktau_pass pass;
	int err, passes = 0;

	do {
		err = ktau_attach_pass(watch, process, flags, &pass);
	} while (!err && pass.added && ++passes < KTAU_ATTACH_PASSES);
	ktau_watch_lose(watch, KTAU_LOST_THREADS, pass.lost);
	return err ?: process && !pass.covered ? -ESRCH : 0;
}

static int ktau_target_check(const struct ktau_target *target, u32 flags)
{
	if (target->flags & ~flags || target->scope > KTAU_TARGET_ALL)
		return -EINVAL;
	return target->scope == KTAU_TARGET_ALL && target->pid ? -EINVAL : 0;
}

static struct pid *ktau_target_pid(const struct ktau_target *target)
{
	return target->pid ? find_get_pid(target->pid) : get_pid(task_pid(current));
}

int ktau_attach(struct ktau_watch *watch, const struct ktau_target *target)
{
	bool renew = target->flags == KTAU_ATTACH_RENEW && target->scope == KTAU_TARGET_THREAD;
	int err = ktau_target_check(target, renew ? KTAU_ATTACH_RENEW : KTAU_ATTACH_LAUNCH);
	struct task_struct *task;
	struct pid *pid;

	if (err)
		return err;
	if (target->scope == KTAU_TARGET_ALL)
		return ktau_access_privileged() ? ktau_attach_all(watch, NULL, target->flags) :
						  -EPERM;

	pid = ktau_target_pid(target);
	task = get_pid_task(pid, PIDTYPE_PID);
	put_pid(pid);
	if (!task)
		return -ESRCH;
	if (target->scope == KTAU_TARGET_THREAD || ktau_task_flags(task) & PF_KTHREAD)
		err = ktau_attach_task(watch, task, target->flags);
	else
		err = ktau_attach_all(watch, task, target->flags);
	put_task_struct(task);
	if (err == -EEXIST)
		return renew ? -ESRCH : 0;
	return err;
}

/* End the covers of one thread or process; of all if neither is given. */
static void ktau_detach_covers(struct ktau_watch *watch, struct pid *tid, struct pid *pid)
{
	struct rb_node *node;

	mutex_lock(&watch->mutex);
	if (!tid && !pid) {
		WRITE_ONCE(watch->stopped, true);
		ktau_subtree_stop(watch->subtree);
	}
	for (node = rb_first(&watch->covers); node; node = rb_next(node)) {
		struct ktau_cover *cover = rb_entry(node, struct ktau_cover, node);

		if ((!tid || cover->tid == tid) && (!pid || cover->pid == pid))
			ktau_cover_detach(cover);
		cond_resched();
	}
	ktau_covers_reap(watch);
	mutex_unlock(&watch->mutex);
}

void ktau_detach_all(struct ktau_watch *watch)
{
	ktau_detach_covers(watch, NULL, NULL);
}

int ktau_detach(struct ktau_watch *watch, const struct ktau_target *target)
{
	int err = ktau_target_check(target, 0);
	struct pid *tid, *pid = NULL;
	struct task_struct *task;

	if (err)
		return err;
	if (target->scope == KTAU_TARGET_ALL) {
		ktau_describe_sleepers(watch, NULL);
		ktau_detach_all(watch);
		return 0;
	}

	tid = ktau_target_pid(target);
	task = get_pid_task(tid, PIDTYPE_PID);
	if (task) {
		pid = get_task_pid(task, PIDTYPE_TGID);
		put_task_struct(task);
	}
	if (pid) {
		ktau_describe_sleepers(watch, pid);
		ktau_detach_covers(watch, target->scope == KTAU_TARGET_THREAD ? tid : NULL, pid);
	}
	put_pid(pid);
	put_pid(tid);
	return pid ? 0 : -ESRCH;
}
