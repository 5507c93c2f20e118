// SPDX-License-Identifier: GPL-2.0
/*
 * An engine's ftrace callback stays registered for as long as the module is loaded.
 *
 * To unregister one, ftrace waits until every task has slept or left the kernel, and
 * holds a lock meanwhile that each modprobe needs. One long system call, by anyone,
 * would stall them all. So a callback that is not needed is moved to a function that
 * nothing calls; an empty filter would mean every function.
 */

#include <linux/ftrace.h>

#include "probes.h"

int ktau_ops_park(struct ftrace_ops *ops)
{
	return ftrace_set_filter_ip(ops, (unsigned long)ktau_never_called, 0, 1);
}

/*
 * While a callback is permanent, ftrace refuses kernel.ftrace_enabled=0, which would
 * silently stop the counting. It changes the flags only within calls that are given @ops.
 */
void ktau_ops_set_permanent(struct ftrace_ops *ops, bool permanent)
{
	WRITE_ONCE(ops->flags, (ops->flags & ~FTRACE_OPS_FL_PERMANENT) |
			       (permanent ? FTRACE_OPS_FL_PERMANENT : 0));
}

int ktau_ops_init(struct ftrace_ops *ops)
{
	return ktau_ops_park(ops) ?: register_ftrace_function(ops);
}

/* This also undoes a ktau_ops_init() that failed, or never ran. */
void ktau_ops_exit(struct ftrace_ops *ops)
{
	if (ops->flags & FTRACE_OPS_FL_ENABLED)
		unregister_ftrace_function(ops);
	ftrace_free_filter(ops);
}
