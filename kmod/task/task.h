/* SPDX-License-Identifier: GPL-2.0 */
/* The module's state for one measured task. */
#ifndef KTAU_TASK_H
#define KTAU_TASK_H

#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/percpu.h>
#include <linux/rculist.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/task_work.h>

#include "clock.h"
#include "core/account.h"

#define KTAU_RETURNS		192
#define KTAU_TASK_TABLE_BITS	14

/* For what a user asks for: charged to the caller's cgroup. It fails quietly, and kills nobody. */
#define KTAU_GFP	(GFP_KERNEL_ACCOUNT | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)
#define KTAU_GFP_ZERO	(KTAU_GFP | __GFP_ZERO)

/* A return address that the ftrace engine has swapped for its trampoline. */
struct ktau_return {
	unsigned long slot;		/* where on the stack, with flags in the lowest bits */
	unsigned long original;
};

/**
 * struct ktau_task - what the hooks know of a task
 * @task: holds a reference
 * @accounts: one for each of its watches
 * @fast_account: the account that the shortcut tries, or NULL
 * @fast_task: @task if @fast_account is an account without a ring, else NULL
 * @next_return: the first free one of @returns
 * @end_of_returns: a limit that is quicker to load than to compute
 * @serial: the tag of the kretprobe engine's latest call
 * @lock: see below
 * @located: @running is known
 * @running: from its switch in to its switch out
 * @cpu: where, while @running
 * @unhooked: it sleeps, and no slot of its stack holds the trampoline
 * @gone: it has left the table, and is freed after a grace period
 * @dormant: it sleeps, and a watch wants to be told when it is woken
 * @woken_ns: when @waker last woke it; the scheduler's locks order both
 * @waker: see @woken_ns
 * @waker_sample: the sample of that waker's stack, or 0
 * @sample_at_ns: a wake-up from then on is to be sampled; U64_MAX unless it sleeps
 * @fault_object: the key of the file of its latest fault, or 0
 * @fault_address: where that fault was
 * @work: serves the requests of its accounts
 * @work_queued: @work has yet to begin
 * @asleep_ns: a snapshot has shown it asleep at this time
 * @seen_ns: a snapshot was taken at this time, so no wait may end before it
 * @users: covers, under the table's mutex like @node and @orphan
 * @node: in the table, which hooks read with preemption off
 * @orphan: on the list of those that have no user but still have swapped return addresses
 * @rcu: frees it
 * @returns: a stack
 *
 * While a task runs, its accounts and returns belong to its own CPU with
 * interrupts off. Otherwise they belong to whoever holds @lock. The list
 * @accounts changes only under both rules at once, as in ktau_task_call().
 */
struct ktau_task {
	struct task_struct *task;
	struct ktau_account *accounts;
	struct ktau_account *fast_account;
	struct task_struct *fast_task;
	struct ktau_return *next_return;
	struct ktau_return *end_of_returns;
	unsigned long serial;

	raw_spinlock_t lock;
	bool located;
	bool running;
	bool unhooked;
	bool gone;
	bool dormant;
	int cpu;

	u64 woken_ns;
	struct ktau_who waker;
	u64 waker_sample;
	u64 sample_at_ns;
	u64 fault_object;
	unsigned long fault_address;
	struct callback_head work;
	bool work_queued;
	u64 asleep_ns;
	u64 seen_ns;

	unsigned int users;
	struct hlist_node node;
	struct list_head orphan;
	struct rcu_head rcu;

	struct ktau_return returns[KTAU_RETURNS];
};

/* The state of this CPU's task, or NULL. It moves a little before the switch itself. */
DECLARE_PER_CPU(struct ktau_task *, ktau_current);
/* Its @fast_task, so that one comparison admits the usual call. */
DECLARE_PER_CPU(struct task_struct *, ktau_fast_task);

#define ktau_for_each_account(a, t) for (a = (t)->accounts; a; a = a->next)

/*
 * A quick test that any context may make. A tracepoint can be preempted, and on arm64
 * raw_cpu_read() could then read the pointer of a CPU that the task has left.
 */
static __always_inline bool ktau_task_is_measured(void)
{
	return IS_ENABLED(CONFIG_X86_64) ? raw_cpu_read(ktau_current) : this_cpu_read(ktau_current);
}

/* The caller's state, if what it does now is to be measured. Interrupts are off. */
static __always_inline struct ktau_task *ktau_task_current(void)
{
	struct ktau_task *t = raw_cpu_read(ktau_current);

	return likely(t && t->task == current && !in_nmi()) ? t : NULL;
}

/*
 * For a tracepoint: do @step for each account @a of the caller, if it is measured,
 * with interrupts off and one stamp @now. A step may allocate, so lockdep must
 * know that they are off.
 */
#define ktau_task_step(a, now, step)				\
do {								\
	struct ktau_account *a;					\
	struct ktau_task *__t;					\
	unsigned long __flags;					\
	u64 now;						\
								\
	if (!ktau_task_is_measured())				\
		break;						\
	local_irq_save(__flags);				\
	__t = ktau_task_current();				\
	if (__t) {						\
		now = ktau_clock_now();				\
		ktau_for_each_account(a, __t)			\
			step;					\
	}							\
	local_irq_restore(__flags);				\
} while (0)

/* Between these two, with interrupts off, a hook may call functions that are probed. */
static __always_inline struct ktau_task *ktau_task_hide(void)
{
	struct ktau_task *t = raw_cpu_read(ktau_current);

	raw_cpu_write(ktau_current, NULL);
	raw_cpu_write(ktau_fast_task, NULL);
	barrier();
	return t;
}

static __always_inline void ktau_task_show(struct ktau_task *t)
{
	struct task_struct *fast_task = t ? t->fast_task : NULL;

	barrier();
	raw_cpu_write(ktau_current, t);
	raw_cpu_write(ktau_fast_task, fast_task);
}

extern struct hlist_head *ktau_task_table;

static __always_inline struct hlist_head *ktau_task_bucket(const struct task_struct *task)
{
	return &ktau_task_table[hash_ptr(task, KTAU_TASK_TABLE_BITS)];
}

/* The result lasts while preemption stays off, or the table's mutex is held. */
static __always_inline struct ktau_task *ktau_task_find(const struct task_struct *task)
{
	struct ktau_task *t;

	hlist_for_each_entry_rcu_notrace(t, ktau_task_bucket(task), node)
		if (t->task == task)
			return t;
	return NULL;
}

/* Equal for one file, and hardly ever for another that has got its memory. */
static __always_inline u64 ktau_inode_key(const struct inode *inode)
{
	return (unsigned long)inode + ((u64)inode->i_ino << 40);
}

typedef void ktau_task_fn(struct ktau_task *t, void *arg);

/* task.c */
int ktau_tasks_init(void);
void ktau_tasks_exit(void);
unsigned int ktau_tasks_count(void);
struct ktau_task *ktau_task_alloc(struct task_struct *task);
struct ktau_task *ktau_task_get(struct task_struct *task);
void ktau_task_put(struct ktau_task *t);
void ktau_task_call(struct ktau_task *t, ktau_task_fn *fn, void *arg);
void ktau_task_call_current(ktau_task_fn *fn, void *arg);
void ktau_tasks_call_all(ktau_task_fn *fn, void *arg);
void ktau_tasks_call_stopped(ktau_task_fn *fn, void *arg);

/* memory.c */
int ktau_account_create(struct ktau_account *a, struct ktau_plan *plan);
void ktau_account_destroy(struct ktau_account *a);
struct ktau_account *ktau_account_alloc(struct ktau_plan *plan);
void ktau_account_free(struct ktau_account *a);

/* suspend.c */
void ktau_suspend_init(void);
void ktau_suspend_exit(void);

/* task_work.c: work that a task does on its next way out of the kernel. */
int ktau_task_work_check(void);
void ktau_task_work_add(struct task_struct *task, struct callback_head *work, task_work_func_t fn);
bool ktau_task_work_try_add(struct task_struct *task, struct callback_head *work,
			    task_work_func_t fn);
bool ktau_task_work_cancel(struct task_struct *task, struct callback_head *work);

#endif /* KTAU_TASK_H */
