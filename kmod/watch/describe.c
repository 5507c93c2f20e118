// SPDX-License-Identifier: GPL-2.0
/*
 * Serves the requests that the hooks leave in an account: names of objects, arguments, and
 * samples of the stack. A thread serves its own in a task work, before it runs its own code
 * again. Those of a thread that is asleep are served by whoever looks at it.
 */

#include <linux/module.h>
#include <linux/slab.h>

#include "cover.h"

/* The requests of one cover, which it holds, and their answers. */
struct ktau_job {
	struct ktau_cover *cover;
	struct ktau_requests requests;
	const char *names[ARRAY_SIZE(((struct ktau_requests *)0)->names)];
	const struct ktau_arguments *arguments;
	struct pt_regs regs;
	unsigned long switches;		/* of a sleeper, when the requests were taken */
	bool asleep;			/* it still is, so the sample is true */
	u64 own_ns;
};

/* One thread at a time serves a cover, so its samples are in order. */
static bool ktau_job_take(struct ktau_job *job, struct ktau_task *t, struct ktau_account *a)
{
	struct ktau_requests *r = &a->waits->requests;
	struct ktau_cover *cover = ktau_cover_of(a);

	/* Pairs with the release in ktau_job_end(), which is under no lock. */
	if (smp_load_acquire(&cover->describing) ||
	    !(r->nr_names || r->nr_weights || r->wake || r->arguments))
		return false;
	cover->describing = true;
	kref_get(&cover->refs);
	kref_get(&ktau_watch_of(a)->refs);
	*job = (struct ktau_job){ .cover = cover, .requests = *r, .regs = *task_pt_regs(t->task),
				  .switches = t->task->nvcsw };
	r->nr_names = 0;
	r->nr_weights = 0;
	r->wake = 0;
	r->arguments = false;
	return true;
}

/* Returns a sample to be sent, or NULL. Without privilege, a thread may keep its secrets. */
static struct ktau_queued_sample *ktau_job_run(struct ktau_job *job, struct task_struct *task)
{
	struct ktau_watch *watch = ktau_watch_of(&job->cover->account);
	const struct ktau_requests *r = &job->requests;
	u32 i;

	if (r->arguments)
		job->arguments = ktau_arguments_read(watch, task);
	if (!watch->plan.privileged && !ktau_access_dumpable(task))
		return NULL;
	for (i = 0; i < r->nr_names; i++)
		job->names[i] = ktau_object_name(watch, task, &r->names[i]);

	/* An exec or a return from a signal handler has replaced the registers. */
	if (!(r->nr_weights || r->wake) || r->ip != instruction_pointer(&job->regs) ||
	    r->sp != user_stack_pointer(&job->regs))
		return NULL;
	return ktau_sample_take(job->cover, task, &job->regs, r);
}

/* Once a cover has ended, nothing in it may change. */
static void ktau_job_deliver(struct ktau_task *t, void *arg)
{
	struct ktau_job *job = arg;
	struct ktau_cover *cover = job->cover;
	u32 i;

	if (cover->identity.state != KTAU_THREAD_LIVE)
		return;
	for (i = 0; i < job->requests.nr_names; i++)
		swap(cover->account.waits->places[job->requests.names[i].place - 1].name,
		     job->names[i]);
	if (!cover->identity.arguments)
		swap(cover->identity.arguments, job->arguments);
	cover->identity.setup_ns += job->own_ns;
	job->asleep = !t->running && t->task->nvcsw == job->switches;
}

static void ktau_job_end(struct ktau_job *job, struct ktau_queued_sample *sample, bool true_sample)
{
	struct ktau_watch *watch = ktau_watch_of(&job->cover->account);
	u32 i;

	if (sample)
		ktau_sample_send(job->cover, sample, true_sample);
	for (i = 0; i < ARRAY_SIZE(job->names); i++)
		ktau_text_free(watch, job->names[i]);
	ktau_arguments_free(watch, job->arguments);
	/* Pairs with the acquire in ktau_job_take(). */
	smp_store_release(&job->cover->describing, false);
	ktau_cover_put(job->cover);
	ktau_watch_put(watch);
}

static void ktau_job_take_own(struct ktau_task *t, void *arg)
{
	struct ktau_account *a;

	ktau_for_each_account(a, t)
		if (a->waits && ktau_job_take(arg, t, a))
			return;
}

static void ktau_describe_started(struct ktau_task *t, void *unused)
{
	WRITE_ONCE(t->work_queued, false);
}

void ktau_describe_work(struct callback_head *work)
{
	struct ktau_queued_sample *sample;
	struct ktau_job job;
	int i;

	/* Until now the task's state has kept the module loaded. */
	__module_get(THIS_MODULE);
	ktau_task_call(container_of(work, struct ktau_task, work), ktau_describe_started, NULL);
	for (i = 0; i < KTAU_THREAD_WATCHES && !(current->flags & PF_EXITING); i++) {
		u64 start_ns = ktau_clock_now();

		job.cover = NULL;
		ktau_task_call_current(ktau_job_take_own, &job);
		if (!job.cover)
			break;
		/* Someone may have started this cover while the thread was preempted just now. */
		start_ns = max(start_ns, job.cover->account.shared->head.start_ns);
		sample = ktau_job_run(&job, current);
		job.own_ns = max(ktau_clock_now(), start_ns) - start_ns;
		ktau_task_call_current(ktau_job_deliver, &job);
		ktau_job_end(&job, sample, true);
	}
	module_put(THIS_MODULE);
}

static void ktau_job_take_sleeper(struct ktau_task *t, void *arg)
{
	struct ktau_job *job = arg;
	struct ktau_account *a = &job->cover->account;
	bool live = job->cover->identity.state == KTAU_THREAD_LIVE;
	u64 now = ktau_clock_now();

	job->cover = NULL;
	if (!live || t->running || ktau_task_is_worker(t->task))
		return;
	/* It may have been woken long ago, and the wait for a CPU is no part of its sleep. */
	ktau_sched_catch_up(t, a, now);
	if (a->top->cell != KTAU_EV_BLOCKED)
		return;
	ktau_waits_request_open(a, max(now, a->top->start_ns) - a->top->start_ns);
	ktau_requests_note_registers(t, a);
	ktau_job_take(job, t, a);
}

/* The mutex is dropped for the job itself, which takes the lock of the sleeper's memory. */
void ktau_describe_sleeper(struct ktau_watch *watch, struct ktau_cover *cover)
{
	struct ktau_job job = { .cover = cover };
	struct ktau_queued_sample *sample;
	struct task_struct *task;

	/* The racy test only saves an interrupt. It is made again under the task's lock. */
	if (!cover->account.waits || data_race(cover->task->running) ||
	    (!watch->plan.privileged && !ktau_access_may_watch(cover->task->task)))
		return;
	ktau_task_call(cover->task, ktau_job_take_sleeper, &job);
	if (!job.cover)
		return;
	task = get_task_struct(cover->task->task);
	mutex_unlock(&watch->mutex);
	sample = ktau_job_run(&job, task);
	mutex_lock(&watch->mutex);
	if (cover->task)
		ktau_task_call(cover->task, ktau_job_deliver, &job);
	ktau_job_end(&job, sample, job.asleep);
	put_task_struct(task);
}

/* Serve the sleeping threads of the process @pid, or of all. */
void ktau_describe_sleepers(struct ktau_watch *watch, struct pid *pid)
{
	struct ktau_cover *cover;
	u64 id = 0;

	if (!(watch->plan.flags & KTAU_WATCH_WAITS))
		return;
	mutex_lock(&watch->mutex);
	while (!fatal_signal_pending(current) && (cover = ktau_cover_after(watch, id))) {
		id = ktau_cover_id(cover);
		if (!pid || cover->pid == pid)
			ktau_describe_sleeper(watch, cover);
		cond_resched();
	}
	mutex_unlock(&watch->mutex);
}
