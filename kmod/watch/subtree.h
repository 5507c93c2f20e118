/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A watch that covers the threads of a cgroup and of those below it.
 *
 * Hooks see each thread that is born, is moved or execs, but they cannot sleep. So they only
 * leave a notice, and whoever takes that up makes the thread's cover agree with where the thread
 * is by then. Notices may therefore come in any order, and more than once. A thread can move
 * again while a notice is taken up, so its place is checked once more under the watch's mutex,
 * just before its cover starts or ends.
 */
#ifndef KTAU_SUBTREE_H
#define KTAU_SUBTREE_H

#include <linux/module.h>
#include <linux/xarray.h>

#include "cover.h"

/**
 * struct ktau_subtree - the cgroup that a watch follows
 * @node: in the list that hooks read, until the watch is stopped
 * @watch: owns it
 * @cred: of the caller that asked for it, by whose rights threads are covered
 * @privileged: both that caller and the watch are
 * @caller: that caller's process, which is never covered
 * @helpers_ns: nor are its children that started from this time on
 * @notices: those that the worker has yet to take
 * @nr_notices: how many
 * @sweep: a notice could not be made, so the worker must look at every thread
 * @worker: takes the notices. While it is queued or runs, it has a hold.
 * @missed: the living threads that have been counted as lost, by global id. Hooks take its lock.
 * @review: prunes @missed each second while that is not empty. It has a hold likewise.
 * @level: of the cgroup in the unified hierarchy
 * @length: of @path
 * @path: from the root of that hierarchy, with a slash before each name. It outlasts the
 *	cgroup itself, which is removed and made anew when a service restarts.
 */
struct ktau_subtree {
	struct list_head node;
	struct ktau_watch *watch;
	const struct cred *cred;
	bool privileged;
	struct pid *caller;
	u64 helpers_ns;

	struct llist_head notices;
	atomic_t nr_notices;
	int sweep;
	struct work_struct worker;

	struct xarray missed;
	struct delayed_work review;

	int level;
	size_t length;
	char path[];
};

/* A hold keeps the subtree, its watch and the module. The caller has one, or the watch is open. */
static inline void ktau_subtree_hold(struct ktau_subtree *s)
{
	__module_get(THIS_MODULE);
	kref_get(&s->watch->refs);
}

/* Unloading waits for tasks that are preempted after this. */
static inline void ktau_subtree_release(struct ktau_subtree *s)
{
	ktau_watch_put(s->watch);
	module_put(THIS_MODULE);
}

/* subtree_notices.c: starting and ending their covers. Hooks may call the first four. */
void ktau_subtree_notify(struct ktau_subtree *s, struct task_struct *task);
void ktau_subtree_notify_birth(struct ktau_subtree *s, struct task_struct *child);
void ktau_subtree_notify_exec(struct ktau_subtree *s);
void ktau_subtree_request_sweep(struct ktau_subtree *s);
void ktau_subtree_settle(struct ktau_subtree *s, struct task_struct *task);
int ktau_subtree_sweep(struct ktau_subtree *s);
void ktau_subtree_work(struct work_struct *work);

/* subtree_missed.c: the threads that belong and are not covered. Hooks may call the first two. */
void ktau_subtree_miss(struct ktau_subtree *s, struct task_struct *task, int err);
void ktau_subtree_review_later(struct ktau_subtree *s);
void ktau_subtree_review(struct work_struct *work);

#endif /* KTAU_SUBTREE_H */
