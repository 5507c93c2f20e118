// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>
#include <linux/slab.h>

#include "calls.h"
#include "engine.h"

#define KTAU_MAX_BUILTINS	12

DEFINE_MUTEX(ktau_mutex);	/* see probes.h */
static LIST_HEAD(ktau_selections);

/* Every watch needs these. They count all watches as one user. */
static struct ktau_symbol *ktau_builtins[KTAU_MAX_BUILTINS];
static u32 ktau_nr_builtins;
static unsigned int ktau_nr_watches;

static u32 ktau_table_bits(u32 nr_functions)
{
	return order_base_2(4 * (nr_functions + KTAU_MAX_BUILTINS));
}

static u32 ktau_table_size(u32 nr_functions)
{
	return (1U << ktau_table_bits(nr_functions)) + nr_functions + KTAU_MAX_BUILTINS;
}

static void ktau_table_add(struct ktau_probe_table *table, const struct ktau_symbol *s, u32 cell)
{
	if (s->ip)
		*ktau_table_find(table, s->ip) =
			(struct ktau_probe_entry){ s->ip, s->hook << KTAU_ACTION_SHIFT | cell };
}

struct ktau_probe_table *ktau_table_alloc(u32 nr_functions, gfp_t gfp)
{
	u32 size = ktau_table_size(nr_functions);
	struct ktau_probe_table *table = kvzalloc(struct_size(table, entries, size), gfp);

	if (table) {
		table->shift = 32 - ktau_table_bits(nr_functions);
		table->size = size;
	}
	return table;
}

static void ktau_table_fill(struct ktau_probe_table *table, const struct ktau_selection *sel)
{
	u32 i;

	for (i = 0; i < ktau_nr_builtins; i++)
		ktau_table_add(table, ktau_builtins[i], 0);
	for (i = 0; i < sel->nr_functions; i++)
		ktau_table_add(table, sel->functions[i], ktau_nr_fixed + i);
}

static struct ktau_probe_table *ktau_table_of(const struct ktau_selection *sel)
{
	return rcu_dereference_protected(sel->plan->table, lockdep_is_held(&ktau_mutex));
}

size_t ktau_probes_bytes(u32 nr_functions)
{
	return ktau_table_size(nr_functions) * sizeof(struct ktau_probe_entry) +
	       ktau_engine->bytes(nr_functions);
}

/* Returns whether any of them has gained its first user or lost its last. */
static bool ktau_symbols_use(struct ktau_symbol **symbols, u32 count, int change)
{
	bool changed = false;

	while (count--) {
		changed |= !symbols[count]->users;
		symbols[count]->users += change;
		changed |= !symbols[count]->users;
	}
	return changed;
}

static int ktau_probes_use(struct ktau_selection *sel, int change, struct ktau_symbol **refused)
{
	bool changed = ktau_symbols_use(sel->functions, sel->nr_functions, change);

	ktau_nr_watches += change;
	if (ktau_nr_watches == (change > 0))
		changed |= ktau_symbols_use(ktau_builtins, ktau_nr_builtins, change);
	return changed ? ktau_engine->sync(refused) : 0;
}

/* No thread is covered any more. If memory is short, some probes stay until the next change. */
void ktau_probes_put(struct ktau_selection *sel)
{
	struct ktau_symbol *refused = NULL;

	list_del(&sel->node);
	ktau_probes_use(sel, -1, &refused);
}

int ktau_probes_get(struct ktau_selection *sel, u32 *refused)
{
	struct ktau_symbol *at_fault = NULL;
	int err;
	u32 i;

	ktau_table_fill(ktau_table_of(sel), sel);
	list_add_tail(&sel->node, &ktau_selections);
	err = ktau_probes_use(sel, 1, &at_fault);
	if (!err)
		return 0;

	for (i = 0; i < sel->nr_functions; i++)
		if (sel->functions[i] == at_fault)
			*refused = i;
	ktau_probes_put(sel);
	return err;
}

u64 ktau_probes_missed(const struct ktau_selection *sel)
{
	u64 missed = 0;
	u32 i;

	if (!ktau_engine->missed)
		return 0;
	for (i = 0; i < ktau_nr_builtins; i++)
		missed += ktau_engine->missed(ktau_builtins[i]);
	for (i = 0; i < sel->nr_functions; i++)
		if (!sel->functions[i]->hook)
			missed += ktau_engine->missed(sel->functions[i]);
	return missed;
}

/* The functions that are probed because a watch selects them. */
u32 ktau_probes_count(void)
{
	u32 i, count = 0;

	for (i = 0; i < ktau_nr_symbols; i++)
		count += ktau_symbols[i]->ip && ktau_symbols[i]->users > !!ktau_symbols[i]->hook;
	return count;
}

/* An address that is used again must not count for the function that had it. This cannot fail. */
static void ktau_probes_forget_gone(struct ktau_selection *sel)
{
	struct ktau_probe_table *table = ktau_table_of(sel);
	u32 i;

	for (i = 0; i < table->size; i++) {
		u32 cell = table->entries[i].action & KTAU_ACTION_CELL;

		if (cell && !sel->functions[cell - ktau_nr_fixed]->ip)
			WRITE_ONCE(table->entries[i].action, 0);
	}
}

static bool ktau_probes_reach(const struct ktau_selection *sel, const struct module *mod)
{
	u32 i;

	for (i = 0; i < sel->nr_functions; i++)
		if (within_module(sel->functions[i]->ip, mod))
			return true;
	return false;
}

static void ktau_probes_module_going(struct module *mod)
{
	struct ktau_symbol *refused = NULL;
	struct ktau_selection *sel;

	if (!ktau_symbols_drop_module(mod))
		return;
	list_for_each_entry(sel, &ktau_selections, node)
		ktau_probes_forget_gone(sel);
	ktau_shortcuts_reset();
	ktau_engine->sync(&refused);
}

static int ktau_probes_renew(struct ktau_selection *sel)
{
	struct ktau_probe_table *table = ktau_table_alloc(sel->nr_functions, GFP_KERNEL);
	struct ktau_probe_table *old = ktau_table_of(sel);

	if (!table)
		return -ENOMEM;
	ktau_table_fill(table, sel);
	rcu_assign_pointer(sel->plan->table, table);
	kvfree_rcu(old, rcu);
	return 0;
}

/* If that fails, the module's functions stay gone: their counts must not look whole. */
static void ktau_probes_module_live(struct module *mod)
{
	struct ktau_symbol *refused = NULL;
	struct ktau_selection *sel;
	bool wanted = false;
	int err;

	/* If it was starting when ktau.ko was, its init code is among the symbols. */
	ktau_probes_module_going(mod);

	err = ktau_symbols_add_module(mod);
	list_for_each_entry(sel, &ktau_selections, node) {
		if (!err && ktau_probes_reach(sel, mod)) {
			wanted = true;
			err = ktau_probes_renew(sel);
		}
		cond_resched();
	}
	if (!err && wanted)
		err = ktau_engine->sync(&refused);
	if (err) {
		pr_notice("cannot measure the functions of %s: error %d\n", mod->name, err);
		ktau_probes_module_going(mod);
	}
}

static int ktau_probes_notify(struct notifier_block *nb, unsigned long state, void *mod)
{
	if (mod == THIS_MODULE || state == MODULE_STATE_COMING)
		return NOTIFY_DONE;
	mutex_lock(&ktau_mutex);
	if (state == MODULE_STATE_LIVE)
		ktau_probes_module_live(mod);
	else
		ktau_probes_module_going(mod);
	mutex_unlock(&ktau_mutex);
	/* The module's code, or its init code, is about to be freed, and the addresses used again. */
	if (ktau_engine->flush)
		ktau_engine->flush();
	return NOTIFY_OK;
}

/*
 * This runs before the notifier of kprobes, whose priority is 0. On Linux 5.10 that one marks a
 * probe as gone but leaves its address in ftrace's filter, where it stays until the next boot.
 */
static struct notifier_block ktau_module_notifier = {
	.notifier_call = ktau_probes_notify,
	.priority = 1,
};

static bool __init ktau_builtin_add(const char *module, const char *name, u8 hook)
{
	struct ktau_symbol *s = ktau_symbol_by_name(module, name);

	if (s) {
		s->hook = hook;
		ktau_builtins[ktau_nr_builtins++] = s;
	}
	return s;
}

static void __init ktau_symbols_deny(const char *prefix)
{
	u32 i;

	for (i = ktau_symbols_first(prefix);
	     i < ktau_nr_symbols && str_has_prefix(ktau_symbols[i]->name, prefix); i++)
		ktau_symbols[i]->unsafe = true;
}

/*
 * These begin or end within a system call, but not both. One that this list misses
 * leaves the counts of system calls right: see ktau_account_unwind().
 */
static void __init ktau_symbols_deny_syscall_edges(void)
{
	ktau_symbols_deny("syscall_enter_");
	ktau_symbols_deny("syscall_exit_");
	ktau_symbols_deny("syscall_trace_");
	ktau_symbols_deny("trace_syscall_");
}

struct ktau_builtin_function {
	u8 hook;
	bool optional;		/* it depends on the kernel's configuration */
	const char *names[4];
};

/* Each line lists what one function is called, in one kernel or another. */
static const struct ktau_builtin_function ktau_builtin_functions[] __initconst = {
	{ KTAU_HOOK_FAULT, false, { "handle_mm_fault" } },
	{ KTAU_HOOK_TASK_WORK, false, { "task_work_run" } },
	{ KTAU_HOOK_SIGNAL, false,
	  { "arch_do_signal_or_restart", "arch_do_signal", "do_signal", "get_signal" } },
	{ KTAU_HOOK_RECLAIM, false, { "try_to_free_pages" } },
	{ KTAU_HOOK_RECLAIM, true, { "try_to_free_mem_cgroup_pages" } },
	{ KTAU_HOOK_RECLAIM, true, { "try_to_compact_pages" } },
};

static int __init ktau_builtins_find(void)
{
	size_t i, j;

	if (!ktau_builtin_add(KBUILD_MODNAME, "ktau_cost_target", KTAU_HOOK_FAULT)) {
		pr_err("ftrace does not offer this module's own functions\n");
		return -ENODEV;
	}
	for (i = 0; i < ARRAY_SIZE(ktau_builtin_functions); i++) {
		const typeof(*ktau_builtin_functions) *f = &ktau_builtin_functions[i];
		bool found = false;

		for (j = 0; j < ARRAY_SIZE(f->names) && f->names[j] && !found; j++)
			found = ktau_builtin_add("vmlinux", f->names[j], f->hook);
		if (!found && !f->optional) {
			pr_err("ftrace does not offer %s\n", f->names[0]);
			return -ENODEV;
		}
	}
	ktau_symbols_deny_syscall_edges();
	return 0;
}

int __init ktau_probes_init(void)
{
	int err = register_module_notifier(&ktau_module_notifier);

	if (err)
		return err;
	mutex_lock(&ktau_mutex);
	err = ktau_symbols_init() ?: ktau_builtins_find() ?: ktau_pin_init();
	if (!err && ktau_engine->init)
		err = ktau_engine->init();
	mutex_unlock(&ktau_mutex);
	if (err)
		ktau_probes_exit();
	return err;
}

void ktau_probes_exit(void)
{
	unregister_module_notifier(&ktau_module_notifier);
	ktau_engine->exit();
	ktau_pin_exit();
	ktau_symbols_exit();
}
