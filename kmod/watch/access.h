/* SPDX-License-Identifier: GPL-2.0 */
/* Who may see what. The caller is always the current task. */
#ifndef KTAU_ACCESS_H
#define KTAU_ACCESS_H

#include "watch.h"

bool ktau_access_privileged(void);
bool ktau_access_addresses(void);
bool ktau_access_locked_down(void);
bool ktau_access_dumpable(struct task_struct *task);

/* These two leave privilege to the caller, which may have more to ask about it. */
bool ktau_access_may_watch(struct task_struct *task);
bool ktau_access_owns(const struct ktau_watch *watch);

#endif /* KTAU_ACCESS_H */
