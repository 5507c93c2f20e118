// SPDX-License-Identifier: GPL-2.0
/* The rules for other tasks are ptrace's, whose own check is not exported. */

#include <linux/capability.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <linux/user_namespace.h>

#include "watch.h"

bool ktau_access_privileged(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
	       ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

bool ktau_access_locked_down(void)
{
	return security_locked_down(LOCKDOWN_TRACEFS);
}

/* Whether an address starts a function gives away where the kernel is. */
bool ktau_access_addresses(void)
{
	return ktau_access_privileged() && capable(CAP_SYSLOG) && !ktau_access_locked_down();
}

bool ktau_access_dumpable(struct task_struct *task)
{
	bool dumpable;

	task_lock(task);
	dumpable = task->mm && ktau_task_dumpable(task);
	task_unlock(task);
	return dumpable;
}

/* The owner of a namespace has every capability in it. The kernel exports this test only for the caller. */
static bool ktau_access_may_trace_in(const struct cred *own, struct user_namespace *ns)
{
	while (ns && ns->parent != own->user_ns)
		ns = ns->parent;
	return ns && (uid_eq(ns->owner, own->euid) || cap_raised(own->cap_effective, CAP_SYS_PTRACE));
}

/* Under RCU. A @watcher of NULL is the caller. */
static bool ktau_access_peer(const struct cred *watcher, const struct cred *other)
{
	const struct cred *own = watcher ?: current_cred();

	if (!uid_eq(own->euid, other->uid) || !uid_eq(own->euid, other->euid) ||
	    !uid_eq(own->euid, other->suid) || !gid_eq(own->egid, other->gid) ||
	    !gid_eq(own->egid, other->egid) || !gid_eq(own->egid, other->sgid))
		return false;
	if (own->user_ns == other->user_ns)
		return cap_issubset(other->cap_permitted, own->cap_permitted);
	return watcher ? ktau_access_may_trace_in(own, other->user_ns) :
			 ns_capable_noaudit(other->user_ns, CAP_SYS_PTRACE);
}

bool ktau_access_same_user(const struct cred *own, struct task_struct *task)
{
	bool peer;

	rcu_read_lock();
	peer = ktau_access_peer(own, __task_cred(task));
	rcu_read_unlock();
	return peer;
}

bool ktau_access_is_peer(const struct cred *own, struct task_struct *task)
{
	bool peer = ktau_access_same_user(own, task);

	/* Pairs with the smp_wmb() in commit_creds(): dropped ids are never seen as dumpable. */
	smp_rmb();
	return peer && ktau_access_dumpable(task);
}

bool ktau_access_may_watch(struct task_struct *task)
{
	return same_thread_group(task, current) || ktau_access_is_peer(NULL, task);
}

/* A watch shows what its creator may see, so its owners are those who may watch the creator. */
bool ktau_access_owns(const struct ktau_watch *watch)
{
	struct task_struct *creator;
	bool owns;

	if (watch->plan.privileged)
		return false;
	if (watch->creator == task_tgid(current))
		return true;

	rcu_read_lock();
	creator = pid_task(watch->creator, PIDTYPE_TGID);
	owns = !watch->undumpable && ktau_access_peer(NULL, watch->cred) &&
	       (!creator || ktau_task_flags(creator) & PF_EXITING || ktau_access_may_watch(creator));
	rcu_read_unlock();
	return owns;
}
