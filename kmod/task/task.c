// SPDX-License-Identifier: GPL-2.0
/* The table of measured tasks, their lifetime, and safe access to them from outside. */

#include <linux/module.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/workqueue.h>

#include "upcalls.h"

DEFINE_PER_CPU(struct ktau_task *, ktau_current);
DEFINE_PER_CPU(struct task_struct *, ktau_fast_task);

/* Nothing is allocated under this mutex, so no user's memory limit can stall another. */
static DEFINE_MUTEX(ktau_tasks_mutex);
struct hlist_head *ktau_task_table __read_mostly;
static unsigned int ktau_nr_tasks;

/* An orphan has yet to return through the trampoline, so it pins the module and the hooks. */
static LIST_HEAD(ktau_orphans);
static unsigned long ktau_orphans_delay;
static void ktau_orphans_retry(struct work_struct *work);
static DECLARE_DELAYED_WORK(ktau_orphans_work, ktau_orphans_retry);

struct ktau_call {
	struct ktau_task *t;
	ktau_task_fn *fn;
	void *arg;
	bool done;
	int cpu;	/* where to try next */
};

static void ktau_task_try(void *info)
{
	struct ktau_task *mine = ktau_task_hide();
	struct ktau_call *call = info;
	struct ktau_task *t = call->t;

	raw_spin_lock(&t->lock);
	call->done = !t->running || t == mine;
	call->cpu = t->cpu;
	if (call->done)
		call->fn(t, call->arg);
	raw_spin_unlock(&t->lock);
	ktau_task_show(mine && !mine->gone ? mine : NULL);
}

/* Run @fn while @t does nothing else: under its lock, and on its CPU if it has one. */
void ktau_task_call(struct ktau_task *t, ktau_task_fn *fn, void *arg)
{
	struct ktau_call call = { .t = t, .fn = fn, .arg = arg };

	do {
		local_irq_disable();
		ktau_task_try(&call);
		local_irq_enable();
		if (!call.done)
			smp_call_function_single(call.cpu, ktau_task_try, &call, 1);
	} while (!call.done);
}

/* The same for the caller's own state, if it has one. It does not sleep. */
void ktau_task_call_current(ktau_task_fn *fn, void *arg)
{
	struct ktau_call call = { .fn = fn, .arg = arg };
	unsigned long flags;

	local_irq_save(flags);
	call.t = ktau_task_current();
	if (call.t)
		ktau_task_try(&call);
	local_irq_restore(flags);
}

void ktau_tasks_call_all(ktau_task_fn *fn, void *arg)
{
	struct ktau_task *t;
	int i;

	mutex_lock(&ktau_tasks_mutex);
	for (i = 0; i < 1 << KTAU_TASK_TABLE_BITS; i++) {
		hlist_for_each_entry(t, &ktau_task_table[i], node) {
			ktau_task_call(t, fn, arg);
			cond_resched();
		}
	}
	mutex_unlock(&ktau_tasks_mutex);
}

/* The same while one CPU is online, with interrupts off. */
void ktau_tasks_call_stopped(ktau_task_fn *fn, void *arg)
{
	struct ktau_task *t;
	int i;

	for (i = 0; i < 1 << KTAU_TASK_TABLE_BITS; i++)
		hlist_for_each_entry_rcu_notrace(t, &ktau_task_table[i], node)
			fn(t, arg);
}

static void ktau_task_locate_here(void *info)
{
	struct ktau_task *mine = ktau_task_hide();
	struct ktau_task *t = info;

	raw_spin_lock(&t->lock);
	if (!t->located && t->task == current) {
		t->running = true;
		t->cpu = smp_processor_id();
		mine = t;
	}
	t->located = true;
	raw_spin_unlock(&t->lock);
	ktau_task_show(mine);
}

/*
 * Find out whether a task that has just entered the table is running. A switch
 * that missed it in the table happened on the CPU read here, and is over by the
 * time that CPU takes an interrupt. Any later switch locates the task itself.
 */
static void ktau_task_locate(struct ktau_task *t)
{
	/* Pairs with smp_mb__after_spinlock() in __schedule(). */
	smp_mb();
	if (!smp_call_function_single(task_cpu(t->task), ktau_task_locate_here, t, 1))
		return;

	/* That CPU is offline. */
	local_irq_disable();
	ktau_task_locate_here(t);
	local_irq_enable();
}

/* A state that is in no table yet. kfree() frees it. */
struct ktau_task *ktau_task_alloc(struct task_struct *task)
{
	struct ktau_task *t = kzalloc(sizeof(*t), KTAU_GFP);

	if (!t)
		return NULL;
	t->task = task;
	t->next_return = t->returns;
	t->end_of_returns = t->returns + KTAU_RETURNS;
	/* Above the tags of any calls left open from an earlier state of this task. */
	t->serial = ktime_get_ns() * KTAU_TAG_STRIDE;
	t->sample_at_ns = U64_MAX;
	raw_spin_lock_init(&t->lock);
	INIT_LIST_HEAD(&t->orphan);
	return t;
}

/* Find or make the state of @task. The caller's watch keeps the tracepoints hooked. */
struct ktau_task *ktau_task_get(struct task_struct *task)
{
	struct ktau_task *fresh = ktau_task_alloc(task);
	struct ktau_task *t;

	if (!fresh)
		return NULL;

	mutex_lock(&ktau_tasks_mutex);
	t = ktau_task_find(task);
	if (!t) {
		swap(t, fresh);
		get_task_struct(task);
		hlist_add_head_rcu(&t->node, ktau_task_bucket(task));
		WRITE_ONCE(ktau_nr_tasks, ktau_nr_tasks + 1);
		ktau_task_locate(t);
	}
	t->users++;
	mutex_unlock(&ktau_tasks_mutex);

	kfree(fresh);
	return t;
}

static void ktau_task_free(struct rcu_head *rcu)
{
	struct ktau_task *t = container_of(rcu, struct ktau_task, rcu);

	put_task_struct(t->task);
	kfree(t);
}

static void ktau_task_check_gone(struct ktau_task *t, void *unused)
{
	t->gone = (t->next_return == t->returns || t->unhooked) && !t->work_queued;
}

/* Remove a state that has no user, unless the task may still reach the trampoline or its work. */
static bool ktau_task_remove(struct ktau_task *t)
{
	if (READ_ONCE(t->work_queued) && ktau_task_work_cancel(t->task, &t->work))
		WRITE_ONCE(t->work_queued, false);
	ktau_task_call(t, ktau_task_check_gone, NULL);
	if (!t->gone)
		return false;
	hlist_del_rcu(&t->node);
	list_del(&t->orphan);
	WRITE_ONCE(ktau_nr_tasks, ktau_nr_tasks - 1);
	call_rcu(&t->rcu, ktau_task_free);
	return true;
}

void ktau_task_put(struct ktau_task *t)
{
	mutex_lock(&ktau_tasks_mutex);
	if (--t->users)
		goto out;
	if (list_empty(&t->orphan)) {
		if (ktau_task_remove(t))
			goto out;
		__module_get(THIS_MODULE);
		ktau_tracepoints_hold();
		list_add(&t->orphan, &ktau_orphans);
	}
	ktau_orphans_delay = 1;
	mod_delayed_work(system_dfl_wq, &ktau_orphans_work, ktau_orphans_delay);
out:
	mutex_unlock(&ktau_tasks_mutex);
}

/* Polling leaves the trampoline with nothing to check. */
static void ktau_orphans_retry(struct work_struct *work)
{
	struct ktau_task *t, *next;
	unsigned int released = 0;

	mutex_lock(&ktau_tasks_mutex);
	list_for_each_entry_safe(t, next, &ktau_orphans, orphan) {
		if (t->users) {
			list_del_init(&t->orphan);
			released++;
		} else if (ktau_task_remove(t)) {
			released++;
		}
	}
	if (!list_empty(&ktau_orphans)) {
		ktau_orphans_delay = min_t(unsigned long, 2 * ktau_orphans_delay, HZ);
		queue_delayed_work(system_dfl_wq, &ktau_orphans_work, ktau_orphans_delay);
	}
	mutex_unlock(&ktau_tasks_mutex);

	while (released--) {
		ktau_tracepoints_put();
		module_put(THIS_MODULE);
	}
}

unsigned int ktau_tasks_count(void)
{
	return READ_ONCE(ktau_nr_tasks);
}

int __init ktau_tasks_init(void)
{
	ktau_task_table = kvcalloc(1 << KTAU_TASK_TABLE_BITS, sizeof(*ktau_task_table), GFP_KERNEL);
	return ktau_task_table ? 0 : -ENOMEM;
}

void ktau_tasks_exit(void)
{
	cancel_delayed_work_sync(&ktau_orphans_work);
	rcu_barrier();
	kvfree(ktau_task_table);
}
