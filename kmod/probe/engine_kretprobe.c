// SPDX-License-Identifier: GPL-2.0
/* The portable engine: a kretprobe on each function. */

#include <linux/kprobes.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "calls.h"
#include "engine.h"

/* Unless the parameter says otherwise, functions that are armed together share so many. */
#define KTAU_POOL_SHARED	131072U
#define KTAU_POOL_MIN		256U
#define KTAU_POOL_MAX		8192U

#define KTAU_DISARM_BATCH	64

static ushort kretprobe_pool;
module_param(kretprobe_pool, ushort, 0644);
MODULE_PARM_DESC(kretprobe_pool, "Calls that each new kretprobe can have open (default: 256-8192)");

/* Its symbol owns it, under ktau_mutex, until it is retired. The handlers read only @ip. */
struct ktau_kretprobe {
	struct kretprobe rp;
	unsigned long ip;	/* 0 once it is retired, which no watch cares for */
	struct llist_node retired;
};

/* To unregister a probe waits for a grace period, so a worker does it, with no lock held. */
static LLIST_HEAD(ktau_retired);
static void ktau_kretprobe_remove_retired(struct work_struct *work);
static DECLARE_WORK(ktau_retired_work, ktau_kretprobe_remove_retired);

/* Probes are removed in the order in which they were retired, so two counts tell which are gone. */
static atomic_long_t ktau_nr_retired, ktau_nr_removed;
static DECLARE_WAIT_QUEUE_HEAD(ktau_removed_wait);

/* An instance's data is its call's tag. Returning 1 gives the instance back. */
static int ktau_kretprobe_enter(struct kretprobe_instance *ri, struct pt_regs *regs)
{
	struct kretprobe *rp = get_kretprobe(ri);
	unsigned long flags;
	bool wanted = false;
	struct ktau_task *t;

	raw_local_irq_save(flags);
	t = ktau_task_current();
	if (t && rp) {
		t->serial += KTAU_TAG_STRIDE;
		*(unsigned long *)ri->data = t->serial;
		wanted = ktau_call_enter(t, READ_ONCE(container_of(rp, struct ktau_kretprobe, rp)->ip),
					 regs, t->serial);
	}
	raw_local_irq_restore(flags);
	return !wanted;
}

static int ktau_kretprobe_leave(struct kretprobe_instance *ri, struct pt_regs *regs)
{
	struct ktau_task *t;
	unsigned long flags;

	raw_local_irq_save(flags);
	t = ktau_task_current();
	if (t)
		ktau_call_leave(t, *(unsigned long *)ri->data);
	raw_local_irq_restore(flags);
	return 0;
}

static u32 ktau_kretprobe_pool(u32 together)
{
	return READ_ONCE(kretprobe_pool) ?:
	       clamp(KTAU_POOL_SHARED / max(together, 1U), KTAU_POOL_MIN, KTAU_POOL_MAX);
}

static unsigned long ktau_kretprobe_missed(const struct ktau_symbol *s)
{
	if (!s->probe)
		return s->missed;
	return s->missed + (unsigned int)READ_ONCE(s->probe->rp.nmissed) +
	       READ_ONCE(s->probe->rp.kp.nmissed);
}

static int ktau_kretprobe_arm(struct ktau_symbol *s, u32 pool)
{
	struct ktau_kretprobe *p = kzalloc(sizeof(*p), GFP_KERNEL);
	int err;

	if (!p)
		return -ENOMEM;
	p->ip = s->ip;
	p->rp.kp.addr = (kprobe_opcode_t *)(s->ip - s->offset);
	p->rp.entry_handler = ktau_kretprobe_enter;
	p->rp.handler = ktau_kretprobe_leave;
	p->rp.data_size = sizeof(unsigned long);
	p->rp.maxactive = pool;
	err = register_kretprobe(&p->rp);
	if (err) {
		kfree(p);
		return err;
	}
	s->probe = p;
	return 0;
}

static void ktau_kretprobe_remove_retired(struct work_struct *work)
{
	struct llist_node *node = llist_reverse_order(llist_del_all(&ktau_retired));
	struct kretprobe *batch[KTAU_DISARM_BATCH];
	int i, count;

	while (node) {
		for (count = 0; node && count < ARRAY_SIZE(batch); node = node->next)
			batch[count++] = &llist_entry(node, struct ktau_kretprobe, retired)->rp;
		unregister_kretprobes(batch, count);
		for (i = 0; i < count; i++) {
			kfree(container_of(batch[i], struct ktau_kretprobe, rp));
			ktau_ftrace_unpin();
		}
		atomic_long_add_return_release(count, &ktau_nr_removed);
		wake_up_all(&ktau_removed_wait);
	}
}

static void ktau_kretprobe_retire(struct ktau_symbol *s)
{
	s->missed = ktau_kretprobe_missed(s);
	/* The watch that had it still pins ftrace, so this cannot fail. */
	ktau_ftrace_pin();
	WRITE_ONCE(s->probe->ip, 0);
	llist_add(&s->probe->retired, &ktau_retired);
	atomic_long_inc(&ktau_nr_retired);
	s->probe = NULL;
}

/* Returns how many are wanted but not armed. */
static u32 ktau_kretprobe_retire_unwanted(void)
{
	u32 i, missing = 0;

	for (i = 0; i < ktau_nr_symbols; i++) {
		struct ktau_symbol *s = ktau_symbols[i];
		bool keep = ktau_symbol_wanted(s) && s->probe && s->probe->ip == s->ip;

		missing += ktau_symbol_wanted(s) && !keep;
		if (s->probe && !keep)
			ktau_kretprobe_retire(s);
	}
	if (!llist_empty(&ktau_retired))
		queue_work(system_dfl_wq, &ktau_retired_work);
	return missing;
}

/*
 * Wait for the probes that have been retired so far. There may be thousands, and the kernel takes
 * one long sleep for a hang, so this wakes after each batch.
 */
static void ktau_kretprobe_flush(void)
{
	long retired = atomic_long_read(&ktau_nr_retired);

	wait_event(ktau_removed_wait, atomic_long_read_acquire(&ktau_nr_removed) >= retired);
}

static void ktau_kretprobe_exit(void)
{
	ktau_kretprobe_flush();
	flush_work(&ktau_retired_work);
}

/* It learns of all the functions that kprobes refuse in one go, so one retry is enough. */
static int ktau_kretprobe_sync(struct ktau_symbol **refused)
{
	u32 i, pool = ktau_kretprobe_pool(ktau_kretprobe_retire_unwanted());
	int err;

	for (i = 0; i < ktau_nr_symbols; i++) {
		struct ktau_symbol *s = ktau_symbols[i];

		if (!ktau_symbol_wanted(s) || s->probe)
			continue;
		/* Any thread may sleep in a built-in event. Only one at a time times the cost. */
		if (s->hook)
			err = ktau_kretprobe_arm(s, s->unsafe ? 1 : ktau_kretprobe_pool(1));
		else
			err = ktau_kretprobe_arm(s, pool);
		if (err == -ENOMEM || (err && s->hook))
			return err;
		if (err) {
			s->unsafe = true;
			*refused = s;
		}
		cond_resched();
	}
	return *refused ? -EOPNOTSUPP : 0;
}

static size_t ktau_kretprobe_bytes(u32 count)
{
	return (size_t)count * ktau_kretprobe_pool(count) *
	       roundup_pow_of_two(sizeof(struct kretprobe_instance) + sizeof(unsigned long));
}

const struct ktau_engine ktau_kretprobe_engine = {
	.name = "kretprobe",
	.kind = KTAU_ENGINE_KRETPROBE,
	.max_functions = 1000,
	.sync = ktau_kretprobe_sync,
	.flush = ktau_kretprobe_flush,
	.missed = ktau_kretprobe_missed,
	.bytes = ktau_kretprobe_bytes,
	.exit = ktau_kretprobe_exit,
};
