/* SPDX-License-Identifier: GPL-2.0 */
/* Work that a task does on its next way out of the kernel. */
#ifndef KTAU_TASK_WORK_H
#define KTAU_TASK_WORK_H

#include <linux/task_work.h>

int ktau_task_work_check(void);
void ktau_task_work_add(struct task_struct *task, struct callback_head *work, task_work_func_t fn);

#endif /* KTAU_TASK_WORK_H */
