/* SPDX-License-Identifier: GPL-2.0 */
/* The events irq and softirq, and which interrupt a CPU is serving. */
#ifndef KTAU_IRQ_H
#define KTAU_IRQ_H

#include <linux/interrupt.h>

#include "core/culprits.h"

void ktau_irq_reset(int cpu);

void ktau_on_irq_handler_entry(void *data, int irq, struct irqaction *action);
void ktau_on_irq_handler_exit(void *data, int irq, struct irqaction *action, int result);
void ktau_on_softirq_entry(void *data, unsigned int nr);
void ktau_on_softirq_exit(void *data, unsigned int nr);

/* For an interrupt of the CPU itself. @data is its struct ktau_who. */
void ktau_on_vector_entry(void *data, int vector);
void ktau_on_vector_exit(void *data, int vector);

#endif /* KTAU_IRQ_H */
