/* SPDX-License-Identifier: MIT */
/*
 * The event "fault" is only the kernel's handler. The trap into it and the way back count as user
 * time, and are a good part of a small fault, so a price without them would be too low.
 */
#ifndef KTAU_MPI_FAULT_COST_H
#define KTAU_MPI_FAULT_COST_H

#include <ktau.h>

/* Time them in this thread, by a few faults. It takes the thread's laps. */
void fault_cost_measure(void);

/* What they came to in a stretch whose built-in events, by id, gained @gains. */
uint64_t fault_cost_of(const struct ktau_reading *gains);

#endif /* KTAU_MPI_FAULT_COST_H */
