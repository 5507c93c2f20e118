// SPDX-License-Identifier: MIT
/*
 * The totals of each thread that this process has seen measured.
 *
 * When TAU subtracts one profile from a later one, it writes past its arrays if a
 * thread or an entry has gone in between. So nothing ever goes: a thread that has
 * ended keeps its last totals, and one that is in a new container adds to them.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "classic.h"
#include "events/token.h"
#include "kernel/device.h"

struct task {
	ktau_output totals;
	ktau_output own;	/* the part of them that is from @container */
	uint64_t container;
	uint64_t round;		/* in which that was last seen */
};

/* The lock guards these variables and every struct task. It is held across fork(). */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct task *tasks;	/* by id */
static size_t nr_tasks;
static uint64_t this_round;

/* One watch, in one of the two passes of a round. */
struct source {
	bool second_pass;	/* threads with no container yet get this one */
	unsigned int nr_skipped;	/* snapshots that the first pass skipped */
	uint64_t tick_rate;
	uint32_t *tokens;		/* by cell */
};

static struct task *find_task(pid_t tid)
{
	size_t at = 0, end = nr_tasks;
	struct task *more;

	while (at < end) {
		size_t middle = (at + end) / 2;

		if (tasks[middle].totals.pid == tid)
			return &tasks[middle];
		if (tasks[middle].totals.pid < tid)
			at = middle + 1;
		else
			end = middle;
	}
	more = reallocarray(tasks, nr_tasks + 1, sizeof(*tasks));
	if (!more)
		return NULL;
	tasks = more;
	memmove(&tasks[at + 1], &tasks[at], (nr_tasks++ - at) * sizeof(*tasks));
	tasks[at] = (struct task){ .totals.pid = tid };
	return &tasks[at];
}

/* Without user and the sums, exclusive times add up to the time that the kernel took. */
static size_t convert(const struct source *source, const struct ktau_thread *thread, o_ent *entries)
{
	const char *rows = (const char *)thread + thread->events.offset;
	size_t count = 0;

	for (size_t i = 0; i < thread->events.count; i++) {
		const struct ktau_event_row *row = (const void *)(rows + i * thread->events.stride);

		if (row->cell == KTAU_EV_USER ||
		    (row->cell >= KTAU_EV_SUM_SYSCALL && row->cell <= KTAU_EV_SUM_KERNEL))
			continue;
		entries[count].index = source->tokens[row->cell];
		entries[count].entry.addr = source->tokens[row->cell];
		entries[count].entry.type = KTAU_TIMER;
		entries[count++].entry.data.timer = (struct ktau_timer){
			.count = row->calls,
			.incl = ktau_ticks(row->incl_ns, source->tick_rate),
			.excl = ktau_ticks(row->excl_ns, source->tick_rate),
		};
	}
	return count;
}

static int update(struct task *task, const struct source *source, const struct ktau_thread *thread)
{
	o_ent *now = calloc(thread->events.count + 1, sizeof(*now));
	ktau_output gain = {};
	size_t count;
	int err;

	if (!now)
		return -ENOMEM;
	count = convert(source, thread, now);
	err = ktau_entries_add(&gain, now, count, 1);
	if (!err && task->container == thread->msg.container)
		err = ktau_entries_add(&gain, task->own.ent_lst, task->own.size, -1);
	if (!err)
		err = ktau_entries_add(&task->totals, gain.ent_lst, gain.size, 1);
	free(gain.ent_lst);
	free(err ? now : task->own.ent_lst);
	if (err)
		return err;

	task->own = (ktau_output){ .size = count, .ent_lst = now };
	task->container = thread->msg.container;
	task->round = this_round;
	return 0;
}

static int take_thread(void *context, const struct ktau_msg *message)
{
	const struct ktau_thread *thread = (const void *)message;
	struct source *source = context;
	struct task *task;

	/* A thread outside this pid namespace has no id. */
	if (message->type != KTAU_MSG_THREAD || !thread->tid)
		return 0;
	task = find_task(thread->tid);
	if (!task)
		return -ENOMEM;
	if (task->round == this_round)
		return 0;
	if (source->second_pass || !task->container || task->container == thread->msg.container)
		return update(task, source, thread);
	source->nr_skipped++;
	return 0;
}

static int take_snapshots(struct source *source, int fd, size_t room)
{
	const struct ktau_receiver receiver = { malloc(room), room, take_thread, source };
	int err = receiver.buffer ? ktau_device_snapshots(fd, 0, &receiver) : -ENOMEM;

	free(receiver.buffer);
	return err;
}

static int take_joined(struct source *source, int fd)
{
	struct ktau_catalog events = {};
	struct ktau_watch_info info;
	size_t cell = 0;
	int err;

	err = ktau_device_describe(fd, &info) ?: ktau_catalog_query(&events, fd, KTAU_QUERY_WATCH, 0);
	source->tokens = calloc(events.count + 1, sizeof(*source->tokens));
	if (!err && source->tokens) {
		ktau_catalog_for_each(event, &events)
			source->tokens[cell++] = ktau_token(event);
		source->tick_rate = ktau_tick_rate(&info.clock);
		err = take_snapshots(source, fd, info.max_message);
	} else if (!err) {
		err = -ENOMEM;
	}
	free(source->tokens);
	ktau_catalog_free(&events);
	return err;
}

static int take_watch(void *source, uint64_t watch)
{
	int fd = ktau_device_open(NULL);
	int err;

	if (fd < 0)
		return fd;
	/* It may have ended since it was listed. */
	err = ktau_device_join(fd, watch) ? 0 : take_joined(source, fd);
	ktau_device_close(fd);
	return err;
}

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

static void guard_forks(void)
{
	pthread_atfork(take_lock, drop_lock, drop_lock);
}

/* A thread in several watches is taken from the same one for as long as that lasts. */
static int take_all(void)
{
	struct source source = {};
	int fd = ktau_device_open(NULL);
	int err;

	if (fd < 0)
		return fd;
	ktau_device_close(fd);
	this_round++;
	err = ktau_each_watch(take_watch, &source);
	source.second_pass = true;
	return err || !source.nr_skipped ? err : ktau_each_watch(take_watch, &source);
}

int ktau_history_visit(ktau_task_visitor *visit, void *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int saved_errno = errno, err;

	pthread_once(&once, guard_forks);
	take_lock();
	err = take_all();
	for (size_t i = 0; i < nr_tasks && !err; i++)
		visit(context, &tasks[i].totals, tasks[i].round == this_round);
	drop_lock();
	errno = saved_errno;
	return err;
}
