// SPDX-License-Identifier: GPL-2.0
/*
 * Where in the kernel a task sleeps: the first function on its stack that is not the
 * scheduler's, as in /proc/PID/wchan.
 *
 * One table holds each return address that has been met on the way there, with its
 * function's name and what that says about the reason. Unwinding with ORC is slow, so the
 * table also learns the size of each frame, and the usual sleep takes a few lookups.
 */

#include <linux/kallsyms.h>
#include <linux/slab.h>

#include "event.h"
#include "probe/probes.h"

#define KTAU_SITE_BITS		11
#define KTAU_SITE_DEPTH		16

/* In place of an address of a module that has gone. */
#define KTAU_SITE_GONE		1UL

struct ktau_site {
	unsigned long ip;	/* 0 while it is free; set last */
	u16 frame_bytes;	/* from the slot of @ip to the next; 0 until that is known */
	u8 reason;		/* an enum ktau_wait_reason; KTAU_WAIT_OTHER says nothing */
	bool inner;		/* the site lies further out */
	char name[KTAU_SITE_BYTES];
};

/* Entry 0 stands for a site that is not known. Hooks read the table without the lock. */
static struct ktau_site *ktau_sites __read_mostly;
static DEFINE_RAW_SPINLOCK(ktau_sites_lock);
static unsigned int ktau_nr_sites;
static char ktau_site_symbol[KSYM_SYMBOL_LEN];
static unsigned long ktau_sched_text_start, ktau_sched_text_end;

/* How the names begin, less any underscores. */
static const struct {
	u8 reason;
	const char *prefixes[10];
} ktau_site_reasons[] = {
	{ KTAU_WAIT_KERNEL_LOCK, { "mutex_lock", "ww_mutex_lock", "rt_mutex_", "rwsem_down", "down_",
				   "percpu_rwsem_wait", "ldsem_down", "lock_sock", "vma_start_" } },
	{ KTAU_WAIT_STOPPED, { "ptrace_stop", "do_signal_stop", "do_freezer_trap", "refrigerator",
			       "get_signal" } },
	{ KTAU_WAIT_MEMORY, { "mem_cgroup_", "try_charge", "reclaim_throttle", "alloc_pages",
			      "throttle_direct_reclaim", "congestion_wait", "swap_read",
			      "migration_entry_wait" } },
	{ KTAU_WAIT_PIPE, { "pipe_", "anon_pipe_", "wait_for_partner", "fifo_open" } },
	{ KTAU_WAIT_CONDITION, { "eventfd_read" } },
	{ KTAU_WAIT_SLEEP, { "timerfd_read" } },
	{ KTAU_WAIT_POLL, { "inotify_read", "fanotify_read", "signalfd_" } },
};

static u8 ktau_site_reason(const char *name)
{
	const char * const *prefix;
	size_t i;

	while (*name == '_')
		name++;
	for (i = 0; i < ARRAY_SIZE(ktau_site_reasons); i++)
		for (prefix = ktau_site_reasons[i].prefixes; *prefix; prefix++)
			if (!strncmp(name, *prefix, strlen(*prefix)))
				return ktau_site_reasons[i].reason;
	return KTAU_WAIT_OTHER;
}

/* The entry of @ip, or the free one where it belongs. */
static __always_inline struct ktau_site *ktau_site_probe(unsigned long ip, bool *found)
{
	u32 i = hash_32(ip, KTAU_SITE_BITS);
	unsigned long there;

	/* Pairs with the release in ktau_site_get(). */
	while (unlikely((there = smp_load_acquire(&ktau_sites[i].ip)) != ip) && there)
		i = (i + 1) % (1 << KTAU_SITE_BITS);
	*found = there;
	return &ktau_sites[i];
}

static struct ktau_site *ktau_site_get(unsigned long ip)
{
	struct ktau_site *site;
	bool found;

	site = ktau_site_probe(ip, &found);
	if (found)
		return site;

	raw_spin_lock(&ktau_sites_lock);
	site = ktau_site_probe(ip, &found);
	if (!found && ktau_nr_sites >= 3 << (KTAU_SITE_BITS - 2)) {
		site = ktau_sites;
	} else if (!found) {
		sprint_symbol_no_offset(ktau_site_symbol, ip - 1);
		*strchrnul(ktau_site_symbol, ' ') = '\0';
		/* Without a symbol, that is the address. */
		if (!str_has_prefix(ktau_site_symbol, "0x"))
			strscpy(site->name, ktau_site_symbol, sizeof(site->name));
		site->reason = ktau_site_reason(site->name);
		site->inner = (ip >= ktau_sched_text_start && ip < ktau_sched_text_end) ||
			      str_has_prefix(site->name, "__traceiter_");
		ktau_nr_sites++;
		/* Pairs with the acquire in ktau_site_probe(). */
		smp_store_release(&site->ip, ip);
	}
	raw_spin_unlock(&ktau_sites_lock);
	return site;
}

static noinline u32 ktau_site_unwind(struct task_struct *task, unsigned long *first_slot, u8 *reason)
{
	unsigned long ips[KTAU_SITE_DEPTH], *slots[KTAU_SITE_DEPTH] = {};
	unsigned int i, count = ktau_stack_trace(task, first_slot, ips, slots, ARRAY_SIZE(ips));
	bool within = false;

	*reason = KTAU_WAIT_OTHER;
	for (i = 0; i < count; i++) {
		struct ktau_site *site = ktau_site_get(ips[i]);

		*reason = *reason ?: site->reason;
		if (!site->inner && within)
			return site - ktau_sites;
		within = site->inner;
		if (within && i + 1 < count && slots[i] && slots[i + 1])
			WRITE_ONCE(site->frame_bytes, (void *)slots[i + 1] - (void *)slots[i]);
	}
	return 0;
}

/*
 * The site of @task, and what its stack says about the reason. Either it is the caller, and
 * @slot has the return address of the hook of its switch; or it is asleep, and that is NULL.
 */
u32 ktau_site_find(struct task_struct *task, unsigned long *slot, u8 *reason)
{
	unsigned long *next = slot;
	const struct ktau_site *site;
	u8 said = KTAU_WAIT_OTHER;
	u16 frame_bytes;
	bool found;

	while (IS_ENABLED(CONFIG_UNWINDER_ORC) && next) {
		site = ktau_site_probe(READ_ONCE_NOCHECK(*next), &found);
		if (unlikely(!found))
			break;
		said = said ?: site->reason;
		if (!site->inner) {
			*reason = said;
			return site - ktau_sites;
		}
		frame_bytes = READ_ONCE(site->frame_bytes);
		if (unlikely(!frame_bytes))
			break;
		next = (void *)next + frame_bytes;
	}
	return ktau_site_unwind(task, slot, reason);
}

const char *ktau_site_name(u32 site)
{
	return ktau_sites[site].name;
}

/* The entries keep their names for the places that have them, but no address finds them again. */
static int ktau_sites_notify(struct notifier_block *nb, unsigned long state, void *mod)
{
	u32 i;

	for (i = 0; state == MODULE_STATE_GOING && i < 1 << KTAU_SITE_BITS; i++)
		if (within_module(READ_ONCE(ktau_sites[i].ip), mod))
			WRITE_ONCE(ktau_sites[i].ip, KTAU_SITE_GONE);
	return NOTIFY_OK;
}

static struct notifier_block ktau_sites_notifier = { .notifier_call = ktau_sites_notify };

int __init ktau_sites_init(void)
{
	int err;

	ktau_sched_text_start = ktau_kernel_address("__sched_text_start");
	ktau_sched_text_end = ktau_kernel_address("__sched_text_end");
	if (!ktau_sched_text_start || !ktau_sched_text_end) {
		pr_err("this kernel does not say where its scheduler's code is; install a newer KTAU\n");
		return -EOPNOTSUPP;
	}
	ktau_sites = kvcalloc(1 << KTAU_SITE_BITS, sizeof(*ktau_sites), GFP_KERNEL);
	if (!ktau_sites)
		return -ENOMEM;
	ktau_sites[0].ip = KTAU_SITE_GONE;
	err = register_module_notifier(&ktau_sites_notifier);
	if (err)
		kvfree(ktau_sites);
	return err;
}

void ktau_sites_exit(void)
{
	unregister_module_notifier(&ktau_sites_notifier);
	kvfree(ktau_sites);
}
