// SPDX-License-Identifier: GPL-2.0
/* How a watch's namespaces know a culprit: a task by its pid, a cgroup by its path. */

#include <linux/cgroup.h>

#include "cover.h"

static u32 ktau_pid_for_watch(const struct ktau_watch *watch, u32 pid)
{
	if (!pid || watch->pid_ns == &init_pid_ns)
		return pid;
	return pid_nr_ns(find_pid_ns(pid, &init_pid_ns), watch->pid_ns);
}

#ifdef CONFIG_CFS_BANDWIDTH

/* A hook cannot write out a path, so the cover holds the cgroup. Returns its place there, from 1. */
static u32 ktau_cgroup_hold(struct ktau_cover *cover, u32 serial)
{
	struct cgroup_subsys_state *css = ktau_task_cpu_css(cover->task->task);

	while (css && (u32)css->serial_nr != serial)
		css = css->parent;
	if (!css || cover->nr_cgroups == ARRAY_SIZE(cover->cgroups) || !css_tryget(css))
		return 0;
	cover->cgroups[cover->nr_cgroups] = css;
	return ++cover->nr_cgroups;
}

void ktau_cgroups_put(struct ktau_cover *cover)
{
	while (cover->nr_cgroups)
		css_put(cover->cgroups[--cover->nr_cgroups]);
}

/* @id is from ktau_culprit_shown_id(). The end of a long path says most. */
void ktau_cgroup_path(const struct ktau_cover *cover, u32 id, char *path, size_t size)
{
	const struct css_set *root = ktau_watch_of(&cover->account)->cgroup_ns->root_cset;
	struct cgroup *cgroup, *from;
	char *whole = id ? kmalloc(PATH_MAX, GFP_KERNEL) : NULL;
	int length;

	if (!whole)
		return;
	cgroup = cover->cgroups[id - 1]->cgroup;
	from = cgroup->root == root->dfl_cgrp->root ? root->dfl_cgrp :
						      root->subsys[cpu_cgrp_id]->cgroup;
	length = kernfs_path_from_node(cgroup->kn, from->kn, whole, PATH_MAX);
	if (length > 0 && length < size)
		strscpy(path, whole, size);
	else if (length > 0 && length < PATH_MAX)
		snprintf(path, size, "...%s", whole + length - (size - sizeof("...")));
	kfree(whole);
}

#else

static u32 ktau_cgroup_hold(struct ktau_cover *cover, u32 serial)
{
	return 0;
}

void ktau_cgroups_put(struct ktau_cover *cover)
{
}

void ktau_cgroup_path(const struct ktau_cover *cover, u32 id, char *path, size_t size)
{
}

#endif

/* A task's id is 0 if it is outside the namespace, or is gone. */
u32 ktau_culprit_shown_id(struct ktau_account *a, const struct ktau_who *who)
{
	struct ktau_task *mine;
	u32 id;

	if (who->kind != KTAU_CULPRIT_TASK && who->kind != KTAU_CULPRIT_CGROUP)
		return who->id;
	mine = ktau_task_hide();
	rcu_read_lock();
	if (who->kind == KTAU_CULPRIT_TASK)
		id = ktau_pid_for_watch(ktau_watch_of(a), who->id);
	else
		id = ktau_cgroup_hold(ktau_cover_of(a), who->id);
	rcu_read_unlock();
	ktau_task_show(mine);
	return id;
}
