/* SPDX-License-Identifier: GPL-2.0 */
/* What measuring a call costs on this machine. */
#ifndef KTAU_COST_H
#define KTAU_COST_H

#include <linux/types.h>

struct ktau_watch;

/* The only functions of this module that can be probed. Every watch takes the first for a fault. */
void ktau_cost_target(void);
void ktau_never_called(void);

int ktau_cost_measure(struct ktau_watch *watch);

#endif /* KTAU_COST_H */
