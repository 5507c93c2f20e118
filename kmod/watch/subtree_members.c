// SPDX-License-Identifier: GPL-2.0
/* Which cgroups and threads belong to the subtree that a watch follows. */

#include <linux/cgroup.h>
#include <linux/sched/signal.h>

#include "subtree.h"

/* Under RCU. A cgroup of the unified hierarchy cannot be renamed. */
bool ktau_subtree_spans(const struct ktau_subtree *s, struct cgroup *cgroup)
{
	size_t end = s->length;

	if (cgroup->level < s->level)
		return false;
	for (cgroup = cgroup_ancestor(cgroup, s->level); cgroup->level;
	     cgroup = cgroup_parent(cgroup)) {
		const char *name = (const char __force *)cgroup->kn->name;
		size_t length = strlen(name);

		if (length >= end || s->path[end - length - 1] != '/' ||
		    memcmp(s->path + end - length, name, length))
			return false;
		end -= length + 1;
	}
	return true;
}

/* Under RCU, for a task that has not been released. */
static bool ktau_subtree_is_watcher(const struct ktau_subtree *s, struct task_struct *task)
{
	return task_tgid(task) == s->caller ||
	       (task->group_leader->start_time >= s->helpers_ns &&
		task_tgid(rcu_dereference(task->real_parent)) == s->caller);
}

/* Whether @task is to be covered now, if access to it is granted. */
bool ktau_subtree_has(const struct ktau_subtree *s, struct task_struct *task)
{
	bool has;

	rcu_read_lock();
	has = !(ktau_task_flags(task) & PF_KTHREAD) && pid_alive(task) &&
	      ktau_subtree_spans(s, task_dfl_cgroup(task)) && !ktau_subtree_is_watcher(s, task);
	rcu_read_unlock();
	return has;
}
