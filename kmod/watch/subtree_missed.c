// SPDX-License-Identifier: GPL-2.0
/*
 * A thread that cannot be covered is met again at each move and exec, so it is remembered for as
 * long as it lives, and counted once. One that was refused may become a peer with no hook to tell,
 * by setuid() and prctl(), so those are looked at again each second.
 */

#include <linux/pid.h>

#include "subtree.h"

#define KTAU_MISSED_REFUSED	XA_MARK_0

/* Tells a thread from an earlier one with its id. */
static void *ktau_missed_entry(const struct task_struct *task)
{
	return xa_mk_value(task->start_time & LONG_MAX);
}

/* Count @task as lost, unless it has been. One that is killed has nothing more to show. */
void ktau_subtree_miss(struct ktau_subtree *s, struct task_struct *task, int err)
{
	unsigned long flags, id = READ_ONCE(task->pid);
	void *entry = ktau_missed_entry(task);

	if (ktau_task_flags(task) & PF_EXITING || fatal_signal_pending(task))
		return;
	xa_lock_irqsave(&s->missed, flags);
	if (__xa_store(&s->missed, id, entry, GFP_ATOMIC | __GFP_NOWARN) != entry)
		ktau_watch_lose(s->watch, KTAU_LOST_THREADS, 1);
	if (err == -EPERM)
		__xa_set_mark(&s->missed, id, KTAU_MISSED_REFUSED);
	else
		__xa_clear_mark(&s->missed, id, KTAU_MISSED_REFUSED);
	xa_unlock_irqrestore(&s->missed, flags);
	ktau_subtree_review_later(s);
}

void ktau_subtree_review_later(struct ktau_subtree *s)
{
	if (READ_ONCE(s->watch->stopped))
		return;
	ktau_subtree_hold(s);
	if (!queue_delayed_work(system_dfl_wq, &s->review, HZ))
		ktau_subtree_release(s);
}

static void ktau_missed_review_one(struct ktau_subtree *s, unsigned long id, void *entry)
{
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_pid_ns(id, &init_pid_ns), PIDTYPE_PID);
	if (!task || ktau_missed_entry(task) != entry)
		xa_cmpxchg_irq(&s->missed, id, entry, NULL, GFP_NOWAIT);
	else if (xa_get_mark(&s->missed, id, KTAU_MISSED_REFUSED) &&
		 ktau_access_is_peer(s->cred, task) && ktau_subtree_has(s, task) &&
		 !ktau_cover_of_task(s->watch, task))
		ktau_subtree_notify(s, task);
	rcu_read_unlock();
}

/* It takes no lock that a user can hold, so nobody can make the table grow by stalling it. */
void ktau_subtree_review(struct work_struct *work)
{
	struct ktau_subtree *s = container_of(to_delayed_work(work), struct ktau_subtree, review);
	unsigned long id;
	void *entry;

	xa_for_each(&s->missed, id, entry) {
		ktau_missed_review_one(s, id, entry);
		cond_resched();
	}
	if (READ_ONCE(s->sweep))
		ktau_subtree_request_sweep(s);
	if (!xa_empty(&s->missed))
		ktau_subtree_review_later(s);
	ktau_subtree_release(s);
}
