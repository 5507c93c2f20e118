/* SPDX-License-Identifier: MIT */
/*
 * The event "fault" covers only the kernel's handler. The trap and the return count as user time,
 * and are a large part of a minor fault, so the noise analysis adds their cost.
 */
#ifndef KTAU_MPI_FAULT_COST_H
#define KTAU_MPI_FAULT_COST_H

#include <ktau.h>

/* Measure that cost in this thread, by causing a few faults. This uses the thread's laps. */
void fault_cost_measure(void);

/* That cost in an interval in which the built-in events, by id, gained @gains. */
uint64_t fault_cost_of(const struct ktau_reading *gains);

#endif /* KTAU_MPI_FAULT_COST_H */
