// SPDX-License-Identifier: GPL-2.0
/*
 * When each CPU was closed to a cgroup whose CPU quota was spent.
 *
 * The scheduler has no tracepoint for that, and its structures are private. But it
 * calls tg_throttle_down() for such a group and then for those below it, and later
 * tg_unthrottle_up() in the reverse order. A kprobe on each keeps a log, in which a
 * wait looks for the cgroups of its task.
 */

#include <linux/cgroup.h>
#include <linux/kprobes.h>
#include <linux/sched/rt.h>
#include <linux/sched/task.h>

#include "event.h"

DEFINE_PER_CPU(u64, ktau_throttled_until);

#ifdef CONFIG_CFS_BANDWIDTH

#define KTAU_THROTTLES_OPEN	32
#define KTAU_THROTTLES_ENDED	128

/* A run queue is a few KiB, and the areas of two CPUs lie further apart than twice this. */
#define KTAU_RQ_MAX_BYTES	SZ_16K

struct ktau_throttle_entry {
	u64 start_ns;
	u64 end_ns;
	u32 serial;		/* of the cgroup's css */
	u32 depth;		/* while it is open: throttles of it and above it, since it began */
};

/* Hooks write it under the lock of the CPU's queue. @lock is for readers on other CPUs. */
struct ktau_throttle_log {
	raw_spinlock_t lock;
	u32 nr_open;
	unsigned long nr_ended;
	u64 complete_ns;	/* every throttle that began since then is or was in @open */
	struct ktau_throttle_entry open[KTAU_THROTTLES_OPEN];
	struct ktau_throttle_entry ended[KTAU_THROTTLES_ENDED];
};

static struct ktau_throttle_log __percpu *ktau_throttle_logs;

/* An address within the run queue of a CPU, less the offset of that CPU's area. */
static unsigned long ktau_rq_base;

static bool ktau_rq_is_of(unsigned long rq, int cpu)
{
	return ktau_rq_base + per_cpu_offset(cpu) - rq < KTAU_RQ_MAX_BYTES;
}

static int ktau_rq_cpu(unsigned long rq)
{
	int cpu = raw_smp_processor_id();

	if (ktau_rq_is_of(rq, cpu))
		return cpu;
	for (cpu = 0; cpu < nr_cpu_ids; cpu++)
		if (cpu_possible(cpu) && ktau_rq_is_of(rq, cpu))
			return cpu;
	return -1;
}

/* Whether @serial is that of @css or of a cgroup above it. */
static bool ktau_css_is_under(const struct cgroup_subsys_state *css, u32 serial)
{
	while (css && (u32)css->serial_nr != serial)
		css = css->parent;
	return css;
}

/* The open entry of @css itself, else one of a cgroup above it, else NULL. */
static struct ktau_throttle_entry *ktau_throttle_covering(struct ktau_throttle_log *log,
							  const struct cgroup_subsys_state *css)
{
	u32 i;

	for (; css; css = css->parent)
		for (i = 0; i < log->nr_open; i++)
			if (log->open[i].serial == (u32)css->serial_nr)
				return &log->open[i];
	return NULL;
}

static void ktau_throttle_add_ended(struct ktau_throttle_log *log, u32 serial, u64 start, u64 end)
{
	log->ended[log->nr_ended++ % KTAU_THROTTLES_ENDED] =
		(struct ktau_throttle_entry){ start, end, serial };
}

static void ktau_throttle_close(struct ktau_throttle_log *log, struct ktau_throttle_entry *entry,
				u64 now)
{
	ktau_throttle_add_ended(log, entry->serial, entry->start_ns, now);
	for (log->nr_open--; entry < log->open + log->nr_open; entry++)
		entry[0] = entry[1];
}

static void ktau_throttle_begin(struct ktau_throttle_log *log,
				const struct cgroup_subsys_state *css, u64 now)
{
	struct ktau_throttle_entry *entry = ktau_throttle_covering(log, css);

	if (entry) {
		entry->depth += entry->serial == (u32)css->serial_nr;
		return;
	}
	/* A cgroup that is removed while it is throttled leaves its entry open. */
	if (log->nr_open == KTAU_THROTTLES_OPEN) {
		ktau_throttle_close(log, log->open, now);
		log->complete_ns = now;
	}
	log->open[log->nr_open++] = (struct ktau_throttle_entry){ now, U64_MAX, css->serial_nr, 1 };
}

static void ktau_throttle_end(struct ktau_throttle_log *log, const struct cgroup_subsys_state *css,
			      u64 now)
{
	struct ktau_throttle_entry *entry = ktau_throttle_covering(log, css);

	if (!entry)
		ktau_throttle_add_ended(log, css->serial_nr, log->complete_ns, now);
	else if (entry->serial == (u32)css->serial_nr && !--entry->depth)
		ktau_throttle_close(log, entry, now);
}

static struct kprobe ktau_throttle_probes[2];

/* Both functions take a struct task_group, which begins with its css, and the run queue. */
static int ktau_throttle_hook(struct kprobe *probe, struct pt_regs *regs)
{
	const struct cgroup_subsys_state *css = (void *)regs_get_kernel_argument(regs, 0);
	int cpu = ktau_rq_cpu(regs_get_kernel_argument(regs, 1));
	struct ktau_throttle_log *log;
	struct ktau_task *mine;
	u64 now;

	if (cpu < 0)
		return 0;
	log = per_cpu_ptr(ktau_throttle_logs, cpu);
	mine = ktau_task_hide();
	raw_spin_lock(&log->lock);
	now = ktau_clock_now();
	if (probe == ktau_throttle_probes)
		ktau_throttle_end(log, css, now);
	else
		ktau_throttle_begin(log, css, now);
	WRITE_ONCE(per_cpu(ktau_throttled_until, cpu), log->nr_open ? U64_MAX : now);
	raw_spin_unlock(&log->lock);
	ktau_task_show(mine);
	return 0;
}

/* The end comes first, so that it is hooked before the beginning. */
static struct kprobe ktau_throttle_probes[] = {
	{ .symbol_name = "tg_unthrottle_up", .pre_handler = ktau_throttle_hook },
	{ .symbol_name = "tg_throttle_down", .pre_handler = ktau_throttle_hook },
};

static void ktau_throttle_consider(const struct ktau_throttle_entry *entry,
				   const struct cgroup_subsys_state *css, u64 from,
				   struct ktau_throttle *first)
{
	u64 start = max(entry->start_ns, from);

	if (entry->end_ns > from && start < first->start_ns && ktau_css_is_under(css, entry->serial))
		*first = (struct ktau_throttle){ start, entry->end_ns, entry->serial };
}

/* The slow side of ktau_throttle_find(). */
void ktau_throttle_search(struct task_struct *task, int cpu, u64 from, struct ktau_throttle *first)
{
	struct ktau_throttle_log *log = per_cpu_ptr(ktau_throttle_logs, cpu);
	const struct cgroup_subsys_state *css = ktau_task_cpu_css(task);
	struct ktau_task *mine;
	unsigned long n, oldest;
	u32 i;

	/* A quota binds only the fair class. */
	if (rt_task(task) || task->policy > SCHED_IDLE)
		return;
	mine = ktau_task_hide();
	raw_spin_lock(&log->lock);
	for (i = 0; i < log->nr_open; i++)
		ktau_throttle_consider(&log->open[i], css, from, first);
	oldest = log->nr_ended - min_t(unsigned long, log->nr_ended, KTAU_THROTTLES_ENDED);
	for (n = log->nr_ended; n-- > oldest && log->ended[n % KTAU_THROTTLES_ENDED].end_ns > from;)
		ktau_throttle_consider(&log->ended[n % KTAU_THROTTLES_ENDED], css, from, first);
	raw_spin_unlock(&log->lock);
	ktau_task_show(mine);
}

void ktau_throttle_unhook(void)
{
	disable_kprobe(&ktau_throttle_probes[1]);
	disable_kprobe(&ktau_throttle_probes[0]);
}

/* The clock has just been set, so the old entries mean nothing. */
int ktau_throttle_rehook(void)
{
	int cpu, err;

	for_each_possible_cpu(cpu) {
		struct ktau_throttle_log *log = per_cpu_ptr(ktau_throttle_logs, cpu);

		raw_spin_lock_irq(&log->lock);
		log->nr_open = 0;
		log->nr_ended = 0;
		log->complete_ns = 0;
		per_cpu(ktau_throttled_until, cpu) = 0;
		raw_spin_unlock_irq(&log->lock);
	}
	err = enable_kprobe(&ktau_throttle_probes[0]) ?: enable_kprobe(&ktau_throttle_probes[1]);
	if (err)
		ktau_throttle_unhook();
	return err;
}

/* The outermost queue of a task is the one within the run queue of its CPU. */
static void __init ktau_rq_locate(void)
{
	const struct sched_entity *entity = &current->se;

	local_irq_disable();
	while (entity->parent)
		entity = entity->parent;
	ktau_rq_base = (unsigned long)entity->cfs_rq - per_cpu_offset(smp_processor_id());
	local_irq_enable();
}

/* The probes are registered once, because to unregister one waits for a grace period. */
int __init ktau_throttle_init(void)
{
	struct kprobe *probes[] = { &ktau_throttle_probes[0], &ktau_throttle_probes[1] };
	int cpu, err = -EOPNOTSUPP;

	ktau_throttle_logs = alloc_percpu(struct ktau_throttle_log);
	if (!ktau_throttle_logs)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		raw_spin_lock_init(&per_cpu_ptr(ktau_throttle_logs, cpu)->lock);
	ktau_rq_locate();
	probes[0]->flags = KPROBE_FLAG_DISABLED;
	probes[1]->flags = KPROBE_FLAG_DISABLED;
	if (ktau_task_cpu_css(&init_task) == task_css_check(&init_task, cpu_cgrp_id, true))
		err = register_kprobes(probes, ARRAY_SIZE(probes));
	if (!err)
		return 0;
	pr_err("this kernel enforces CPU quotas in a way that KTAU does not know (error %d); install a newer KTAU\n",
	       err);
	free_percpu(ktau_throttle_logs);
	return err;
}

void ktau_throttle_exit(void)
{
	struct kprobe *probes[] = { &ktau_throttle_probes[0], &ktau_throttle_probes[1] };

	unregister_kprobes(probes, ARRAY_SIZE(probes));
	free_percpu(ktau_throttle_logs);
}

#endif /* CONFIG_CFS_BANDWIDTH */
