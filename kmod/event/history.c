// SPDX-License-Identifier: GPL-2.0

#include "event.h"

struct ktau_cpu __percpu *ktau_cpus __read_mostly;

/* When the caller got this CPU. Interrupts are off. */
u64 ktau_history_latest(void)
{
	const struct ktau_cpu *cpu = raw_cpu_ptr(ktau_cpus);

	return cpu->history[cpu->nr_switches % KTAU_CPU_HISTORY].end_ns;
}

/* Who left the CPU at switch @n. Returns when it had come, or 0 if that is forgotten. */
static u64 ktau_history_read(const struct ktau_cpu *cpu, unsigned long n, struct ktau_who *who)
{
	/* An entry that is overwritten meanwhile fails the test below. */
	u64 since = data_race(cpu->history[(n - 1) % KTAU_CPU_HISTORY].end_ns);

	/* Likewise. */
	data_race(*who = cpu->history[n % KTAU_CPU_HISTORY].who);
	/* Pairs with the smp_wmb() in ktau_history_add(). */
	smp_rmb();
	if (likely(n && READ_ONCE(cpu->nr_switches) - n < KTAU_CPU_HISTORY - 2))
		return since;
	*who = ktau_unknown;
	return 0;
}

/* Give the task that is running its share of the wait of @task. Returns where the rest ends. */
static u64 ktau_history_blame_running(const struct ktau_cpu *cpu, const struct task_struct *task,
				      struct ktau_account *a, u64 since, u64 until)
{
	struct task_struct *running = READ_ONCE(cpu->running);
	struct ktau_who who = ktau_unknown;

	/* The CPUs' clocks differ a little, so a wait can seem to end after the switch. */
	if (running == task)
		return until;
	if (running)
		ktau_who_from_task(&who, running);
	ktau_queue_blame(a, &who, until - since);
	return since;
}

/* Share the wait of @task from @from to @until among those who had CPU @nr. Interrupts are off. */
void ktau_history_blame(const struct task_struct *task, struct ktau_account *a, int nr, u64 from,
			u64 until)
{
	const struct ktau_cpu *cpu = per_cpu_ptr(ktau_cpus, nr);
	/* Pairs with the release in ktau_history_add(). */
	unsigned long n = smp_load_acquire(&cpu->nr_switches);
	/* If it is overwritten meanwhile, so are those that the loop reads, and it blames nobody. */
	u64 since = data_race(cpu->history[n % KTAU_CPU_HISTORY].end_ns);
	struct ktau_who who;

	if (unlikely(until > since))
		until = ktau_history_blame_running(cpu, task, a, max(since, from), until);
	for (; until > from; n--) {
		since = max(ktau_history_read(cpu, n, &who), from);
		if (since < until) {
			ktau_queue_blame(a, &who, until - since);
			until = since;
		}
	}
}

static void ktau_history_reset_here(void *unused)
{
	struct ktau_cpu *cpu = this_cpu_ptr(ktau_cpus);

	WRITE_ONCE(cpu->running, current);
	WRITE_ONCE(cpu->nr_switches, 0);
	cpu->history[0].end_ns = 0;
	ktau_irq_reset(smp_processor_id());
}

/* The tracepoints have just been hooked: what was seen before then no longer holds. */
void ktau_history_reset(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		WRITE_ONCE(per_cpu_ptr(ktau_cpus, cpu)->running, NULL);
	on_each_cpu(ktau_history_reset_here, NULL, 1);
}

int __init ktau_history_init(void)
{
	ktau_cpus = alloc_percpu(struct ktau_cpu);
	return ktau_cpus ? 0 : -ENOMEM;
}

void ktau_history_exit(void)
{
	free_percpu(ktau_cpus);
}
