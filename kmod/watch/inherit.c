// SPDX-License-Identifier: GPL-2.0
/*
 * A tracepoint cannot sleep, and a container is too large to allocate without.
 * So the hook lists the watches, and the task covers itself in a task work, before
 * it runs any of its own code and at the cost of its own cgroup. A worker of io_uring
 * or vhost would run its task works too late, so it is made to start here instead.
 */

#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "subtree.h"

/*
 * The hook fills this in, and then only its task touches it, so it needs no lock. It
 * pins the module. It holds a reference to each watch, which counts it as a thread.
 */
struct ktau_pending_covers {
	struct callback_head work;
	enum ktau_cover_reason reason;
	struct ktau_birth birth;		/* of a fork */
	int (*worker_fn)(void *arg);		/* what a worker is to run afterwards */
	void *worker_arg;
	unsigned int count;
	struct ktau_watch *watches[KTAU_THREAD_WATCHES];
	struct ktau_program programs[KTAU_THREAD_WATCHES];
};

/* What a hook knows. Nothing is allocated or woken under the task's lock. */
struct ktau_inherit_args {
	struct ktau_pending_covers *pending;		/* NULL if memory was short */
	struct task_struct *child;	/* of a fork that makes a process */
	u32 flag;			/* of a fork: what a watch needs in order to follow */
	struct ktau_program program;	/* of an exec */
	bool worker;			/* of a fork */
	bool gains_privilege;
	bool cannot_follow;
};

static void ktau_inherit_end_old(struct ktau_task *t, void *watch)
{
	struct ktau_account *a = ktau_cover_find(t, watch);

	if (a)
		ktau_cover_end(t, a, KTAU_THREAD_EXECED, ktau_clock_now());
}

/* The functions that workers start in, or 0. They are set at load. */
static unsigned long ktau_worker_functions[4];

static void ktau_inherit_cover(struct ktau_pending_covers *pending)
{
	unsigned int i;

	if (pending->reason == KTAU_COVER_FORK)
		ktau_birth_note(&pending->birth);
	for (i = 0; i < pending->count; i++) {
		struct ktau_watch *watch = pending->watches[i];
		int err = ktau_cover_add(watch, current, &pending->programs[i], pending->reason,
					 &pending->birth);
		struct ktau_subtree *subtree = ktau_watch_subtree(watch);

		if (err && err != -EEXIST) {
			/* Killed before its first instruction, it has nothing to show. */
			if (!subtree && !fatal_signal_pending(current) && !(current->flags & PF_EXITING))
				ktau_watch_lose(watch, KTAU_LOST_THREADS, 1);
			ktau_task_call_current(ktau_inherit_end_old, watch);
		}
		/* The thread may have been moved meanwhile. This also counts it if it has no cover. */
		if (subtree)
			ktau_subtree_settle(subtree, current);
		atomic_dec(&watch->nr_threads);
		ktau_watch_put(watch);
	}
	kfree(pending);
	/* Unloading waits for tasks that are preempted after this. */
	module_put(THIS_MODULE);
}

static void ktau_inherit_work(struct callback_head *work)
{
	struct ktau_pending_covers *pending = container_of(work, struct ktau_pending_covers, work);

	/* The latest work runs first. What an exec has put off belongs to the old container. */
	if (pending->reason == KTAU_COVER_EXEC && work->next)
		ktau_task_work_add(current, work, ktau_inherit_work);
	else
		ktau_inherit_cover(pending);
}

/* A worker's function ends in do_exit(), so it never returns to a module that has gone. */
static int ktau_inherit_worker(void *arg)
{
	struct ktau_pending_covers *pending = arg;
	int (*fn)(void *) = pending->worker_fn;

	arg = pending->worker_arg;
	ktau_inherit_cover(pending);
	return fn(arg);
}

static bool ktau_inherit_add(struct ktau_pending_covers *pending, struct ktau_watch *watch,
			     const struct ktau_program *program)
{
	if (!pending) {
		ktau_watch_lose(watch, KTAU_LOST_THREADS, 1);
		return false;
	}
	kref_get(&watch->refs);
	atomic_inc(&watch->nr_threads);
	pending->watches[pending->count] = watch;
	pending->programs[pending->count++] = *program;
	return true;
}

/* Let @fn list the watches that are to cover a task. Returns them, or NULL if there are none. */
static struct ktau_pending_covers *ktau_inherit_list(enum ktau_cover_reason reason, ktau_task_fn *fn,
						     struct ktau_inherit_args *args)
{
	struct ktau_pending_covers *pending = NULL;

	if (!args->cannot_follow)
		pending = kzalloc(sizeof(*pending), GFP_ATOMIC | __GFP_NOWARN);
	args->pending = pending;
	ktau_task_call_current(fn, args);
	if (!pending || !pending->count) {
		kfree(pending);
		return NULL;
	}
	pending->reason = reason;
	pending->birth.fork_ns = ktau_clock_now();
	__module_get(THIS_MODULE);
	return pending;
}

static void ktau_inherit_queue(struct task_struct *task, enum ktau_cover_reason reason,
			       ktau_task_fn *fn, struct ktau_inherit_args *args)
{
	struct ktau_pending_covers *pending = ktau_inherit_list(reason, fn, args);

	if (pending)
		ktau_task_work_add(task, &pending->work, ktau_inherit_work);
}

static void ktau_inherit_fork(struct ktau_task *t, void *arg)
{
	struct ktau_inherit_args *args = arg;
	struct ktau_account *a;

	ktau_for_each_account(a, t) {
		struct ktau_program program = ktau_cover_of(a)->identity.program;

		if (args->child)
			program.ppid = task_ppid_nr_ns(args->child, ktau_watch_of(a)->pid_ns);
		/* Where a cgroup is followed, only workers inherit. The rest get a notice. */
		if (ktau_watch_subtree(ktau_watch_of(a)) ? args->worker : a->plan->flags & args->flag)
			ktau_inherit_add(args->pending, ktau_watch_of(a), &program);
	}
}

void ktau_on_sched_process_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct ktau_inherit_args args = {
		.child = same_thread_group(parent, child) ? NULL : child,
		.flag = same_thread_group(parent, child) ? KTAU_WATCH_THREADS : KTAU_WATCH_CHILDREN,
	};

	if (child->flags & PF_KTHREAD || ktau_task_is_worker(child))
		return;
	ktau_subtrees_on_birth(child);
	if (ktau_task_is_measured())
		ktau_inherit_queue(child, KTAU_COVER_FORK, ktau_inherit_fork, &args);
}

/* A worker passes no other tracepoint before it is woken. One of an unknown kind counts as lost. */
void ktau_on_task_newtask(void *data, struct task_struct *task, KTAU_CLONE_FLAGS flags)
{
	struct ktau_inherit_args args = {
		.flag = KTAU_WATCH_THREADS, .worker = true, .cannot_follow = true,
	};
	struct ktau_pending_covers *pending;
	struct ktau_thread_start start;
	size_t i;

	if (!ktau_task_is_worker(task))
		return;
	ktau_subtrees_on_birth(task);
	if (!ktau_task_is_measured())
		return;
	start = ktau_thread_start_of(task);
	for (i = 0; i < ARRAY_SIZE(ktau_worker_functions); i++)
		if (*start.function && *start.function == ktau_worker_functions[i])
			args.cannot_follow = false;

	pending = ktau_inherit_list(KTAU_COVER_FORK, ktau_inherit_fork, &args);
	if (!pending)
		return;
	pending->worker_fn = (void *)*start.function;
	pending->worker_arg = (void *)*start.argument;
	*start.function = (unsigned long)ktau_inherit_worker;
	*start.argument = (unsigned long)pending;
}

void __init ktau_workers_init(void)
{
	static const char * const names[] = { "io_wq_worker", "io_wqe_worker", "io_sq_thread",
					      "vhost_task_fn" };
	size_t i;

	static_assert(ARRAY_SIZE(names) == ARRAY_SIZE(ktau_worker_functions));
	mutex_lock(&ktau_mutex);
	for (i = 0; i < ARRAY_SIZE(names); i++) {
		const struct ktau_symbol *s = ktau_symbol_by_name("vmlinux", names[i]);

		ktau_worker_functions[i] = s ? s->ip - s->offset : 0;
	}
	mutex_unlock(&ktau_mutex);
}

static void ktau_inherit_exec(struct ktau_task *t, void *arg)
{
	struct ktau_inherit_args *args = arg;
	struct ktau_account *a, *next;

	for (a = t->accounts; a; a = next) {
		struct ktau_cover *cover = ktau_cover_of(a);

		next = a->next;
		args->program.ppid = cover->identity.program.ppid;
		if (args->gains_privilege && !a->plan->privileged) {
			ktau_cover_end(t, a, KTAU_THREAD_PRIVILEGED, ktau_clock_now());
		} else if (cover->launch) {
			cover->launch = false;
			cover->execing = false;
			cover->identity.program = args->program;
			if (a->waits) {
				a->waits->requests = (struct ktau_requests){ .arguments = true };
				ktau_requests_queue(t, a);
			}
		} else if (!ktau_inherit_add(args->pending, ktau_watch_of(a), &args->program)) {
			ktau_cover_end(t, a, KTAU_THREAD_EXECED, ktau_clock_now());
		}
	}
}

void ktau_on_sched_process_exec(void *data, struct task_struct *task, pid_t old_pid,
				struct linux_binprm *bprm)
{
	struct ktau_inherit_args args = {};
	char *name = args.program.name;

	args.gains_privilege = bprm->secureexec || !ktau_task_dumpable(task);
	if (ktau_task_is_measured()) {
		/* The name that was asked for, as of a script or a link, unless that is a descriptor's. */
		if (bprm->fdpath)
			snprintf(name, sizeof(args.program.name), "%pD", bprm->file);
		else
			strscpy(name, kbasename(bprm->filename), sizeof(args.program.name));
		ktau_inherit_queue(task, KTAU_COVER_EXEC, ktau_inherit_exec, &args);
	}
	ktau_subtrees_on_exec(args.gains_privilege);
}

static void ktau_inherit_keep_name(struct ktau_task *t, void *unused)
{
	struct ktau_account *a;

	ktau_for_each_account(a, t) {
		ktau_cover_refresh(ktau_cover_of(a));
		ktau_cover_of(a)->execing = true;
	}
}

/* An exec renames the task well before its own tracepoint. */
void ktau_on_task_rename(void *data, struct task_struct *task, const char *name)
{
	if (task == current && task->in_execve)
		ktau_task_call_current(ktau_inherit_keep_name, NULL);
}
