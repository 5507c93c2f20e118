/* SPDX-License-Identifier: GPL-2.0 */
/* The only calls into watch/ from the folders below it, beside those of core/port.h. */
#ifndef KTAU_UPCALLS_H
#define KTAU_UPCALLS_H

#include "task.h"

/* Take @a from @t, whose lock is held, and end it as the enum ktau_thread_state @state. */
void ktau_cover_end(struct ktau_task *t, struct ktau_account *a, u32 state, u64 now);

/* @t, whose lock is held, is dormant and has been woken. */
void ktau_changed_wake(struct ktau_task *t);

/* The work of a struct ktau_task. */
void ktau_describe_work(struct callback_head *work);

/* Add a reference to the tracepoints while the caller has one. It does not sleep. */
void ktau_tracepoints_hold(void);
void ktau_tracepoints_put(void);

#endif /* KTAU_UPCALLS_H */
