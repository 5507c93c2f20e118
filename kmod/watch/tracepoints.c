// SPDX-License-Identifier: GPL-2.0

#include <linux/binfmts.h>
#include <linux/interrupt.h>
#include <trace/events/cgroup.h>
#include <trace/events/irq.h>
#include <trace/events/sched.h>
#include <trace/events/syscalls.h>
#include <trace/events/task.h>
#ifdef CONFIG_X86_64
#include <asm/trace/irq_vectors.h>
#endif

#include "event/event.h"
#include "watch.h"

/* @tp is set at load, and nothing changes later. */
struct ktau_tracepoint {
	const char *name;
	void *probe;
	const void *data;
	bool optional;			/* it depends on the kernel's configuration */
	struct tracepoint *tp;		/* NULL if it is not used */
};

/* Fails to compile unless @probe has the type that the tracepoint calls. */
#define CHECKED(name, probe) \
	(sizeof(check_trace_callback_type_##name(probe), 0) ? (void *)(probe) : NULL)

#define HOOK(name)	{ #name, CHECKED(name, ktau_on_##name) }

#define VECTOR_EDGE(edge, vector)							\
	{ #vector "_" #edge, CHECKED(local_timer_##edge, ktau_on_vector_##edge),	\
	  &(const struct ktau_who){ .kind = KTAU_CULPRIT_VECTOR, .public = true,	\
				    .name.text = #vector }, .optional = true }

/* Exits come first: they are hooked before their entries, and unhooked after them. */
static struct ktau_tracepoint ktau_tracepoints[] = {
	HOOK(sched_switch),
	HOOK(sched_waking),
	HOOK(sched_migrate_task),
	HOOK(sched_process_fork),
	HOOK(sched_process_exec),
	HOOK(task_newtask),
	HOOK(task_rename),
	HOOK(cgroup_attach_task),
	HOOK(irq_handler_exit),
	HOOK(irq_handler_entry),
	HOOK(softirq_raise),
	HOOK(softirq_exit),
	HOOK(softirq_entry),
	HOOK(sys_exit),
	HOOK(sys_enter),
#ifdef CONFIG_X86_64
	VECTOR_EDGE(exit, local_timer), VECTOR_EDGE(entry, local_timer),
	VECTOR_EDGE(exit, reschedule), VECTOR_EDGE(entry, reschedule),
	VECTOR_EDGE(exit, call_function), VECTOR_EDGE(entry, call_function),
	VECTOR_EDGE(exit, call_function_single), VECTOR_EDGE(entry, call_function_single),
	VECTOR_EDGE(exit, irq_work), VECTOR_EDGE(entry, irq_work),
	VECTOR_EDGE(exit, x86_platform_ipi), VECTOR_EDGE(entry, x86_platform_ipi),
	VECTOR_EDGE(exit, spurious_apic), VECTOR_EDGE(entry, spurious_apic),
	VECTOR_EDGE(exit, error_apic), VECTOR_EDGE(entry, error_apic),
	VECTOR_EDGE(exit, threshold_apic), VECTOR_EDGE(entry, threshold_apic),
	VECTOR_EDGE(exit, deferred_error_apic), VECTOR_EDGE(entry, deferred_error_apic),
	VECTOR_EDGE(exit, thermal_apic), VECTOR_EDGE(entry, thermal_apic),
#endif
};

/*
 * The count leaves zero only under the mutex, which guards the rest. To unhook may wait
 * for a grace period, so a worker does it. Only those who would hook again wait for that.
 */
static DEFINE_MUTEX(ktau_tracepoints_mutex);
static atomic_t ktau_tracepoints_users;
static bool ktau_tracepoints_hooked;
static unsigned long ktau_tracepoints_unhooked_at;	/* a state of RCU */

static void ktau_tracepoints_unhook(size_t count)
{
	while (count--) {
		const struct ktau_tracepoint *hook = &ktau_tracepoints[count];

		if (hook->tp)
			tracepoint_probe_unregister(hook->tp, hook->probe, (void *)hook->data);
	}
	ktau_throttle_unhook();
	ktau_vectors_unhook();
}

static int ktau_tracepoints_hook(void)
{
	size_t i;
	int err;

	ktau_clock_set();
	err = ktau_vectors_hook();
	if (err)
		return err;
	err = ktau_throttle_rehook();
	if (err) {
		ktau_vectors_unhook();
		return err;
	}
	for (i = 0; i < ARRAY_SIZE(ktau_tracepoints); i++) {
		const struct ktau_tracepoint *hook = &ktau_tracepoints[i];

		if (!hook->tp)
			continue;
		err = tracepoint_probe_register(hook->tp, hook->probe, (void *)hook->data);
		if (err) {
			ktau_tracepoints_unhook(i);
			return err;
		}
	}
	ktau_history_reset();
	return 0;
}

static int ktau_tracepoints_pin_and_hook(void)
{
	int err = ktau_ftrace_pin();

	if (err)
		return err;
	err = ktau_tracepoints_hook();
	if (err)
		ktau_ftrace_unpin();
	ktau_tracepoints_hooked = !err;
	return err;
}

static void ktau_tracepoints_release(struct work_struct *work)
{
	mutex_lock(&ktau_tracepoints_mutex);
	if (ktau_tracepoints_hooked && !atomic_read(&ktau_tracepoints_users)) {
		ktau_tracepoints_unhook(ARRAY_SIZE(ktau_tracepoints));
		ktau_ftrace_unpin();
		ktau_tracepoints_hooked = false;
		WRITE_ONCE(ktau_tracepoints_unhooked_at, get_state_synchronize_rcu());
	}
	mutex_unlock(&ktau_tracepoints_mutex);
}

static DECLARE_WORK(ktau_tracepoints_work, ktau_tracepoints_release);

/* The caller holds no lock but its file's. */
int ktau_tracepoints_get(void)
{
	int err = 0;

	if (atomic_inc_not_zero(&ktau_tracepoints_users))
		return 0;
	flush_work(&ktau_tracepoints_work);
	/* Or the kernel would wait for this under the mutex of all tracepoints. */
	cond_synchronize_rcu(READ_ONCE(ktau_tracepoints_unhooked_at));

	mutex_lock(&ktau_tracepoints_mutex);
	if (!ktau_tracepoints_hooked)
		err = ktau_tracepoints_pin_and_hook();
	if (!err)
		atomic_inc_return(&ktau_tracepoints_users);
	mutex_unlock(&ktau_tracepoints_mutex);
	return err;
}

void ktau_tracepoints_hold(void)
{
	atomic_inc(&ktau_tracepoints_users);
}

void ktau_tracepoints_put(void)
{
	if (atomic_dec_and_test(&ktau_tracepoints_users))
		queue_work(system_dfl_wq, &ktau_tracepoints_work);
}

static void __init ktau_tracepoint_match(struct tracepoint *tp, void *unused)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(ktau_tracepoints); i++)
		if (!strcmp(tp->name, ktau_tracepoints[i].name))
			ktau_tracepoints[i].tp = tp;
}

/* Most tracepoints are not exported, so they are found by name. */
int __init ktau_tracepoints_init(void)
{
	size_t i;

	ktau_tracepoints_unhooked_at = get_state_synchronize_rcu();
	for_each_kernel_tracepoint(ktau_tracepoint_match, NULL);
	for (i = 0; i < ARRAY_SIZE(ktau_tracepoints); i++) {
		struct ktau_tracepoint *hook = &ktau_tracepoints[i];

		if (!hook->tp && !hook->optional) {
			pr_err("this kernel has no tracepoint %s\n", hook->name);
			return -ENODEV;
		}
	}
	return 0;
}

void ktau_tracepoints_exit(void)
{
	flush_work(&ktau_tracepoints_work);
}
