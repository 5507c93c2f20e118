/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks that have lately run on each CPU, among which a wait for that CPU is shared. */
#ifndef KTAU_HISTORY_H
#define KTAU_HISTORY_H

#include <linux/cred.h>

#include "core/switch.h"
#include "task/task.h"

#define KTAU_CPU_HISTORY	64

/* Only the CPU itself writes. Any CPU may read, and then checks that it was not overtaken. */
struct ktau_cpu {
	struct task_struct *running;	/* or NULL; freed a grace period after it last ran */
	unsigned long nr_switches;
	struct ktau_switch {
		u64 end_ns;
		struct ktau_who who;
	} history[KTAU_CPU_HISTORY];
};

extern struct ktau_cpu __percpu *ktau_cpus;

int ktau_history_init(void);
void ktau_history_exit(void);
void ktau_history_reset(void);
u64 ktau_history_latest(void);
void ktau_history_blame(const struct task_struct *task, struct ktau_account *a, int nr, u64 from,
			u64 until);

static_assert(TASK_COMM_LEN == 2 * sizeof(u64));

/* Preemption is off. This runs at every context switch. */
static __always_inline void ktau_who_from_task(struct ktau_who *who, struct task_struct *task)
{
	const struct cred *cred = rcu_dereference_raw(task->real_cred);

	if (!task->pid) {
		*who = (struct ktau_who){ .kind = KTAU_CULPRIT_IDLE, .public = true };
		return;
	}
	who->kind = KTAU_CULPRIT_TASK;
	who->public = ktau_task_flags(task) & PF_KTHREAD;
	who->id = task->pid;
	who->uid = uid_eq(cred->uid, cred->euid) ? __kuid_val(cred->uid) : KTAU_UID_MIXED;
	/* A task that is being renamed may get a mix of both names, which still ends with a NUL. */
	data_race(__builtin_memcpy(who->name.text, task->comm, TASK_COMM_LEN));
	who->name.words[2] = 0;
}

/* One task's turn on a CPU. */
struct ktau_turn {
	u64 start_ns;
	const struct ktau_who *who;	/* lasts until the CPU's next switch */
};

/* Returns the turn of @prev. */
static __always_inline struct ktau_turn ktau_history_add(struct task_struct *prev,
							 struct task_struct *next, u64 now)
{
	struct ktau_cpu *cpu = raw_cpu_ptr(ktau_cpus);
	u64 start_ns = cpu->history[cpu->nr_switches % KTAU_CPU_HISTORY].end_ns;
	unsigned long n = cpu->nr_switches + 1;
	struct ktau_switch *entry = &cpu->history[n % KTAU_CPU_HISTORY];

	entry->end_ns = now;
	ktau_who_from_task(&entry->who, prev);
	WRITE_ONCE(cpu->running, next);
	/* Pairs with the acquire in ktau_history_blame(). */
	smp_store_release(&cpu->nr_switches, n);
	/* Pairs with the smp_rmb() in ktau_history_read(): the next entry is written after this. */
	smp_wmb();
	return (struct ktau_turn){ start_ns, &entry->who };
}

#endif /* KTAU_HISTORY_H */
