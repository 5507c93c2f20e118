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
#include "storm.h"
#include "tracers.h"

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

void move_work(void)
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
}

static _Noreturn void exec_something(void)
{
	const char *path = one_in(3) ? "./set-id" : nothing_program();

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

static void start_thread(void *(*run)(void *))
{
	pthread_t thread;

	if (AT_RISK(pthread_create(&thread, NULL, run, (void *)any_number())))
		return;
	pthread_detach(thread);
	tally(FORKS);
}

void move_thread(void)
{
	start_thread(run_thread);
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

void move_fork(void)
{
	uint64_t seed = any_number();
	pid_t pid;

	while (waitpid(-1, NULL, WNOHANG) > 0)
		;
	pid = AT_RISK(fork());
	if (pid > 0)
		tally(FORKS);
	if (pid)
		return;
	seed_thread(seed);
	run_child();
}

/* The id may be stale, but only the round's own processes are in its group. */
void move_kill(void)
{
	pid_t pid = one_of(board->victims);

	if (!pid || pid == getpgrp() || getpgid(pid) != getpgrp())
		return;
	if (one_in(2)) {
		kill(pid, SIGSTOP);
		kill(pid, SIGCONT);
	} else if (!kill(pid, SIGKILL)) {
		tally(KILLS);
	}
}
