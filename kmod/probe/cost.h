/* SPDX-License-Identifier: GPL-2.0 */
/* What measuring a call costs on this machine. */
#ifndef KTAU_COST_H
#define KTAU_COST_H

#include <linux/types.h>

struct ktau_plan;
struct ktau_task;

/* The only functions of this module that can be probed. Every watch takes the first for a fault. */
void ktau_cost_target(void);
void ktau_never_called(void);

struct ktau_task *ktau_stand_in_alloc(struct ktau_plan *plan);
void ktau_stand_in_free(struct ktau_task *stand_in);
u64 ktau_cost_measure(struct ktau_task *stand_in);

#endif /* KTAU_COST_H */
