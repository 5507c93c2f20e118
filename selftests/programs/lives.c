// SPDX-License-Identifier: GPL-2.0
/* The ways in which threads and processes start, stray and end, with regions open. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "libc/libc.h"
#include "scenario.h"

static sigjmp_buf target;
static volatile long handled;

static void enter_three(void)
{
	enter("one");
	enter("two");
	enter("three");
}

static void jumps(void)
{
	KTAU_SCOPE("outer");

	if (!sigsetjmp(target, 0)) {
		enter_three();
		siglongjmp(target, 1);
	}
}

static void *exit_thread(void *unused)
{
	enter_three();
	pthread_exit(NULL);
}

static void thread_exits(void)
{
	in_thread(exit_thread);
}

static void *outlive(void *held_by_main)
{
	must(pthread_mutex_lock(held_by_main) == EOWNERDEAD);
	calls("late", 1);
	return NULL;
}

/* GCC 14's sanitizer cannot join the main thread, so a robust mutex tells when it has gone. */
static void main_exits(void)
{
	static pthread_mutex_t held;
	pthread_mutexattr_t robust;
	pthread_t other;

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	must(!pthread_mutex_init(&held, &robust) && !pthread_mutex_lock(&held));
	calls("early", 1);
	must(!pthread_create(&other, NULL, outlive, &held));
	pthread_exit(NULL);
}

/* Each call makes one getppid(). */
static void work(int count)
{
	while (count--) {
		KTAU_SCOPE("work");

		getppid();
	}
}

static void forks(void)
{
	enter("open");
	work(50);
	for (int raw = 0; raw < 2; raw++) {
		pid_t child = raw ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();

		if (!child) {
			work(7);
			leave("open");
			exit(0);
		}
		reap(child);
	}
	work(50);
	leave("open");
}

static void vforks(void)
{
	KTAU_SCOPE("open");
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
	pid_t child = vfork();

	if (!child) {
		/* NOLINTNEXTLINE(clang-analyzer-unix.Vfork): as a wrapper of dup2() would. */
		calls("open", 3);
		execl("/nonexistent", "x", NULL);
		_exit(0);
	}
	reap(child);
	work(2);
}

static void second_image(void)
{
	work(2);
}

static void execs(void)
{
	char *const argv[] = { (char *)program, "second_image", NULL };

	work(1);
	must(execl("/", "/", NULL) == -1 && errno == EACCES);
	work(4);
	must(!chdir("/"));
	enter("open");
	if (!strcmp(argument, "execle"))
		execle(program, program, argv[1], NULL, environ);
	if (!strcmp(argument, "execlp"))
		execlp(program, program, argv[1], NULL);
	if (!strcmp(argument, "fexecve"))
		fexecve(open(program, O_RDONLY), argv, environ);
	if (!strcmp(argument, "execv"))
		execv(program, argv);
	err(1, "%s", argument);
}

static void dies(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	enter("open");
	calls("step", 600);
	must(!ktau_flush());
	calls("step", 400);
	if (!strcmp(argument, "_exit"))
		_exit(3);
	if (!strcmp(argument, "abort"))
		abort();
	raise(strcmp(argument, "term") ? SIGKILL : SIGTERM);
}

static void tick(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };
	struct itimerval timer = { { 0, 100 }, { 0, 100 } };

	/* An emulated CPU would do nothing but take them. */
	if (getenv("KTAU_MODULES"))
		timer.it_interval.tv_usec = 3000;
	must(!sigaction(SIGALRM, &action, NULL));
	must(!setitimer(ITIMER_REAL, handler == SIG_IGN ? &(struct itimerval){} : &timer, NULL));
}

static void call_in_handler(int signal)
{
	calls("handler", 1);
	handled++;
}

static void signals(void)
{
	long count = 0;

	calls("main", ++count);
	tick(call_in_handler);
	for (; handled < atol(argument); count += 10)
		calls("main", 10);
	tick(SIG_IGN);
	printf("{\"main\":%ld,\"handler\":%ld}\n", count, handled);
}

static void jump_from_handler(int signal)
{
	handled++;
	siglongjmp(target, 1);
}

static void signal_jumps(void)
{
	ktau_region_t region = ktau_region("main");

	enter("outer");
	if (!sigsetjmp(target, 1))
		tick(jump_from_handler);
	while (handled < atol(argument)) {
		ktau_leave(region);
		ktau_enter(region);
	}
	tick(SIG_IGN);
	ktau_leave(region);
	leave("outer");
	calls("after", 5);
}

static volatile bool is_child;

static void fork_in_handler(int signal)
{
	pid_t child;

	if (is_child || handled >= atol(argument))
		return;
	child = fork();
	if (child)
		reap(child);
	is_child = !child;
	handled++;
}

/* The parent prints its peak of resident memory, in KiB. */
static void signal_forks(void)
{
	struct itimerval once = { .it_value.tv_usec = 200 };
	ktau_region_t region = ktau_region("main");
	struct rusage usage;

	calls("main", 1);
	signal(SIGALRM, fork_in_handler);
	for (long seen = -1; !is_child && handled < atol(argument);) {
		if (seen != handled) {
			seen = handled;
			setitimer(ITIMER_REAL, &once, NULL);
		}
		ktau_enter(region);
		ktau_leave(region);
	}
	if (is_child)
		calls("child", 3);
	else if (!getrusage(RUSAGE_SELF, &usage))
		printf("%ld\n", usage.ru_maxrss);
}

static pthread_key_t key;

static void in_destructor(void *unused)
{
	calls("key destructor", 1);
}

static void in_atexit(void)
{
	calls("atexit", 1);
}

static __attribute__((destructor)) void in_fini(void)
{
	if (key)
		calls("fini", 1);
}

static void *set_key(void *unused)
{
	calls("thread", 1);
	pthread_setspecific(key, &key);
	return NULL;
}

static void teardown(void)
{
	must(!pthread_key_create(&key, in_destructor) && !atexit(in_atexit));
	in_thread(set_key);
}

static pthread_barrier_t barrier;

static void *work_once(void *wait)
{
	work(1);
	if (wait)
		pthread_barrier_wait(&barrier);
	return NULL;
}

static long mapped_kib(void)
{
	FILE *statm = fopen("/proc/self/statm", "r");
	long pages;

	must(statm && fscanf(statm, "%ld", &pages) == 1);
	fclose(statm);
	return pages * getpagesize() / 1024;
}

static void threads_at_once(int count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	pthread_barrier_init(&barrier, NULL, count);
	for (int i = 0; i < count; i++)
		must(!pthread_create(&threads[i], &small, work_once, &barrier));
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	pthread_barrier_destroy(&barrier);
	pthread_attr_destroy(&small);
	free(threads);
}

static void live_threads(void)
{
	threads_at_once(atoi(argument));
}

/* Twenty at a time. Prints by how many KiB the process grew after its first threads. */
static void short_threads(void)
{
	long before = 0;

	for (int i = 0; i < atoi(argument); i += 20) {
		if (i == 40)
			before = mapped_kib();
		threads_at_once(20);
	}
	printf("%ld\n", mapped_kib() - before);
}

static void *measure_growth(void *unused)
{
	long before;

	mapped_kib();
	before = mapped_kib();
	work(100);
	printf("%ld\n", mapped_kib() - before);
	return NULL;
}

/* Prints the KiB that a thread's recording maps, with the kernel's container. */
static void thread_memory(void)
{
	work(1);
	in_thread(measure_growth);
}

static void closes_all(void)
{
	int fd;

	calls("step", 2000);
	must(!close_range(3, ~0U, 0));
	fd = open("own", O_WRONLY | O_CREAT, 0600);
	must(fd == 3);
	for (int i = 4; i < 64; i++)
		must(dup2(fd, i) == i);
	calls("step", 2000);
	in_thread(work_once);
	must(!ktau_flush() && dup(fd) == 64);
	must(write(fd, "own", 3) == 3);
}

/* No descriptor is free for a while; or up to the "soft" or "hard" limit at exit, or at an "exec". */
static void no_descriptors(void)
{
	FILE *unflushed = fopen("unflushed", "we");
	int last = -1, fd;

	must(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16, strcmp(argument, "soft") ? 16 : 32 }));
	work(3);
	while ((fd = fcntl(0, F_DUPFD_CLOEXEC, 0)) >= 0)
		last = fd;
	in_thread(work_once);
	work(3);
	for (; last > fileno(unflushed) && !*argument; last--)
		close(last);
	if (!strcmp(argument, "exec")) {
		must(execl("/", "/", NULL) == -1 && dup(0) == -1 && !fcntl(last, F_SETFD, FD_CLOEXEC));
		execl(program, program, "second_image", NULL);
	}
	fputs("kept", unflushed);
}

static void no_memory(void)
{
	struct rlimit old, limit;
	ktau_region_t regions[200];
	char name[16];

	for (int i = 0; i < 200; i++) {
		sprintf(name, "r%d", i);
		regions[i] = ktau_region(name);
	}
	work(1);
	must(!getrlimit(RLIMIT_AS, &old));
	limit = (struct rlimit){ mapped_kib() * 1024, old.rlim_max };
	must(!setrlimit(RLIMIT_AS, &limit));
	for (int i = 0; i < 200; i++) {
		ktau_enter(regions[i]);
		for (int j = 0; j < 10; j++) {
			ktau_enter(regions[j]);
			ktau_leave(regions[j]);
		}
		ktau_leave(regions[i]);
	}
	must(!setrlimit(RLIMIT_AS, &old));
}

/* Its parent is the collector. */
static void loses_collector(void)
{
	pid_t collector = getppid();

	enter("outer");
	calls("step", 100);
	must(!kill(collector, SIGSTOP));
	sleep_ms(200);
	calls("step", 5000);
	must(!kill(collector, strcmp(argument, "kill") ? SIGCONT : SIGKILL));
	for (int i = 0; i < 20; i++) {
		sleep_ms(50);
		calls("step", 10);
	}
	leave("outer");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(jumps), SCENARIO(thread_exits), SCENARIO(main_exits), SCENARIO(forks),
		SCENARIO(vforks), SCENARIO(execs), SCENARIO(second_image), SCENARIO(dies),
		SCENARIO(signals), SCENARIO(signal_jumps), SCENARIO(signal_forks),
		SCENARIO(teardown), SCENARIO(live_threads), SCENARIO(short_threads),
		SCENARIO(thread_memory), SCENARIO(closes_all), SCENARIO(no_descriptors),
		SCENARIO(no_memory), SCENARIO(loses_collector), {},
	};

	return run_scenario(scenarios, argc, argv);
}
