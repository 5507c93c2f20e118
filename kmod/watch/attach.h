/* SPDX-License-Identifier: GPL-2.0 */
/* Starting and ending cover on request. */
#ifndef KTAU_ATTACH_H
#define KTAU_ATTACH_H

#include "watch.h"

/* Kernel threads, and the kernel's workers within a process, never run the program. */
bool ktau_task_is_kernels(const struct task_struct *task);

int ktau_attach(struct ktau_watch *watch, const struct ktau_target *target);
int ktau_detach(struct ktau_watch *watch, const struct ktau_target *target);
void ktau_detach_all(struct ktau_watch *watch);

#endif /* KTAU_ATTACH_H */
