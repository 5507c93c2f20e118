/* SPDX-License-Identifier: GPL-2.0 */
/* Tasks and the scheduler. */
#ifndef KTAU_COMPAT_SCHED_H
#define KTAU_COMPAT_SCHED_H

#include <linux/preempt.h>
#include <linux/sched.h>
#include <linux/sched/coredump.h>
#ifdef HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>
#endif

#ifndef PF_USER_WORKER
#define PF_USER_WORKER 0
#endif

#ifndef in_hardirq
#define in_hardirq() in_irq()
#endif

#ifdef HAVE_TASK_STATE
#define ktau_task_state(task) READ_ONCE((task)->__state)
#else
#define ktau_task_state(task) READ_ONCE((task)->state)
#endif

#ifndef task_is_running
#define task_is_running(task) (ktau_task_state(task) == TASK_RUNNING)
#endif

/* The parameters of sched_switch. Later kernels add one at the end. */
#ifdef HAVE_SWITCH_PREV_STATE
#define KTAU_SWITCH_PARAMETERS(...) __VA_ARGS__, unsigned int prev_state
#else
#define KTAU_SWITCH_PARAMETERS(...) __VA_ARGS__
#endif

#ifdef CONFIG_PSI
#define ktau_task_in_memstall(task) ((task)->in_memstall)
#else
#define ktau_task_in_memstall(task) false
#endif

#ifdef HAVE_NEWTASK_U64
#define KTAU_CLONE_FLAGS u64
#else
#define KTAU_CLONE_FLAGS unsigned long
#endif

/* A task stores its flags at any time. Those that KTAU tests are never cleared while it matters. */
#define ktau_task_flags(task) data_race((task)->flags)

/* A thread that the kernel has added to a process, for io_uring or vhost. */
static inline bool ktau_task_is_worker(const struct task_struct *task)
{
	unsigned int flags = ktau_task_flags(task);

	return flags & (PF_IO_WORKER | PF_USER_WORKER) && !(flags & PF_KTHREAD);
}

#ifdef CONFIG_CFS_BANDWIDTH
/* A struct task_group is private, but begins with its css. That is checked at load. */
static inline struct cgroup_subsys_state *ktau_task_cpu_css(const struct task_struct *task)
{
	return (void *)READ_ONCE(task->sched_task_group);
}
#endif

/* Whether its owner may debug @task. The caller keeps @task->mm, which is not NULL, in place. */
static inline bool ktau_task_dumpable(struct task_struct *task)
{
#ifdef HAVE_EXEC_STATE
	bool dumpable;

	rcu_read_lock();
	dumpable = READ_ONCE(rcu_dereference(task->exec_state)->dumpable) == TASK_DUMPABLE_OWNER;
	rcu_read_unlock();
	return dumpable;
#else
	return get_dumpable(task->mm) == SUID_DUMP_USER;
#endif
}

#endif /* KTAU_COMPAT_SCHED_H */
