// SPDX-License-Identifier: GPL-2.0

#include <linux/cred.h>

#include "event.h"
#include "probe/engine.h"
#include "task/upcalls.h"

#define KTAU_CPU_HISTORY	64

/* The tasks that have lately run on a CPU. It changes only under the lock of that CPU's queue. */
struct ktau_cpu {
	struct task_struct *running;	/* or NULL; freed a grace period after it last ran */
	unsigned long nr_switches;
	struct ktau_switch {
		u64 end_ns;
		struct ktau_who who;
	} history[KTAU_CPU_HISTORY];
};

static struct ktau_cpu __percpu *ktau_cpus __read_mostly;

static_assert(TASK_COMM_LEN == 2 * sizeof(u64));

/* Preemption is off. This runs at every context switch. */
static void ktau_who_from_task(struct ktau_who *who, struct task_struct *task)
{
	const struct cred *cred = rcu_dereference_raw(task->real_cred);

	if (!task->pid) {
		*who = (struct ktau_who){ .kind = KTAU_CULPRIT_IDLE, .public = true };
		return;
	}
	who->kind = KTAU_CULPRIT_TASK;
	who->public = task->flags & PF_KTHREAD;
	who->id = task->pid;
	who->uid = uid_eq(cred->uid, cred->euid) ? __kuid_val(cred->uid) : KTAU_UID_MIXED;
	__builtin_memcpy(who->name.text, task->comm, TASK_COMM_LEN);
	who->name.words[2] = 0;
}

static void ktau_sched_share(struct ktau_account *a, struct ktau_tally *tally,
			     const struct ktau_who *who, u64 ns)
{
	ktau_tally_add(tally, ktau_culprit_blame(a, a->top->cell, who, ns, true), ns);
}

/* Share the wait from @from to @until, which is the latest switch, among this CPU's users. */
static void ktau_sched_blame_history(struct ktau_account *a, struct ktau_tally *tally, u64 from,
				     u64 until)
{
	const struct ktau_cpu *cpu = raw_cpu_ptr(ktau_cpus);
	unsigned long n = cpu->nr_switches;
	unsigned long oldest = n - min_t(unsigned long, n, KTAU_CPU_HISTORY - 1);

	while (until > from) {
		const struct ktau_who *who = &ktau_unknown;
		u64 since = from;

		if (n > oldest) {
			who = &cpu->history[n % KTAU_CPU_HISTORY].who;
			since = clamp(cpu->history[--n % KTAU_CPU_HISTORY].end_ns, from, until);
		}
		ktau_sched_share(a, tally, who, until - since);
		until = since;
	}
}

/* The wait for a CPU is over. Returns its main culprit. */
static u32 ktau_sched_blame(const struct ktau_task *t, struct ktau_account *a, u64 now)
{
	u64 from = a->top->start_ns;
	struct ktau_tally tally;

	if (!ktau_account_profiles(a))
		return KTAU_CELL_NONE;
	tally.count = 0;
	now = max(now, from);
	if (t->moved_ns > from) {
		u64 ns = min(t->moved_ns, now) - from;

		ktau_sched_share(a, &tally, &t->moved_from, ns);
		from += ns;
	}
	ktau_sched_blame_history(a, &tally, from, now);
	return ktau_tally_main(&tally);
}

/* The task has been woken: turn the rest of its sleep into a wait for @cpu. */
static void ktau_sched_wake(const struct ktau_task *t, struct ktau_account *a, int cpu, u64 now)
{
	u64 woken = ktau_account_stamp(a, min(max(t->woken_ns, t->asleep_ns), now));
	u32 waker = ktau_culprit_blame(a, KTAU_EV_BLOCKED, &t->waker, ktau_account_excl(a, woken),
				       true);

	ktau_account_leave_wait(a, waker, woken);
	ktau_account_enter_wait(a, KTAU_EV_RUNNABLE, cpu, woken);
}

static void ktau_sched_out(struct ktau_task *t, bool preempt, u64 now)
{
	unsigned int state = preempt ? TASK_RUNNING : ktau_task_state(t->task);
	struct ktau_account *a;

	raw_spin_lock(&t->lock);
	t->running = false;
	if (unlikely(state == TASK_DEAD)) {
		t->next_return = t->returns;
		while (t->accounts)
			ktau_cover_end(t, t->accounts, KTAU_THREAD_EXITED, now);
	} else {
		ktau_for_each_account(a, t)
			ktau_account_enter_wait(a, state ? KTAU_EV_BLOCKED : KTAU_EV_PREEMPTED,
						t->cpu, now);
		/* A preempted task may be inside the trampoline. */
		if (!preempt)
			ktau_ftrace_unhook(t);
	}
	raw_spin_unlock(&t->lock);
}

/* Returns whether @t is still measured. */
static bool ktau_sched_in(struct ktau_task *t, u64 now)
{
	struct ktau_account *a;
	bool measured;

	raw_spin_lock(&t->lock);
	measured = !t->gone;
	if (measured) {
		now = max(now, t->seen_ns);
		t->located = true;
		t->running = true;
		t->cpu = raw_smp_processor_id();
		ktau_ftrace_rehook(t);
		ktau_for_each_account(a, t) {
			if (a->top->cell == KTAU_EV_BLOCKED)
				ktau_sched_wake(t, a, t->cpu, now);
			ktau_account_leave_wait(a, ktau_sched_blame(t, a, now), now);
		}
	}
	raw_spin_unlock(&t->lock);
	return measured;
}

void ktau_on_sched_switch(void *data, bool preempt,
			  KTAU_SWITCH_PARAMETERS(struct task_struct *prev, struct task_struct *next))
{
	struct ktau_cpu *cpu = raw_cpu_ptr(ktau_cpus);
	struct ktau_switch *entry = &cpu->history[++cpu->nr_switches % KTAU_CPU_HISTORY];
	struct ktau_task *t = ktau_task_hide();
	u64 now = ktau_clock_now();

	entry->end_ns = now;
	ktau_who_from_task(&entry->who, prev);
	WRITE_ONCE(cpu->running, next);

	if (t)
		ktau_sched_out(t, preempt, now);
	t = ktau_task_find(next);
	if (t && ktau_sched_in(t, now))
		ktau_task_show(t);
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
	t->woken_ns = ktau_clock_now();
	if (in_task())
		ktau_who_from_task(&t->waker, current);
	else
		t->waker = *ktau_irq_source(in_hardirq() ? KTAU_EV_IRQ : KTAU_EV_SOFTIRQ);
}

/* A task that is moved while it waits has so far waited for whoever runs where it was. */
void ktau_on_sched_migrate_task(void *data, struct task_struct *task, int cpu)
{
	struct ktau_task *t = ktau_task_find(task);
	struct task_struct *running;

	if (!t || ktau_task_state(task) == TASK_WAKING)
		return;
	running = READ_ONCE(per_cpu_ptr(ktau_cpus, task_cpu(task))->running);
	t->moved_ns = ktau_clock_now();
	if (running)
		ktau_who_from_task(&t->moved_from, running);
	else
		t->moved_from = ktau_unknown;
}

/* Start an account. A task that is off its CPU starts in a wait. */
void ktau_sched_start(struct ktau_task *t, struct ktau_account *a, u64 now)
{
	u32 wait = task_is_running(t->task) ? KTAU_EV_PREEMPTED : KTAU_EV_BLOCKED;

	ktau_account_start(a, now);
	if (!t->running)
		ktau_account_enter_wait(a, wait, task_cpu(t->task), now);
}

/* Finish an account, or a copy of one. What the original shows later agrees with it. */
void ktau_sched_finish(struct ktau_task *t, struct ktau_account *a, u64 now)
{
	if (a->top->cell == KTAU_EV_BLOCKED) {
		bool woken = task_is_running(t->task);

		/* The wake-up's tracepoint came before the barriers of try_to_wake_up(). */
		smp_rmb();
		if (woken)
			ktau_sched_wake(t, a, task_cpu(t->task), now);
		else
			t->asleep_ns = now;
	}
	t->seen_ns = now;
	ktau_account_finish(a, in_hardirq(), now);
}

static void ktau_sched_reset_here(void *unused)
{
	struct ktau_cpu *cpu = this_cpu_ptr(ktau_cpus);

	cpu->running = current;
	cpu->nr_switches = 0;
	cpu->history[0].end_ns = 0;
	ktau_irq_reset(smp_processor_id());
}

/* The tracepoints have just been hooked: what was seen before then no longer holds. */
void ktau_sched_reset(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		WRITE_ONCE(per_cpu_ptr(ktau_cpus, cpu)->running, NULL);
	on_each_cpu(ktau_sched_reset_here, NULL, 1);
}

int __init ktau_sched_init(void)
{
	ktau_cpus = alloc_percpu(struct ktau_cpu);
	return ktau_cpus ? 0 : -ENOMEM;
}

void ktau_sched_exit(void)
{
	free_percpu(ktau_cpus);
}
