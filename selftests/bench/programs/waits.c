// SPDX-License-Identifier: GPL-2.0
/*
 * waits with|without getppid|pipe|futex: print what one operation costs under the watch that
 * "ktau run" makes, with or without waits and stacks. For a pipe or a futex, two threads hand one
 * CPU back and forth, and the operation is one wake-up and one sleep. The figure is a median.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/ktau.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../bench.h"

#define BATCH	10
#define BATCHES	500

static int pipes[2][2];
static sem_t semaphores[2];
static void (*turn)(int side);

static void turn_getppid(int side)
{
	getppid();
	getppid();
}

static void turn_pipe(int side)
{
	char byte = 0;

	if (write(pipes[!side][1], &byte, 1) != 1 || read(pipes[side][0], &byte, 1) != 1)
		err(1, "pipe");
}

static void turn_futex(int side)
{
	sem_post(&semaphores[!side]);
	sem_wait(&semaphores[side]);
}

static void *partner(void *unused)
{
	char byte;

	if (turn == turn_pipe ? read(pipes[1][0], &byte, 1) != 1 : sem_wait(&semaphores[1]))
		err(1, "the first turn");
	for (;;)
		turn(1);
	return NULL;
}

static void watch_self(uint32_t flags)
{
	struct ktau_create create = {
		.size = sizeof(create),
		.flags = flags | KTAU_WATCH_THREADS | KTAU_WATCH_PROFILE | KTAU_WATCH_COLLECT,
	};
	struct ktau_target target = { .size = sizeof(target), .scope = KTAU_TARGET_THREAD };
	int fd = open("/dev/ktau", O_RDWR | O_CLOEXEC);

	if (fd < 0 || ioctl(fd, KTAU_IOC_CREATE, &create) || ioctl(fd, KTAU_IOC_ATTACH, &target))
		err(1, "/dev/ktau");
}

/* On one CPU, where no thread preempts the one that wakes it, each turn ends in a sleep. */
static void start_partner(void)
{
	pthread_t thread;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) ||
	    pipe(pipes[0]) || pipe(pipes[1]) ||
	    sem_init(&semaphores[0], 0, 0) || sem_init(&semaphores[1], 0, 0) ||
	    pthread_create(&thread, NULL, partner, NULL))
		err(1, "cannot start the partner");
}

static int compare(const void *a, const void *b)
{
	const uint64_t *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

int main(int argc, char **argv)
{
	uint64_t costs[BATCHES], median;
	struct rusage usage;

	if (argc != 3)
		errx(2, "usage: waits with|without getppid|pipe|futex");
	turn = !strcmp(argv[2], "pipe") ? turn_pipe : !strcmp(argv[2], "futex") ? turn_futex : turn_getppid;
	watch_self(strcmp(argv[1], "with") ? 0 : KTAU_WATCH_WAITS | KTAU_WATCH_STACKS);
	if (turn != turn_getppid)
		start_partner();

	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t start = now_ns();

		for (int i = 0; i < BATCH; i++)
			turn(0);
		costs[batch] = now_ns() - start;
	}
	qsort(costs, BATCHES, sizeof(*costs), compare);
	median = costs[BATCHES / 2];
	getrusage(RUSAGE_SELF, &usage);
	printf("cost %.2f\ncalls %ld\n", (double)median / BATCH / 2, usage.ru_nvcsw);
	return 0;
}
