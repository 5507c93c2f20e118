// SPDX-License-Identifier: GPL-2.0
/* The cgroups that watches follow, and the hooks that see threads enter and leave them. */

#include <linux/cgroup.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "subtree.h"

/* The hook of a move runs with interrupts off, so it leaves a larger process to the worker. */
#define KTAU_MOVE_THREADS	256

/*
 * The kernel calls the hook of a move under a lock that it also takes in interrupts. So this
 * one is held with interrupts off, and task_lock() may not be taken under it.
 */
static DEFINE_RWLOCK(ktau_subtrees_lock);
static LIST_HEAD(ktau_subtrees);

/* A quick test of the ids, which spares other users' tasks all further work. It counts a refusal. */
static bool ktau_subtree_may_admit(struct ktau_subtree *s, struct task_struct *task)
{
	if (s->privileged || ktau_access_same_user(s->cred, task))
		return true;
	ktau_subtree_miss(s, task, -EPERM);
	return false;
}

/* Call @fn for each subtree that has @task. */
static void ktau_subtrees_around(struct task_struct *task, void *arg,
				 void (*fn)(struct ktau_subtree *s, void *arg))
{
	struct ktau_subtree *s;
	unsigned long flags;

	if (list_empty(&ktau_subtrees))
		return;
	read_lock_irqsave(&ktau_subtrees_lock, flags);
	list_for_each_entry(s, &ktau_subtrees, node)
		if (ktau_subtree_has(s, task))
			fn(s, arg);
	read_unlock_irqrestore(&ktau_subtrees_lock, flags);
}

/* The worker of a covered thread inherits its cover. */
static void ktau_subtree_born(struct ktau_subtree *s, void *child)
{
	if (!ktau_subtree_may_admit(s, child))
		return;
	if (!ktau_task_is_worker(child))
		ktau_subtree_notify_birth(s, child);
	else if (!ktau_cover_own(s->watch))
		ktau_subtree_notify(s, child);
}

/* @child is in its cgroup, and has yet to run. One without memory becomes a program by an exec. */
void ktau_subtrees_on_birth(struct task_struct *child)
{
	if (child->mm)
		ktau_subtrees_around(child, child, ktau_subtree_born);
}

static void ktau_subtree_execed(struct ktau_subtree *s, void *gains_privilege)
{
	if (ktau_cover_own(s->watch))
		return;
	if (*(bool *)gains_privilege && !s->privileged)
		ktau_subtree_miss(s, current, -EPERM);
	else if (ktau_subtree_may_admit(s, current))
		ktau_subtree_notify_exec(s);
}

/* Call this after the covers that the exec ends have ended. */
void ktau_subtrees_on_exec(bool gains_privilege)
{
	ktau_subtrees_around(current, &gains_privilege, ktau_subtree_execed);
}

static void ktau_subtree_moved(struct ktau_subtree *s, struct task_struct *task)
{
	bool has = ktau_subtree_has(s, task);

	if (has != !!ktau_cover_of_task(s->watch, task) && (!has || ktau_subtree_may_admit(s, task)))
		ktau_subtree_notify(s, task);
}

void ktau_on_cgroup_attach_task(void *data, struct cgroup *cgroup, const char *path,
				struct task_struct *leader, bool threadgroup)
{
	struct task_struct *task;
	struct ktau_subtree *s;
	unsigned long flags;

	if (cgroup->root->hierarchy_id)
		return;
	/* Pairs with the barriers in ktau_subtree_settle() and ktau_subtree_attach(). */
	smp_mb();
	rcu_read_lock();
	read_lock_irqsave(&ktau_subtrees_lock, flags);
	list_for_each_entry(s, &ktau_subtrees, node) {
		if (!threadgroup) {
			ktau_subtree_moved(s, leader);
		} else if (get_nr_threads(leader) > KTAU_MOVE_THREADS) {
			ktau_subtree_request_sweep(s);
		} else {
			for_each_thread(leader, task)
				ktau_subtree_moved(s, task);
		}
	}
	read_unlock_irqrestore(&ktau_subtrees_lock, flags);
	rcu_read_unlock();
}

/* Write the path of the cgroup @fd to @path, which has PATH_MAX bytes. That of the root is empty. */
static int ktau_subtree_path_of(int fd, char *path)
{
	struct cgroup *cgroup = cgroup_get_from_fd(fd);
	int length = 0;

	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup) == -ENOENT ? -ENOENT : -EBADF;
	if (cgroup->level)
		length = kernfs_path_from_node(cgroup->kn, NULL, path, PATH_MAX);
	cgroup_put(cgroup);
	return length < 0 || length >= PATH_MAX - 1 ? -ENAMETOOLONG : length;
}

/* Returns the length of the whole path, or an error. */
static int ktau_subtree_read_path(const struct ktau_cgroup *req, char *path)
{
	int length = ktau_subtree_path_of(req->fd, path);
	long below;

	if (length < 0 || !req->path)
		return length;
	below = strncpy_from_user(path + length + 1, u64_to_user_ptr(req->path),
				  PATH_MAX - length - 1);
	if (below <= 0)
		return below ?: length;
	path[length] = '/';
	return length + 1 + below < PATH_MAX ? length + 1 + below : -ENAMETOOLONG;
}

/* The names in @path; or -EINVAL if one is empty, "." or "..". */
static int ktau_subtree_count_names(const char *path)
{
	int count;

	for (count = 0; *path++; count++) {
		size_t length = strcspn(path, "/");

		if (length <= 2 && strspn(path, ".") == length)
			return -EINVAL;
		path += length;
	}
	return count;
}

static struct ktau_subtree *ktau_subtree_alloc(const struct ktau_cgroup *req)
{
	struct ktau_subtree *s = kzalloc(struct_size(s, path, PATH_MAX), KTAU_GFP);
	int result;

	if (!s)
		return ERR_PTR(-ENOMEM);
	result = ktau_subtree_read_path(req, s->path);
	if (result >= 0) {
		s->length = result;
		result = ktau_subtree_count_names(s->path);
	}
	if (result < 0) {
		kfree(s);
		return ERR_PTR(result);
	}
	s->level = result;
	s->cred = get_current_cred();
	s->caller = get_pid(task_tgid(current));
	s->helpers_ns = req->flags & KTAU_CGROUP_NO_CHILDREN ? ktime_get_ns() : U64_MAX;
	INIT_WORK(&s->worker, ktau_subtree_work);
	xa_init_flags(&s->missed, XA_FLAGS_LOCK_IRQ);
	INIT_DELAYED_WORK(&s->review, ktau_subtree_review);
	return s;
}

/* Nothing holds it any more. */
void ktau_subtree_free(struct ktau_subtree *s)
{
	if (!s)
		return;
	xa_destroy(&s->missed);
	put_pid(s->caller);
	put_cred(s->cred);
	kfree(s);
}

/* Under the watch's mutex. Every fork of the node walks the list, so no user may make it long. */
static int ktau_subtree_publish(struct ktau_subtree *s)
{
	struct ktau_subtree *other;
	unsigned int count = 0;

	if (s->watch->subtree)
		return -EEXIST;
	if (s->watch->stopped)
		return -ESHUTDOWN;
	write_lock_irq(&ktau_subtrees_lock);
	list_for_each_entry(other, &ktau_subtrees, node)
		count += !s->privileged && other->watch->user == s->watch->user;
	if (count < KTAU_USER_CGROUPS) {
		/* Pairs with the acquire in ktau_watch_subtree(). */
		smp_store_release(&s->watch->subtree, s);
		list_add_tail(&s->node, &ktau_subtrees);
	}
	write_unlock_irq(&ktau_subtrees_lock);
	return count < KTAU_USER_CGROUPS ? 0 : -EMFILE;
}

/* KTAU_IOC_CGROUP */
int ktau_subtree_attach(struct ktau_watch *watch, const struct ktau_cgroup *req)
{
	struct ktau_subtree *s;
	int err;

	if (req->flags & ~KTAU_CGROUP_NO_CHILDREN || req->pad)
		return -EINVAL;
	s = ktau_subtree_alloc(req);
	if (IS_ERR(s))
		return PTR_ERR(s);
	s->watch = watch;
	s->privileged = watch->plan.privileged && ktau_access_privileged();

	mutex_lock(&watch->mutex);
	err = ktau_subtree_publish(s);
	mutex_unlock(&watch->mutex);
	if (err) {
		ktau_subtree_free(s);
		return err;
	}

	/*
	 * Either the sweep sees a thread where it is, or its hook sees the list. This pairs with
	 * the barrier in the hook of a move, and with those that a fork or an exec has passed.
	 */
	smp_mb();
	if (ktau_subtree_sweep(s))
		ktau_subtree_request_sweep(s);
	return 0;
}

/* Under the watch's mutex, when it is stopped. Notices that are under way then do nothing. */
void ktau_subtree_stop(struct ktau_subtree *s)
{
	if (!s)
		return;
	write_lock_irq(&ktau_subtrees_lock);
	list_del_init(&s->node);
	write_unlock_irq(&ktau_subtrees_lock);
	if (cancel_delayed_work(&s->review))
		ktau_subtree_release(s);
}
