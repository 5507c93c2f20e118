// SPDX-License-Identifier: GPL-2.0
/* How a watch's namespaces know things: a task by its pid, a cgroup by its path. */

#include <linux/cgroup.h>

#include "cover.h"

static u32 ktau_pid_for_watch(const struct ktau_watch *watch, u32 pid)
{
	if (!pid || watch->pid_ns == &init_pid_ns)
		return pid;
	return pid_nr_ns(find_pid_ns(pid, &init_pid_ns), watch->pid_ns);
}

/* The path of @cgroup in @buf, which has PATH_MAX bytes; or NULL. */
char *ktau_cgroup_name(const struct ktau_watch *watch, struct cgroup *cgroup, char *buf)
{
	const struct css_set *root = watch->cgroup_ns->root_cset;
	struct cgroup *from = root->dfl_cgrp;
	int i, length;

	for (i = 0; i < CGROUP_SUBSYS_COUNT && from->root != cgroup->root; i++)
		from = root->subsys[i]->cgroup;
	if (from->root != cgroup->root)
		return NULL;
	length = kernfs_path_from_node(cgroup->kn, from->kn, buf, PATH_MAX);
	return length > 0 && length < PATH_MAX ? buf : NULL;
}

/*
 * Bring the path of the thread's cgroup up to date. Under the watch's mutex, while it has a task.
 * A thread that has left the cgroup that its watch follows keeps the path where it was measured.
 */
void ktau_cover_find_cgroup(struct ktau_cover *cover)
{
	struct ktau_watch *watch = ktau_watch_of(&cover->account);
	char *buf = cover->account.waits ? kmalloc(PATH_MAX, GFP_KERNEL) : NULL, *path = NULL;
	struct cgroup *cgroup;

	if (!buf)
		return;
	rcu_read_lock();
	cgroup = task_dfl_cgroup(cover->task->task);
	if (cgroup_id(cgroup) != cover->cgroup_id &&
	    (!watch->subtree || ktau_subtree_spans(watch->subtree, cgroup))) {
		path = ktau_cgroup_name(watch, cgroup, buf);
		cover->cgroup_id = cgroup_id(cgroup);
	}
	rcu_read_unlock();
	if (path) {
		ktau_text_free(watch, cover->cgroup);
		cover->cgroup = ktau_text_copy(watch, path, KTAU_OBJECT_BYTES);
	}
	kfree(buf);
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
	char *whole = id ? kmalloc(PATH_MAX, GFP_KERNEL) : NULL;

	if (whole && ktau_cgroup_name(ktau_watch_of(&cover->account), cover->cgroups[id - 1]->cgroup,
				      whole)) {
		if (strlen(whole) < size)
			strscpy(path, whole, size);
		else
			snprintf(path, size, "...%s", whole + strlen(whole) - (size - sizeof("...")));
	}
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
