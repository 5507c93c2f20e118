// SPDX-License-Identifier: GPL-2.0
/*
 * A thread takes up its own notice in a task work, before it runs any more of its code. One that
 * is moved may sleep for long, so its notice also goes to a worker. Whoever moves it waits for
 * nothing: that may be init, which no user may hold up.
 */

#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "subtree.h"

/* If the worker is further behind than this, it looks at every thread instead. */
#define KTAU_MAX_NOTICES	4096

/* It has a hold on @subtree, and a reference to @task. The task and the worker each own it. */
struct ktau_notice {
	struct callback_head work;
	struct llist_node node;
	refcount_t refs;
	struct ktau_subtree *subtree;
	struct task_struct *task;
	struct ktau_birth birth;	/* its time is 0 unless the task is new */
	struct ktau_program program;	/* of a new task; its name is empty if it is not known */
};

static bool ktau_subtree_may_watch(const struct ktau_subtree *s, struct task_struct *task)
{
	return s->privileged || ktau_access_is_peer(s->cred, task);
}

/* The lock holds off an exec that gains privilege, until its hook can see the new cover. */
static int ktau_subtree_cover(struct ktau_subtree *s, struct task_struct *task,
			      struct ktau_notice *newborn)
{
	struct ktau_program program = newborn ? newborn->program : (struct ktau_program){};
	int err = task == current ? 0 : down_read_killable(&task->signal->exec_update_lock);

	if (err)
		return err;
	if (!ktau_subtree_may_watch(s, task))
		err = -EPERM;
	else if (!*program.name)
		err = ktau_program_of(task, &program);
	program.ppid = task_ppid_nr_ns(task, s->watch->pid_ns);
	err = err ?: ktau_cover_add(s->watch, task, &program,
				    newborn ? KTAU_COVER_FORK : KTAU_COVER_ENTER,
				    newborn ? &newborn->birth : NULL);
	if (task != current)
		up_read(&task->signal->exec_update_lock);
	return err;
}

/* The mutex waits for one who saw the thread outside a moment ago, and is ending its cover. */
static bool ktau_subtree_keeps_cover(struct ktau_watch *watch, struct task_struct *task)
{
	bool covered;

	if (!ktau_cover_of_task(watch, task))
		return false;
	mutex_lock(&watch->mutex);
	covered = ktau_cover_of_task(watch, task);
	mutex_unlock(&watch->mutex);
	return covered;
}

static void ktau_subtree_admit(struct ktau_subtree *s, struct task_struct *task,
			       struct ktau_notice *newborn)
{
	int err = ktau_subtree_keeps_cover(s->watch, task) ? 0 : ktau_subtree_cover(s, task, newborn);

	if (err && err != -EEXIST && err != -ESRCH && err != -EINTR)
		ktau_subtree_miss(s, task, err);
}

/* The last messages are not to be charged to the cgroup that the thread has gone to. */
static void ktau_subtree_dismiss(struct ktau_subtree *s, struct task_struct *task)
{
	struct ktau_watch *watch = s->watch;
	struct mem_cgroup *own = ktau_set_active_memcg(watch->memcg);
	struct ktau_cover *cover;

	mutex_lock(&watch->mutex);
	cover = ktau_cover_of_task(watch, task);
	if (cover && !ktau_subtree_has(s, task))
		ktau_cover_detach(cover);
	ktau_covers_reap(watch);
	mutex_unlock(&watch->mutex);
	ktau_set_active_memcg(own);
}

/* The cover of a thread that is exiting ends by itself. */
static void ktau_subtree_settle_as(struct ktau_subtree *s, struct task_struct *task,
				   struct ktau_notice *newborn)
{
	while (!READ_ONCE(s->watch->stopped) && !(READ_ONCE(task->flags) & PF_EXITING)) {
		bool has = ktau_subtree_has(s, task);

		if (has)
			ktau_subtree_admit(s, task, newborn);
		else
			ktau_subtree_dismiss(s, task);

		/* Pairs with the barrier in the hook of a move: that sees the cover, or this the move. */
		smp_mb();
		if (ktau_subtree_has(s, task) == has)
			break;
		newborn = NULL;
		cond_resched();
	}
}

/* Start or end the cover of @task, by where it is now. The caller holds no lock. */
void ktau_subtree_settle(struct ktau_subtree *s, struct task_struct *task)
{
	ktau_subtree_settle_as(s, task, NULL);
}

static bool ktau_subtree_is_unsettled(struct task_struct *task, void *arg)
{
	struct ktau_subtree *s = arg;

	return ktau_subtree_has(s, task) != !!ktau_cover_of_task(s->watch, task);
}

/* Settle every thread of the node. */
int ktau_subtree_sweep(struct ktau_subtree *s)
{
	struct ktau_task_list list = { .wanted = ktau_subtree_is_unsettled, .arg = s };
	int err = ktau_task_list_fill(&list, NULL);
	size_t i;

	for (i = 0; i < list.count && !err; i++) {
		ktau_subtree_settle(s, list.tasks[i]);
		if (fatal_signal_pending(current))
			err = -EINTR;
		cond_resched();
	}
	ktau_task_list_free(&list);
	return err;
}

static void ktau_notice_put(struct ktau_notice *notice)
{
	struct ktau_subtree *s = notice->subtree;

	if (!refcount_dec_and_test(&notice->refs))
		return;
	put_task_struct(notice->task);
	kfree(notice);
	ktau_subtree_release(s);
}

static void ktau_notice_work(struct callback_head *work)
{
	struct ktau_notice *notice = container_of(work, struct ktau_notice, work);
	bool newborn = notice->birth.fork_ns;

	/* The worker may drop the notice's hold while this function has yet to return. */
	__module_get(THIS_MODULE);
	if (newborn)
		ktau_birth_note(&notice->birth);
	ktau_subtree_settle_as(notice->subtree, current, newborn ? notice : NULL);
	ktau_notice_put(notice);
	module_put(THIS_MODULE);
}

/* What a worker allocates would be charged to no cgroup. */
void ktau_subtree_work(struct work_struct *work)
{
	struct ktau_subtree *s = container_of(work, struct ktau_subtree, worker);
	struct llist_node *notices = llist_reverse_order(llist_del_all(&s->notices));
	struct mem_cgroup *own = ktau_set_active_memcg(s->watch->memcg);
	struct ktau_notice *notice, *next;

	llist_for_each_entry_safe(notice, next, notices, node) {
		ktau_subtree_settle(s, notice->task);
		if (ktau_task_work_cancel(notice->task, &notice->work))
			refcount_dec(&notice->refs);
		ktau_notice_put(notice);
		atomic_dec(&s->nr_notices);
		cond_resched();
	}
	if (xchg(&s->sweep, false) && ktau_subtree_sweep(s)) {
		WRITE_ONCE(s->sweep, true);
		ktau_subtree_review_later(s);
	}
	ktau_set_active_memcg(own);
	ktau_subtree_release(s);
}

static void ktau_subtree_wake_worker(struct ktau_subtree *s)
{
	ktau_subtree_hold(s);
	if (!queue_work(system_dfl_wq, &s->worker))
		ktau_subtree_release(s);
}

void ktau_subtree_request_sweep(struct ktau_subtree *s)
{
	WRITE_ONCE(s->sweep, true);
	ktau_subtree_wake_worker(s);
}

/* Without memory, the thread may be gone before a sweep finds it, so it counts as lost. */
static struct ktau_notice *ktau_notice_alloc(struct ktau_subtree *s, struct task_struct *task)
{
	struct ktau_notice *notice = kzalloc(sizeof(*notice), GFP_ATOMIC | __GFP_NOWARN);

	if (!notice) {
		if (ktau_subtree_has(s, task))
			ktau_subtree_miss(s, task, -ENOMEM);
		ktau_subtree_request_sweep(s);
		return NULL;
	}
	refcount_set(&notice->refs, 1);
	ktau_subtree_hold(s);
	notice->subtree = s;
	notice->task = get_task_struct(task);
	return notice;
}

/* For any task. A worker of io_uring or vhost has no code of its own to be ahead of. */
void ktau_subtree_notify(struct ktau_subtree *s, struct task_struct *task)
{
	struct ktau_notice *notice;

	if (atomic_read(&s->nr_notices) >= KTAU_MAX_NOTICES) {
		ktau_subtree_request_sweep(s);
		return;
	}
	notice = ktau_notice_alloc(s, task);
	if (!notice)
		return;
	refcount_inc(&notice->refs);
	if (ktau_task_is_worker(task) || !ktau_task_work_try_add(task, &notice->work, ktau_notice_work))
		refcount_dec(&notice->refs);
	atomic_inc(&s->nr_notices);
	llist_add(&notice->node, &s->notices);
	ktau_subtree_wake_worker(s);
}

static void ktau_notice_inherit_program(struct ktau_task *t, void *arg)
{
	struct ktau_notice *notice = arg;
	struct ktau_account *a = ktau_cover_find(t, notice->subtree->watch);

	if (a)
		notice->program = ktau_cover_of(a)->identity.program;
}

/* For the caller's new @child, which has yet to run. */
void ktau_subtree_notify_birth(struct ktau_subtree *s, struct task_struct *child)
{
	struct ktau_notice *notice = ktau_notice_alloc(s, child);

	if (!notice)
		return;
	notice->birth.fork_ns = ktau_clock_now();
	ktau_task_call_current(ktau_notice_inherit_program, notice);
	ktau_task_work_add(child, &notice->work, ktau_notice_work);
}

/* For the caller, at the end of its exec. */
void ktau_subtree_notify_exec(struct ktau_subtree *s)
{
	struct ktau_notice *notice = ktau_notice_alloc(s, current);

	if (notice)
		ktau_task_work_add(current, &notice->work, ktau_notice_work);
}
