/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints are hooked only while a watch, or an orphaned task, holds them. */
#ifndef KTAU_TRACEPOINTS_H
#define KTAU_TRACEPOINTS_H

#include <linux/tracepoint.h>

int ktau_tracepoints_init(bool syscalls);
int ktau_tracepoints_get(void);

#endif /* KTAU_TRACEPOINTS_H */
