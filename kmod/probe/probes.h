/* SPDX-License-Identifier: GPL-2.0 */
/* Which functions are probed, and what each means to a watch. Changes are under ktau_mutex. */
#ifndef KTAU_PROBES_H
#define KTAU_PROBES_H

#include <linux/hash.h>
#include <linux/mutex.h>

#include "symbols.h"
#include "task/task.h"

/* Guards the symbols and probes, and in watch/ the list of watches and the allow list. */
extern struct mutex ktau_mutex;

/**
 * struct ktau_selection - the functions that one watch probes
 * @node: on the list of selections, from ktau_probes_get() to ktau_probes_put()
 * @plan: whose table is filled from @functions, and again when a module comes or goes
 * @functions: in the order of their cells
 * @nr_functions: how many
 *
 * The watch owns it. @node is under ktau_mutex, and the rest never changes.
 */
struct ktau_selection {
	struct list_head node;
	struct ktau_plan *plan;
	struct ktau_symbol **functions;
	u32 nr_functions;
};

/* The built-in event that a function marks. */
enum ktau_hook {
	KTAU_HOOK_NONE,
	KTAU_HOOK_FAULT,
	KTAU_HOOK_TASK_WORK,
	KTAU_HOOK_SIGNAL,
	KTAU_HOOK_RECLAIM,
};

/* An action is an enum ktau_hook, and the function's cell or 0 if it is not selected. */
#define KTAU_ACTION_SHIFT	28
#define KTAU_ACTION_CELL	((1U << KTAU_ACTION_SHIFT) - 1)

/*
 * A hash table whose probing never wraps. All kernel text is within 4 GiB, so half an
 * address will do. A plan owns it. It is written under ktau_mutex, and freed by RCU.
 */
struct ktau_probe_table {
	u32 shift;
	u32 size;
	struct rcu_head rcu;
	struct ktau_probe_entry {
		u32 ip;
		u32 action;
	} entries[];
};

static __always_inline struct ktau_probe_entry *ktau_table_find(struct ktau_probe_table *table,
								u32 ip)
{
	struct ktau_probe_entry *e = &table->entries[ip * GOLDEN_RATIO_32 >> table->shift];

	while (unlikely(e->ip != ip) && e->ip)
		e++;
	return e;
}

/* Zero if the watch does not care for @ip. Interrupts are off. */
static __always_inline u32 ktau_probes_action(const struct ktau_plan *plan, unsigned long ip)
{
	return READ_ONCE(ktau_table_find(rcu_dereference_raw(plan->table), ip)->action);
}

/* probes.c */
int ktau_probes_init(void);
void ktau_probes_exit(void);
struct ktau_probe_table *ktau_table_alloc(u32 nr_functions, gfp_t gfp);
size_t ktau_probes_bytes(u32 nr_functions);
int ktau_probes_get(struct ktau_selection *sel, u32 *refused);
void ktau_probes_put(struct ktau_selection *sel);
u64 ktau_probes_missed(const struct ktau_selection *sel);
u32 ktau_probes_count(void);

/* cost.c: what measuring a call costs on this machine. */
/* The only functions of this module that can be probed. Every watch takes the first for a fault. */
void ktau_cost_target(const struct vm_area_struct *vma, unsigned long address);
void ktau_spare_target(void);

struct ktau_task *ktau_scratch_task_alloc(struct ktau_plan *plan);
void ktau_scratch_task_free(struct ktau_task *scratch);
u64 ktau_cost_measure(struct ktau_task *scratch);

/* ftrace_ops.c: the module's ftrace callbacks. */
int ktau_ops_init(struct ftrace_ops *ops);
void ktau_ops_exit(struct ftrace_ops *ops);
int ktau_ops_park(struct ftrace_ops *ops);
int ktau_pin_init(void);
void ktau_pin_exit(void);
int ktau_ftrace_pin(void);
void ktau_ftrace_unpin(void);

/* ftrace_filter.c: the places from which ftrace can call. */
unsigned long *ktau_ftrace_call_sites(size_t *count);

/* syscalls.c: the events that are always measured, and which of them a system call is. */
extern const u32 ktau_nr_fixed;

const char *ktau_fixed_name(u32 id);
u32 ktau_syscall_of(struct task_struct *task, u32 nr);

void ktau_on_sys_enter(void *data, struct pt_regs *regs, long nr);
void ktau_on_sys_exit(void *data, struct pt_regs *regs, long result);

#endif /* KTAU_PROBES_H */
