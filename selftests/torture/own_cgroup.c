// SPDX-License-Identifier: GPL-2.0
/*
 * Trials of a watch that follows a cgroup which only the caller uses. The watch is there before the
 * cgroup is made, and is read after it has been removed. Only root's workers can make one.
 */

#include <glob.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/stat.h>

#include "actor.h"
#include "cgroup.h"
#include "libc/libc.h"
#include "storm.h"

#define PREFIX	"/own-"
#define CALLS	9
#define VISITS	3

static char name[48];

void remove_own_cgroups(void)
{
	glob_t found = {};

	glob(CGROUP_ROOT PREFIX "*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		cgroup_remove(basename(found.gl_pathv[i]));
	globfree(&found);
}

static char *path_of(const char *file)
{
	return g_build_filename(CGROUP_ROOT, name, file, NULL);
}

static bool follow_and_make(struct raw_watch *watch)
{
	g_autofree char *path = NULL;

	snprintf(name, sizeof(name), PREFIX "%d-%lx", getpid(), now_ns());
	path = path_of(NULL);
	return !raw_follow(watch, CGROUP_ROOT, name + 1, 0) && !mkdir(path, 0755);
}

/* The child has been reaped. No other cgroup may be named for it, nor any quota but this one's. */
static void remove_and_finish(struct raw_watch *watch, bool has_quota)
{
	const struct ktau_cgroup_row *cgroup;

	cgroup_remove(name);
	finish_trial(watch);
	for (unsigned int i = 0; i < watch->histories->len; i++) {
		const struct raw_history *history = watch->histories->pdata[i];
		const char *path = raw_string(history->thread, history->thread->cgroup);

		REQUIRE(!*path || !strcmp(path, name));
		for_each_row(cgroup, history->thread, cgroups)
			REQUIRE(has_quota && (!*cgroup->path || !strcmp(cgroup->path, name)));
	}
}

/* The child made @expected calls inside the cgroup. Any that are missing are of a lost thread. */
static bool check_calls(struct raw_watch *watch, pid_t child, uint64_t expected)
{
	const struct ktau_thread *thread;
	uint64_t calls = 0;

	remove_and_finish(watch, false);
	for (unsigned int i = 0; (thread = last_snapshot(watch, child, i)); i++)
		calls += raw_named(watch, thread, "sys_getppid").calls;
	if (calls > expected || (calls < expected && !watch->info.lost[KTAU_LOST_THREADS]))
		give_up("%lu calls in a cgroup were counted as %lu", expected, calls);
	return calls == expected;
}

bool trial_cgroup_moves(struct raw_watch *watch)
{
	g_autofree char *procs = NULL;
	pid_t child;

	if (!follow_and_make(watch))
		return false;
	procs = path_of("cgroup.procs");
	child = fork_child();
	if (!child) {
		for (int i = 0; i < VISITS; i++) {
			job_getppid(CALLS);
			WAIT_UNTIL(!AT_RISK(write_number(procs, 0)));
			job_getppid(CALLS);
			cgroup_enter("", 0);
		}
		_exit(0);
	}
	REQUIRE(reap(child) == 0);
	return check_calls(watch, child, VISITS * CALLS);
}

bool trial_cgroup_birth(struct raw_watch *watch)
{
	struct clone_args arguments = { .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD };
	g_autofree char *path = NULL;
	pid_t child;

	if (!follow_and_make(watch))
		return false;
	path = path_of(NULL);
	arguments.cgroup = MUST(open(path, O_PATH));
	child = MUST(syscall(SYS_clone3, &arguments, sizeof(arguments)));
	if (!child)
		_exit(job_getppid(CALLS));
	close(arguments.cgroup);
	REQUIRE(reap(child) == 0);
	return check_calls(watch, child, CALLS);
}

/* Start a child that does @job in the cgroup, whose @file is @limit, and wait until @event counts. */
static pid_t exceed(const char *file, const char *limit, actor_job *job, const char *events,
		    const char *event)
{
	pid_t child;

	cgroup_set(name, file, limit);
	child = fork_child();
	if (!child) {
		cgroup_enter(name, 0);
		_exit(job(HANG_NS));
	}
	WAIT_UNTIL(cgroup_get(name, events, event));
	return child;
}

bool trial_throttle(struct raw_watch *watch)
{
	const struct ktau_cgroup_row *cgroup;
	const struct ktau_thread *thread;
	pid_t child;

	if (!follow_and_make(watch))
		return false;
	child = exceed("cpu.max", "4000 40000", job_spin, "cpu.stat", "nr_throttled");
	for (int i = below(4); i; i--) {
		g_free(raw_snapshot(watch, child));
		sleep_ns(below(40 * MS));
	}
	/* The quota would make the child's exit slow. */
	cgroup_set(name, "cpu.max", "max");
	kill_and_reap(child);
	remove_and_finish(watch, true);
	thread = last_snapshot(watch, child, 0);
	cgroup = thread && thread->cgroups.count ? raw_row(thread, &thread->cgroups, 0) : NULL;
	return cgroup && *cgroup->path && cgroup->excl_ns;
}

static long job_grow(long unused)
{
	for (;;)
		*(volatile char *)mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
	return 0;
}

bool trial_memory_limit(struct raw_watch *watch)
{
	const struct ktau_thread *thread;
	const struct ktau_wait_row *wait;
	bool named = false;
	pid_t child;

	if (!follow_and_make(watch))
		return false;
	child = exceed("memory.high", "256K", job_grow, "memory.events", "high");
	see_asleep(watch, child, KTAU_WAIT_MEMORY);
	kill_and_reap(child);
	remove_and_finish(watch, false);
	thread = last_snapshot(watch, child, 0);
	if (!thread)
		return false;
	for_each_row(wait, thread, waits) {
		const char *object = raw_string(thread, wait->object);

		if (wait->reason != KTAU_WAIT_MEMORY || !*object)
			continue;
		REQUIRE(!strcmp(object, name));
		named = true;
	}
	return named;
}
