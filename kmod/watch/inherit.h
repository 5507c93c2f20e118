/* SPDX-License-Identifier: GPL-2.0 */
/* Cover that passes to new threads, children and programs. */
#ifndef KTAU_INHERIT_H
#define KTAU_INHERIT_H

#include <linux/binfmts.h>

void ktau_on_sched_process_fork(void *data, struct task_struct *parent, struct task_struct *child);
void ktau_on_sched_process_exec(void *data, struct task_struct *task, pid_t old_pid,
				struct linux_binprm *bprm);
void ktau_on_task_rename(void *data, struct task_struct *task, const char *name);

#endif /* KTAU_INHERIT_H */
