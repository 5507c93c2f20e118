// SPDX-License-Identifier: GPL-2.0
/*
 * The module's ftrace callbacks stay registered for as long as it is loaded.
 *
 * To unregister one, ftrace waits until every task has slept or left the kernel, and
 * holds a lock meanwhile that each modprobe needs. One long system call, by anyone,
 * would stall them all. So a callback that is not needed is moved to a spare function
 * of the module; an empty filter would mean every function.
 */

#include <linux/ftrace.h>

#include "probes.h"

int ktau_ops_park(struct ftrace_ops *ops)
{
	return ftrace_set_filter_ip(ops, (unsigned long)ktau_spare_target, 0, 1);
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

/*
 * kernel.ftrace_enabled=0 would silently stop the counting, and on x86 a kprobe that comes or
 * goes meanwhile breaks ftrace for good. While a callback is permanent, ftrace refuses that
 * setting. It changes a callback's flags only within calls that are given that callback.
 */

static DEFINE_MUTEX(ktau_pin_mutex);
static unsigned int ktau_pins;
static bool ktau_pin_called;

static void ktau_pin_callback(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			      struct ftrace_regs *fregs)
{
	WRITE_ONCE(ktau_pin_called, true);
}

static struct ftrace_ops ktau_pin_ops = { .func = ktau_pin_callback };

/* Keep ftrace switched on. Returns -EBUSY if it is off, which it cannot be while it is pinned. */
int ktau_ftrace_pin(void)
{
	int err = 0;

	if (!KTAU_PROBES_NEED_FTRACE)
		return 0;
	mutex_lock(&ktau_pin_mutex);
	if (!ktau_pins) {
		ktau_pin_ops.flags |= FTRACE_OPS_FL_PERMANENT;
		WRITE_ONCE(ktau_pin_called, false);
		/* This takes the lock under which the setting changes. */
		err = ktau_ops_park(&ktau_pin_ops);
		ktau_spare_target();
		err = err ?: READ_ONCE(ktau_pin_called) ? 0 : -EBUSY;
	}
	ktau_pins += !err;
	if (!ktau_pins)
		ktau_pin_ops.flags &= ~FTRACE_OPS_FL_PERMANENT;
	mutex_unlock(&ktau_pin_mutex);
	return err;
}

void ktau_ftrace_unpin(void)
{
	if (!KTAU_PROBES_NEED_FTRACE)
		return;
	mutex_lock(&ktau_pin_mutex);
	if (!--ktau_pins)
		ktau_pin_ops.flags &= ~FTRACE_OPS_FL_PERMANENT;
	mutex_unlock(&ktau_pin_mutex);
}

int __init ktau_pin_init(void)
{
	return KTAU_PROBES_NEED_FTRACE ? ktau_ops_init(&ktau_pin_ops) : 0;
}

void ktau_pin_exit(void)
{
	ktau_ops_exit(&ktau_pin_ops);
}
