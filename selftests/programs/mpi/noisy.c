// SPDX-License-Identifier: GPL-2.0
/*
 * usage: noisy neighbour|interrupts|faults|imbalance PAIRS TURNS
 *
 * Ranks, each on a CPU of its own, take steps: TURNS of a loop, an exchange with their neighbours,
 * a reduction. Every second step has the named trouble on the last rank. Prints "slowdown NS": how
 * much longer those steps took than the others, by MPI's clock.
 */
#include <assert.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ktau.h>
#include <mpi.h>

#include "fixtures/kmod/ktau_fixture.h"

#define STORM_BYTES	(48L << 20)

static long turns;

static void work(void)
{
	for (volatile long turn = 0; turn < turns; turn++)
		;
}

static void much_work(void)
{
	for (int i = 0; i < 25; i++)
		work();
}

static pid_t hog;
static volatile bool *hogging;	/* shared with it */

/* Each time that it is continued, it takes the CPU for much work. */
static void start_hog(void)
{
	hogging = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	hog = fork();
	assert(hog >= 0);
	if (hog) {
		waitpid(hog, NULL, WUNTRACED);
		return;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "hog");
	setpriority(PRIO_PROCESS, 0, -20);
	for (;;) {
		raise(SIGSTOP);
		much_work();
		*hogging = false;
	}
}

static void neighbour(void)
{
	cpu_set_t set;

	sched_getaffinity(0, sizeof(set), &set);
	sched_setaffinity(hog, sizeof(set), &set);
	*hogging = true;
	kill(hog, SIGCONT);
	while (*hogging)
		;
	work();
}

static void interrupts(void)
{
	struct fixture_run run = { .op = FIXTURE_IRQ, .count = 30, .spin_ns = 10000000 };
	static int device;

	device = device ?: open(FIXTURE_DEVICE, O_RDONLY);
	assert(!ioctl(device, FIXTURE_IOC_RUN, &run));
	work();
}

/* The memory stays until the end: to give it back would be a second kind of trouble. */
static void faults(void)
{
	char *pages = mmap(NULL, STORM_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	assert(pages != MAP_FAILED);
	for (long at = 0; at < STORM_BYTES; at += 4096)
		pages[at] = 1;
	work();
}

static const struct trouble {
	const char *name;
	void (*step)(void);
} troubles[] = {
	{ "neighbour", neighbour },
	{ "interrupts", interrupts },
	{ "faults", faults },
	{ "imbalance", much_work },
};

static double step(void (*compute)(void), int rank, int size)
{
	double start = MPI_Wtime(), value = 0;

	KTAU_SCOPE("step");
	compute();
	MPI_Sendrecv_replace(&value, 1, MPI_DOUBLE, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
			     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	return MPI_Wtime() - start;
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	assert(!sched_setaffinity(0, sizeof(set), &set));
}

int main(int argc, char **argv)
{
	const struct trouble *trouble = troubles;
	double slowdown = 0;
	int rank, size;

	assert(argc == 4);
	while (strcmp(trouble->name, argv[1]))
		assert(++trouble < troubles + sizeof(troubles) / sizeof(*troubles));
	turns = atol(argv[3]);
	if (trouble->step == neighbour)
		start_hog();

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	pin(rank);
	MPI_Barrier(MPI_COMM_WORLD);

	for (int pair = 0; pair < atoi(argv[2]); pair++) {
		slowdown -= step(work, rank, size);
		slowdown += step(rank == size - 1 ? trouble->step : work, rank, size);
	}
	if (rank == 0)
		printf("slowdown %.0f\n", slowdown * 1e9);
	return MPI_Finalize();
}
