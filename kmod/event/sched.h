/* SPDX-License-Identifier: GPL-2.0 */
/* Context switches, and the events blocked, runnable and preempted. */
#ifndef KTAU_SCHED_H
#define KTAU_SCHED_H

#include "task/task.h"

int ktau_sched_init(void);
void ktau_sched_exit(void);
void ktau_sched_reset(void);

/* Both are called through ktau_task_call(). */
void ktau_sched_start(struct ktau_task *t, struct ktau_account *a, u64 now);
void ktau_sched_finish(struct ktau_task *t, struct ktau_account *a, u64 now);

void ktau_on_sched_switch(void *data, bool preempt, struct task_struct *prev,
			  struct task_struct *next KTAU_SWITCH_PREV_STATE);
void ktau_on_sched_waking(void *data, struct task_struct *task);
void ktau_on_sched_migrate_task(void *data, struct task_struct *task, int cpu);

#endif /* KTAU_SCHED_H */
