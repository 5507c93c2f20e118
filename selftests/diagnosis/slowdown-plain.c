// SPDX-License-Identifier: GPL-2.0
/*
 * usage: slowdown-plain SCENE NUMBER [PATH]
 *
 * Programs with one cause of slowness each, which a NUMBER of 0 mostly takes away. They do not know
 * of KTAU. A comment "place: NAME" marks the line that a finding must give.
 */
#include <assert.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define MB		(1L << 20)
#define MAX_THREADS	8

static long number;
static const char *path;
static volatile bool done;

/* About a millisecond at one instruction a nanosecond. */
static void work(long units)
{
	for (volatile long turn = 0; turn < units * 150000; turn++)
		;
}

static void run_threads(int count, void *(*first)(void *), void *(*others)(void *))
{
	pthread_t threads[MAX_THREADS];

	assert(count <= MAX_THREADS);
	for (int i = 0; i < count; i++)
		assert(!pthread_create(&threads[i], NULL, i ? others : first, NULL));
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* Its stack is deep enough for the profiler of storm(). */
static void compute(void)
{
	volatile char depth[16384] = {};

	work(number + depth[0]);
}

static void *crunch(void *unused)
{
	work(50);
	return NULL;
}

/* NUMBER threads with the same work each. */
static void crowd(void)
{
	run_threads(number, crunch, crunch);
}

static void touch(volatile char *memory, long bytes)
{
	for (long at = 0; at < bytes; at += 4096)
		memory[at] = 1;	/* place: touch */
}

static char *map(long bytes)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert(memory != MAP_FAILED);
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	return memory;
}

static void grow(void)
{
	touch(map(number * MB), number * MB);
	work(20);
}

/* With a NUMBER, each round has a new buffer. */
/* The way into and out of a fault is sampled by the tick, so this takes many ticks. */
static void churn(void)
{
	char *memory = map(MB);

	for (int round = 0; round < 300; round++) {
		if (number) {
			munmap(memory, MB);
			memory = map(MB);
		}
		touch(memory, MB);
	}
	work(10);
}

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static void refresh(void)
{
	pthread_mutex_lock(&table_lock);
	usleep(number * 1000);
	pthread_mutex_unlock(&table_lock);
}

static void *refresher(void *unused)
{
	for (int i = 0; i < 10; i++) {
		refresh();
		work(3);
		usleep(500);
	}
	done = true;
	return NULL;
}

static void *look_up(void *unused)
{
	while (!done) {
		pthread_mutex_lock(&table_lock);	/* place: look_up */
		pthread_mutex_unlock(&table_lock);
		usleep(300);
	}
	return NULL;
}

/* Three threads wait while a fourth holds their mutex, ten times for NUMBER ms. */
static void contend(void)
{
	run_threads(4, refresher, look_up);
}

static int shared_file;
static long reads_left;

static void *read_shared(void *unused)
{
	char *block = map(4096);

	while (__atomic_sub_fetch(&reads_left, 1, __ATOMIC_RELAXED) >= 0)
		assert(read(shared_file, block, 4096) == 4096);	/* place: read_shared */
	return NULL;
}

/* Four threads make NUMBER reads through one descriptor, whose position has a lock. */
static void share(void)
{
	shared_file = open(path, O_RDONLY | O_DIRECT);
	reads_left = number;
	run_threads(4, read_shared, read_shared);
}

static void *tick(void *unused)
{
	while (!done)
		usleep(7000);
	return NULL;
}

/* The timer thread sleeps as long, and must not count. */
static void back_off(void)
{
	pthread_t timer;

	assert(!pthread_create(&timer, NULL, tick, NULL));
	for (int attempt = 0; attempt < 20; attempt++) {
		work(1);
		usleep(number * 1000);	/* place: back_off */
	}
}

/* An event loop with 400 quick turns, of which three sync PATH if there is a NUMBER. */
static void serve(void)
{
	const struct itimerspec period = { { 0, 1000000 }, { 0, 1000000 } };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0), poller = epoll_create1(0);
	int log = open(path, O_WRONLY | O_CREAT, 0600);
	struct epoll_event event = { .events = EPOLLIN };
	uint64_t ticks;

	assert(!timerfd_settime(timer, 0, &period, NULL));
	assert(!epoll_ctl(poller, EPOLL_CTL_ADD, timer, &event));
	for (int turn = 1; turn <= 400; turn++) {
		epoll_wait(poller, &event, 1, -1);
		assert(read(timer, &ticks, sizeof(ticks)) > 0);
		for (volatile long i = 0; i < 50000; i++)
			;
		for (long i = 0; turn % 120 == 0 && i < number; i++) {
			assert(write(log, "x", 1) == 1);
			fsync(log);	/* place: serve */
		}
	}
}

static sem_t jobs;
static int signals[2];

static void *take_jobs(void *unused)
{
	while (!sem_wait(&jobs))
		work(1);
	return NULL;
}

static void *await_signal(void *unused)
{
	char byte;

	assert(read(signals[0], &byte, 1) == 1);
	return NULL;
}

/* A healthy program: beside its work it has a pool with little to do, and two more idle threads. */
static void pool(void)
{
	void *(*const helpers[])(void *) = { take_jobs, take_jobs, take_jobs, tick, await_signal };
	pthread_t thread;

	assert(!sem_init(&jobs, 0, 0) && !pipe(signals));
	for (size_t i = 0; i < sizeof(helpers) / sizeof(*helpers); i++)
		assert(!pthread_create(&thread, NULL, helpers[i], NULL));
	for (int i = 0; i < 3; i++) {
		work(number);
		sem_post(&jobs);
	}
}

/* NUMBER profilers, which each copy the stack on the first CPU about every 20 us. */
static void storm(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(attr), .config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_type = PERF_SAMPLE_STACK_USER, .sample_stack_user = 8192,
	};

	for (long i = 0; i < number; i++) {
		int event;

		attr.sample_period = 20000 + 700 * i;
		event = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
		assert(mmap(NULL, MB + 4096, PROT_READ, MAP_SHARED, event, 0) != MAP_FAILED);
	}
	puts("ready");
	fflush(stdout);
	pause();
}

int main(int argc, char **argv)
{
	static const struct scene {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "compute", compute }, { "crowd", crowd }, { "grow", grow }, { "churn", churn },
		{ "contend", contend }, { "share", share }, { "back-off", back_off },
		{ "serve", serve }, { "pool", pool }, { "storm", storm }, {}
	};
	const struct scene *scene = scenes;

	assert(argc >= 3);
	number = atol(argv[2]);
	path = argv[3];
	while (scene->name && strcmp(scene->name, argv[1]))
		scene++;
	assert(scene->name);
	scene->play();
	return 0;
}
