// SPDX-License-Identifier: GPL-2.0
/*
 * turns OPERATION [with|without]: print the median cost of one operation, and the kernel's own counts
 * of faults and switches. "with" and "without" first make the watch that "ktau run" makes, with or
 * without waits and stacks.
 *
 *   getppid       a system call
 *   fault         the first write to a page of anonymous memory
 *   pipe, futex   a wake-up and a sleep, by which two threads hand one CPU back and forth
 *   yield         the same by sched_yield(), so that neither sleeps
 *   echo          the two system calls of "pipe" in one thread, which does not sleep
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
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../bench.h"

#define BATCH	10
#define BATCHES	500

static int pipes[2][2];
static sem_t semaphores[2];
static char *next_page;
static long page_bytes;

/* One call of this makes two operations, or makes one and lets the partner make the other. */
static void (*turn)(int side);

static void turn_getppid(int side)
{
	getppid();
	getppid();
}

static void turn_fault(int side)
{
	for (int i = 0; i < 2; i++, next_page += page_bytes)
		*(volatile char *)next_page = 1;
}

static void turn_yield(int side)
{
	sched_yield();
}

static void turn_echo(int side)
{
	char byte = 0;

	for (int i = 0; i < 2; i++)
		if (write(pipes[0][1], &byte, 1) != 1 || read(pipes[0][0], &byte, 1) != 1)
			err(1, "pipe");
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

	if ((turn == turn_pipe && read(pipes[1][0], &byte, 1) != 1) ||
	    (turn == turn_futex && sem_wait(&semaphores[1])))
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

static void map_pages(void)
{
	size_t bytes;

	page_bytes = sysconf(_SC_PAGESIZE);
	bytes = page_bytes * 2 * BATCH * BATCHES;
	next_page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (next_page == MAP_FAILED || madvise(next_page, bytes, MADV_NOHUGEPAGE))
		err(1, "cannot map the pages");
}

static void open_pipe(void)
{
	if (pipe(pipes[0]))
		err(1, "pipe");
}

static const struct operation {
	const char *name;
	void (*turn)(int side);
	void (*prepare)(void);
} operations[] = {
	{ "getppid", turn_getppid, NULL },
	{ "fault", turn_fault, map_pages },
	{ "pipe", turn_pipe, start_partner },
	{ "futex", turn_futex, start_partner },
	{ "yield", turn_yield, start_partner },
	{ "echo", turn_echo, open_pipe },
	{}
};

static int compare(const void *a, const void *b)
{
	const uint64_t *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

int main(int argc, char **argv)
{
	const struct operation *op = operations;
	uint64_t costs[BATCHES], median;
	struct rusage usage;

	while (argc > 1 && op->name && strcmp(op->name, argv[1]))
		op++;
	if (argc < 2 || !op->name)
		errx(2, "usage: turns getppid|fault|pipe|futex|yield|echo [with|without]");
	turn = op->turn;
	if (argc > 2)
		watch_self(strcmp(argv[2], "with") ? 0 : KTAU_WATCH_WAITS | KTAU_WATCH_STACKS);
	if (op->prepare)
		op->prepare();

	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t start = now_ns();

		for (int i = 0; i < BATCH; i++)
			turn(0);
		costs[batch] = now_ns() - start;
	}
	qsort(costs, BATCHES, sizeof(*costs), compare);
	median = costs[BATCHES / 2];
	getrusage(RUSAGE_SELF, &usage);
	printf("cost %.2f\nfaults %ld\nsleeps %ld\npreemptions %ld\n", (double)median / BATCH / 2,
	       usage.ru_minflt, usage.ru_nvcsw, usage.ru_nivcsw);
	return 0;
}
