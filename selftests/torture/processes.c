// SPDX-License-Identifier: GPL-2.0
/* Moves that give the module something to measure, and threads to lose. */

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actor.h"
#include "fixture.h"
#include "libc/libc.h"
#include "storm.h"
#include "tracers.h"
#include "uring.h"

static void call_fixture(void)
{
	fixture(below(FIXTURE_SOFTIRQ + 1), 1 + below(4),
		.depth = 1 + below(one_in(8) ? FIXTURE_MAX_DEPTH : 6),
		.spin_ns = below(2) * below(20 * US), .sleep_ns = below(2 * MS));
}

static void touch_pages(void)
{
	size_t bytes = (1 + below(8)) * getpagesize();
	char *pages = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(pages != MAP_FAILED);
	memset(pages, 1, bytes);
	munmap(pages, bytes);
}

/* The CPU may be offline. */
static void migrate(void)
{
	cpu_set_t set = { { 1 + below(3) } };

	sched_setaffinity(0, sizeof(set), &set);
}

bool move_work(void)
{
	call_fixture();
	if (one_in(3))
		job_getppid(below(one_in(8) ? 600 : 20));
	if (one_in(4))
		touch_pages();
	if (one_in(4))
		migrate();
	if (one_in(4))
		sched_yield();
	if (one_in(6))
		job_call_traced_function(1);
	if (one_in(6))
		write_number(one_in(2) ? TWIN_CALL("a") : TWIN_CALL("b"), 3);
	return true;
}

/*
 * Both programs are copies in the guest's memory. If an allocation fails while 9p closes one of the
 * host's files, the host keeps that file's number, and refuses the next open that reuses it.
 */
static _Noreturn void exec_something(void)
{
	const char *path = one_in(3) ? "./set-id" : "./nothing";

	tally(EXECS);
	AT_RISK(execl(path, "nothing", NULL));
	_exit(0);
}

static void *run_thread(void *seed)
{
	seed_thread((uintptr_t)seed);
	one_of(board->victims) = gettid();
	for (int i = below(6); i; i--)
		move_work();
	return NULL;
}

static void *run_thread_then_exec(void *seed)
{
	run_thread(seed);
	exec_something();
}

static bool start_thread(void *(*run)(void *))
{
	pthread_t thread;

	if (AT_RISK(pthread_create(&thread, NULL, run, (void *)any_number())))
		return false;
	pthread_detach(thread);
	return true;
}

bool move_thread(void)
{
	return start_thread(run_thread);
}

static _Noreturn void run_child(void)
{
	disown_watches();
	one_of(board->victims) = getpid();
	if (one_in(8))
		prctl(PR_SET_DUMPABLE, 0);
	for (int i = below(8); i; i--)
		make_move();
	if (one_in(4))
		exec_something();
	if (one_in(3))
		start_thread(run_thread_then_exec);
	if (one_in(2))
		job_sleep(below(SECOND));
	if (one_in(4))
		syscall(SYS_exit, 0);
	_exit(0);
}

bool move_fork(void)
{
	uint64_t seed = any_number();
	pid_t pid;

	while (waitpid(-1, NULL, WNOHANG) > 0)
		;
	pid = AT_RISK(fork());
	if (pid)
		return pid > 0;
	seed_thread(seed);
	run_child();
}

/* Or 0. The id may be stale, but only the round's own processes are in its group. */
static pid_t any_victim(void)
{
	pid_t pid = one_of(board->victims);

	return pid != getpgrp() && getpgid(pid) == getpgrp() ? pid : 0;
}

/* A process that stopped itself could not go on. */
bool move_stop(void)
{
	pid_t pid = any_victim();

	if (!pid || !tgkill(getpid(), pid, 0) || kill(pid, SIGSTOP))
		return false;
	return !kill(pid, SIGCONT);
}

bool move_kill(void)
{
	pid_t pid = any_victim();

	return pid && !kill(pid, SIGKILL);
}

/* The trial knows its threads by their ids in the new namespace, as its watch must. */
bool move_namespaces(void)
{
	pid_t pid = fork_child();

	if (pid)
		return reap(pid) == 0;
	if (unshare(CLONE_NEWPID | CLONE_NEWCGROUP | CLONE_NEWTIME))
		_exit(1);
	pid = fork_child();
	_exit(pid ? reap(pid) != 0 : !make_trial(trial_pipe));
}

/* The exec keeps the container, which then has the name and the arguments of the new program. */
bool trial_launch(struct raw_watch *watch)
{
	static const char arguments[] = "nothing\0launched";
	struct ktau_target target = { .size = sizeof(target), .flags = KTAU_ATTACH_LAUNCH };
	const struct ktau_thread *thread;
	pid_t pid = fork_child();

	if (!pid) {
		if (!raw_ioctl(watch->fd, KTAU_IOC_ATTACH, &target))
			execl(nothing_program(), arguments, strchr(arguments, 0) + 1, NULL);
		_exit(1);
	}
	if (reap(pid))
		return false;
	finish_trial(watch);
	thread = last_snapshot(watch, pid, 0);
	REQUIRE(thread && watch->histories->len == 1 && thread->state == KTAU_THREAD_EXITED);
	REQUIRE(!strcmp(thread->program, basename(nothing_program())));
	if (!thread->arguments.count)
		return false;
	REQUIRE(thread->arguments.count == sizeof(arguments));
	REQUIRE(!memcmp(raw_row(thread, &thread->arguments, 0), arguments, sizeof(arguments)));
	return true;
}

/* Its workers may be at work, asleep or unborn when the ring is closed. */
static void use_io_uring(void *watch)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(g_free);
	struct io_uring_sqe requests[4];
	struct uring ring;

	for (size_t i = 0; i < COUNT_OF(requests); i++)
		requests[i] = (struct io_uring_sqe){ .opcode = IORING_OP_NOP, .flags = IOSQE_ASYNC };
	if (!AT_RISK(uring_start(&ring, one_in(3) ? IORING_SETUP_SQPOLL : 0, requests,
				 COUNT_OF(requests)))) {
		for (int i = below(20); i && uring_completed(&ring) < COUNT_OF(requests); i--)
			sleep_ns(5 * MS);
		MUST(raw_try_snapshots(watch, 0, threads));
		for (unsigned int i = 0; i < threads->len; i++)
			one_of(board->victims) = ((struct ktau_thread *)threads->pdata[i])->tid;
	}
	uring_close(&ring);
}

/* Every thread that the helper has started is a worker, whose time rules.c checks. */
bool trial_io_uring(struct raw_watch *watch)
{
	uint32_t worker = raw_extra(&watch->info, KTAU_EXTRA_WORKER);
	struct helper helper;

	if (!start_helper(&helper, watch, use_io_uring, watch))
		return false;
	pthread_join(helper.thread, NULL);
	finish_trial(watch);
	for (unsigned int i = 0; i < watch->histories->len; i++) {
		const struct ktau_thread *thread = ((struct raw_history *)watch->histories->pdata[i])->thread;

		REQUIRE(thread->pid == (uint32_t)getpid());
		REQUIRE((thread->tid == (uint32_t)helper.tid) == !raw_totals(thread, worker).incl_ns);
	}
	return watch->histories->len > 1;
}
