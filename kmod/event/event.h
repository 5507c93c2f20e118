/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks of waits and interrupts. */
#ifndef KTAU_EVENT_H
#define KTAU_EVENT_H

#include <linux/interrupt.h>

#include "task/task.h"

/* sched.c: context switches, and the events blocked, runnable and preempted. */
int ktau_sched_init(void);
void ktau_sched_exit(void);
void ktau_sched_reset(void);

/* Both are called through ktau_task_call(). */
void ktau_sched_start(struct ktau_task *t, struct ktau_account *a, u64 now);
void ktau_sched_finish(struct ktau_task *t, struct ktau_account *a, u64 now);

void ktau_on_sched_switch(void *data, bool preempt,
			  KTAU_SWITCH_PARAMETERS(struct task_struct *prev, struct task_struct *next));
void ktau_on_sched_waking(void *data, struct task_struct *task);
void ktau_on_sched_migrate_task(void *data, struct task_struct *task, int cpu);

/* irq.c: the events irq and softirq, and which interrupt a CPU is serving. */
void ktau_irq_reset(int cpu);

void ktau_on_irq_handler_entry(void *data, int irq, struct irqaction *action);
void ktau_on_irq_handler_exit(void *data, int irq, struct irqaction *action, int result);
void ktau_on_softirq_entry(void *data, unsigned int nr);
void ktau_on_softirq_exit(void *data, unsigned int nr);

/* For an interrupt of the CPU itself. @data is its struct ktau_who. */
void ktau_on_vector_entry(void *data, int vector);
void ktau_on_vector_exit(void *data, int vector);

/* vectors.c: interrupts of x86 that have no tracepoint. They are hooked with the tracepoints. */
#ifdef CONFIG_X86_64
int ktau_vectors_init(void);
int ktau_vectors_hook(void);
void ktau_vectors_unhook(void);
#else
static inline int ktau_vectors_init(void) { return 0; }
static inline int ktau_vectors_hook(void) { return 0; }
static inline void ktau_vectors_unhook(void) {}
#endif

#endif /* KTAU_EVENT_H */
