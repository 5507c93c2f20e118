/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A program to be measured, which does the steps that its arguments name, in order:
 *
 *	writes N	N write() calls, outside any region
 *	calls N		N calls of the region "work": a write(), then getppid() in the region "inner"
 *	slow MS		a call of "work" that sleeps
 *	sleep MS	outside any region
 *	threads N	N threads that are alive at once, each with 10 calls
 *	churn N		N such threads, one after the other
 *	fork N		a child that makes N writes
 *	daemon 0	go on in a child, by daemon(), without the standard streams
 *	enter 0		leave the region "open" open
 *	names N		N new regions with long names, each made just before a thread ends
 *	regions N	a call of each of N other regions
 *	flush 0		ktau_flush()
 *	signals 0	print how many SIGRTMIN come before a SIGRTMAX; both must be blocked
 *	touch FILE	create it, with this process's id in it
 *	await FILE	until it exists
 *	raise SIGNAL, _exit STATUS, exec PROGRAM ARGUMENT...
 *
 * At the end it prints "done".
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ktau.h>

static int sink;
static pthread_barrier_t all_alive;

static void writes(long count)
{
	while (count--) {
		if (write(sink, "x", 1) != 1)
			err(99, "write");
	}
}

static void inner(void)
{
	KTAU_SCOPE("inner");
	getppid();
}

static void calls(long count)
{
	while (count--) {
		KTAU_SCOPE("work");
		writes(1);
		inner();
	}
}

static void nap(long ms)
{
	usleep(ms * 1000);
}

static void slow(long ms)
{
	KTAU_SCOPE("work");
	nap(ms);
}

static void *thread_main(void *unused)
{
	calls(10);
	pthread_barrier_wait(&all_alive);
	return NULL;
}

static void threads(long count)
{
	pthread_t *ids = calloc(count, sizeof(*ids));

	pthread_barrier_init(&all_alive, NULL, count);
	for (long i = 0; i < count; i++) {
		if (pthread_create(&ids[i], NULL, thread_main, NULL))
			errx(99, "pthread_create");
	}
	for (long i = 0; i < count; i++)
		pthread_join(ids[i], NULL);
	pthread_barrier_destroy(&all_alive);
	free(ids);
}

static void churn(long count)
{
	while (count--)
		threads(1);
}

static void child(long count)
{
	int status;

	if (!fork()) {
		writes(count);
		exit(0);
	}
	if (wait(&status) < 0 || status)
		errx(99, "the forked process failed");
}

static void daemonize(long unused)
{
	if (daemon(1, 0))
		err(99, "daemon");
}

static void enter(long unused)
{
	ktau_enter(ktau_region("open"));
}

static void names(long count)
{
	char name[1001];

	while (count--) {
		snprintf(name, sizeof(name), "%01000ld", count);
		ktau_region(name);
		threads(1);
		nap(1);
	}
}

static void regions(long count)
{
	char name[32];

	while (count--) {
		snprintf(name, sizeof(name), "region %ld", count);
		ktau_enter(ktau_region(name));
		ktau_leave(ktau_region(name));
	}
}

static void flush(long unused)
{
	ktau_flush();
}

static void count_signals(long unused)
{
	int count = 0;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	sigaddset(&set, SIGRTMAX);
	while (sigwaitinfo(&set, NULL) == SIGRTMIN)
		count++;
	printf("%d ", count);
}

static void signal_self(long number)
{
	raise(number);
}

static void leave_at_once(long status)
{
	_exit(status);
}

static const struct {
	const char *name;
	void (*run)(long number);
} steps[] = {
	{ "writes", writes }, { "calls", calls }, { "slow", slow }, { "sleep", nap },
	{ "threads", threads }, { "churn", churn }, { "fork", child }, { "enter", enter },
	{ "names", names }, { "regions", regions }, { "flush", flush }, { "signals", count_signals },
	{ "raise", signal_self }, { "_exit", leave_at_once }, { "daemon", daemonize },
};

/* Not by write(), which the tests count. */
static void touch(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0666);
	char pid[16];

	if (pwrite(fd, pid, sprintf(pid, "%d\n", getpid()), 0) < 0)
		err(99, "%s", path);
	close(fd);
}

static void run_step(char **argv)
{
	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
		if (!strcmp(argv[0], steps[i].name)) {
			steps[i].run(atol(argv[1]));
			return;
		}
	}
	if (!strcmp(argv[0], "touch")) {
		touch(argv[1]);
	} else if (!strcmp(argv[0], "await")) {
		while (access(argv[1], F_OK))
			nap(20);
	} else if (!strcmp(argv[0], "exec")) {
		execvp(argv[1], argv + 1);
		err(99, "%s", argv[1]);
	} else {
		errx(99, "'%s' is not a step", argv[0]);
	}
}

static int subject_main(int argc, char **argv)
{
	sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
	for (int i = 1; i + 1 < argc; i += 2)
		run_step(argv + i);
	return puts("done") < 0;
}
