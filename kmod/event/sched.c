// SPDX-License-Identifier: GPL-2.0
/* Context switches and wake-ups, which begin and end the waits. */

#include "event.h"
#include "probe/engine.h"
#include "task/upcalls.h"

/* The task gets this CPU. Mostly all of its wait lies within the turn that has just ended. */
static __always_inline void ktau_sched_dequeue(struct ktau_task *t, struct ktau_account *a,
					       struct ktau_turn last, u64 now)
{
	u64 from = a->queued.blamed_ns;
	u32 event = a->top->cell;

	if (unlikely(from < last.start_ns || from >= now || event != a->queued.event ||
		     a->queued.culprits.count || ktau_this_cpu_throttled_since(from))) {
		ktau_queue_catch_up(t, a, t->cpu, now);
		ktau_queue_leave(a, now);
		return;
	}
	ktau_account_leave_wait(a, ktau_culprit_blame(a, event, last.who, now - from, true), now);
}

/* The task begins to sleep, or is found asleep. @slot is as for ktau_site_find(). */
void ktau_sched_block(struct ktau_task *t, struct ktau_account *a, unsigned long *slot, int cpu,
		      u64 now)
{
	if (a->waits) {
		ktau_sleep_identify(t, a, slot);
		WRITE_ONCE(t->sample_at_ns, min(t->sample_at_ns, now + ktau_waits_begin(a)));
	}
	ktau_account_enter_wait(a, KTAU_EV_BLOCKED, cpu, now);
	if (a->waits && a->waits->open.key.flags & KTAU_WAIT_IDLE)
		ktau_stall_end(a);
}

/* The task has been woken: turn the rest of its sleep into a wait for @cpu. */
static void ktau_sched_wake(struct ktau_task *t, struct ktau_account *a, int cpu, u64 now)
{
	u64 woken = ktau_account_stamp(a, min(max(t->woken_ns, t->asleep_ns), now));
	u64 ns = ktau_account_excl(a, woken);
	u32 waker = ktau_culprit_blame(a, KTAU_EV_BLOCKED, &t->waker, ns, true);

	if (a->waits && unlikely(ktau_waits_end(a, waker, t->waker_sample, true, ns)))
		ktau_requests_queue(t, a);
	ktau_account_leave_wait(a, waker, woken);
	if (a->waits && a->waits->open.key.flags & KTAU_WAIT_IDLE)
		ktau_stall_begin(a, woken);
	ktau_queue_enter(t, a, KTAU_EV_RUNNABLE, cpu, woken);
}

static void ktau_sched_out(struct ktau_task *t, bool preempt, unsigned long *slot, u64 now)
{
	unsigned int state = preempt ? TASK_RUNNING : ktau_task_state(t->task);
	struct ktau_account *a;

	raw_spin_lock(&t->lock);
	if (unlikely(state == TASK_DEAD)) {
		t->next_return = t->returns;
		while (t->accounts)
			ktau_cover_end(t, t->accounts, KTAU_THREAD_EXITED, now);
	} else {
		/* A preempted task may be inside the trampoline. */
		if (!preempt)
			ktau_ftrace_unhook(t);
		ktau_for_each_account(a, t) {
			if (state)
				ktau_sched_block(t, a, slot, t->cpu, now);
			else
				ktau_queue_enter(t, a, KTAU_EV_PREEMPTED, t->cpu, now);
		}
	}
	t->running = false;
	raw_spin_unlock(&t->lock);
}

/* Returns whether @t is still measured. */
static bool ktau_sched_in(struct ktau_task *t, struct ktau_turn last, u64 now)
{
	struct ktau_account *a;
	bool measured;

	raw_spin_lock(&t->lock);
	measured = !t->gone;
	if (measured) {
		now = max(now, t->seen_ns);
		WRITE_ONCE(t->sample_at_ns, U64_MAX);
		t->located = true;
		t->running = true;
		t->cpu = raw_smp_processor_id();
		ktau_ftrace_rehook(t);
		if (unlikely(t->dormant))
			ktau_changed_wake(t);
		ktau_for_each_account(a, t) {
			if (a->top->cell == KTAU_EV_BLOCKED)
				ktau_sched_wake(t, a, t->cpu, now);
			ktau_sched_dequeue(t, a, last, now);
		}
	}
	raw_spin_unlock(&t->lock);
	return measured;
}

void ktau_on_sched_switch(void *data, bool preempt,
			  KTAU_SWITCH_PARAMETERS(struct task_struct *prev, struct task_struct *next))
{
	struct ktau_task *t = ktau_task_hide();
	u64 now = ktau_clock_now();
	struct ktau_turn last = ktau_history_add(prev, next, now);

	if (t)
		ktau_sched_out(t, preempt, ktau_return_slot_of_caller(), now);
	t = ktau_task_find(next);
	if (t && ktau_sched_in(t, last, now))
		ktau_task_show(t);
}

/* It may be long until the task gets a CPU, and snapshots must show that wait as it goes. */
static noinline void ktau_sched_wake_dormant(struct ktau_task *t)
{
	struct ktau_task *mine = ktau_task_hide();

	raw_spin_lock(&t->lock);
	ktau_changed_wake(t);
	raw_spin_unlock(&t->lock);
	ktau_task_show(mine);
}

/*
 * This may come before the switch that puts @task to sleep, or without one. Yet
 * the latest call before a sleeper runs again is always the one that woke it.
 */
void ktau_on_sched_waking(void *data, struct task_struct *task)
{
	struct ktau_task *t = ktau_task_find(task);

	if (!t || task == current)
		return;
	WRITE_ONCE(t->woken_ns, ktau_clock_now());
	t->waker_sample = 0;
	if (unlikely(READ_ONCE(t->dormant)))
		ktau_sched_wake_dormant(t);
	if (!in_task() && !ktau_irq_serves_current()) {
		t->waker = *ktau_irq_source(in_hardirq() ? KTAU_EV_IRQ : KTAU_EV_SOFTIRQ);
		return;
	}
	ktau_who_from_task(&t->waker, current);
	if (unlikely(t->woken_ns >= READ_ONCE(t->sample_at_ns)))
		t->waker_sample = ktau_requests_sample_waker();
}

/* Account for the wait that @t is in, if any, until @now. No later reading contradicts that. */
void ktau_sched_catch_up(struct ktau_task *t, struct ktau_account *a, u64 now)
{
	t->seen_ns = max(t->seen_ns, now);
	if (t->running)
		return;
	if (a->top->cell == KTAU_EV_BLOCKED) {
		if (!task_is_running(t->task)) {
			t->asleep_ns = max(t->asleep_ns, now);
			return;
		}
		/* The wake-up's tracepoint came before the barriers of try_to_wake_up(). */
		smp_rmb();
		ktau_sched_wake(t, a, task_cpu(t->task), now);
	}
	ktau_queue_catch_up(t, a, task_cpu(t->task), now);
}

/* A task that is moved while it waits has so far waited for the CPU that it leaves. */
void ktau_on_sched_migrate_task(void *data, struct task_struct *task, int cpu)
{
	struct ktau_task *mine, *t = ktau_task_find(task);
	struct ktau_account *a;
	u64 now;

	if (!t || ktau_task_state(task) == TASK_WAKING)
		return;
	mine = ktau_task_hide();
	raw_spin_lock(&t->lock);
	now = ktau_clock_now();
	ktau_for_each_account(a, t)
		ktau_sched_catch_up(t, a, now);
	raw_spin_unlock(&t->lock);
	ktau_task_show(mine);
}
