// SPDX-License-Identifier: GPL-2.0
/* Kernel time for each thread, in memory that it shares. See Documentation/internals/architecture.md. */

#include <linux/module.h>
#include <linux/tracepoint.h>

#include "control/control.h"
#include "event/event.h"
#include "probe/engine.h"

static int __init ktau_interfaces_init(void)
{
	int err;

	ktau_watches_init();
	ktau_workers_init();
	ktau_allow_init();
	ktau_suspend_init();
	err = ktau_netlink_init();
	if (err)
		goto err_unregister_suspend;
	err = ktau_device_init();	/* Last: users can reach us now. */
	if (err)
		goto err_unregister_netlink;
	return 0;

err_unregister_netlink:
	ktau_netlink_exit();
err_unregister_suspend:
	ktau_suspend_exit();
	ktau_allow_exit();
	return err;
}

static int __init ktau_init(void)
{
	int err;

	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		pr_err("PREEMPT_RT is not supported: its softirqs sleep, and hooks may not allocate there; boot a kernel without it\n");
		return -EOPNOTSUPP;
	}
	err = ktau_engine_choose() ?: ktau_task_work_check() ?: ktau_tasks_init();
	if (err)
		return err;
	err = ktau_history_init();
	if (err)
		goto err_free_tasks;
	err = ktau_throttle_init();
	if (err)
		goto err_free_history;
	err = ktau_sites_init();
	if (err)
		goto err_free_throttle;
	err = ktau_probes_init();
	if (err)
		goto err_free_sites;
	err = ktau_sleep_init() ?: ktau_vectors_init() ?: ktau_tracepoints_init() ?:
	      ktau_interfaces_init();
	if (err)
		goto err_free_probes;
	return 0;

err_free_probes:
	ktau_probes_exit();
err_free_sites:
	ktau_sites_exit();
err_free_throttle:
	ktau_throttle_exit();
err_free_history:
	ktau_history_exit();
err_free_tasks:
	ktau_tasks_exit();
	return err;
}

static void __exit ktau_exit(void)
{
	ktau_device_exit();
	ktau_netlink_exit();
	ktau_suspend_exit();
	ktau_allow_exit();
	ktau_tracepoints_exit();
	ktau_probes_exit();

	/* Hooks may still be running, and tasks be preempted in the trampoline or a task work. */
	tracepoint_synchronize_unregister();
	synchronize_rcu_tasks();
	ktau_sites_exit();
	ktau_throttle_exit();
	ktau_history_exit();
	ktau_tasks_exit();
}

module_init(ktau_init);
module_exit(ktau_exit);

MODULE_DESCRIPTION("Kernel time for each thread, read with no system call");
MODULE_LICENSE("GPL");
