// SPDX-License-Identifier: GPL-2.0
/*
 * usage: noisy neighbour|interrupts|faults|imbalance|worker PAIRS TURNS
 *
 * Two ranks take steps: TURNS of a loop, an exchange, a reduction. Every second step has the named
 * trouble on rank 1. Prints "slowdown NS": how much longer those steps took than the others, by
 * MPI's clock.
 *
 * Each rank takes a CPU. If there is only one, rank 0 runs as if it had its own: nothing may
 * preempt it, and it naps while MPI waits.
 */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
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
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ktau.h>
#include <mpi.h>

#include "fixtures/kmod/ktau_fixture.h"

#define STORM_BYTES	(64L << 20)
#define POLL_US		20
#define NAP_US		2000

static long turns;
static bool naps;
static volatile sig_atomic_t in_mpi;

static void work(void)
{
	for (volatile long turn = 0; turn < turns; turn++)
		;
}

static void much_work(void)
{
	for (int i = 0; i < 60; i++)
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

static void *run_worker(void *unused)
{
	neighbour();
	return NULL;
}

static void worker(void)
{
	pthread_t thread;

	assert(!pthread_create(&thread, NULL, run_worker, NULL));
	pthread_join(thread, NULL);
}

static void interrupts(void)
{
	struct fixture_run run = { .op = FIXTURE_IRQ, .count = 300, .spin_ns = turns };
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
	madvise(pages, STORM_BYTES, MADV_NOHUGEPAGE);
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
	{ "worker", worker },
};

/* Naps would make KTAU's own work, which waits for no one, a hundred times longer. */
static void nap(int number)
{
	int saved_errno = errno;

	/* A signal may be on its way when the alarm is cancelled. */
	if (!in_mpi)
		return;
	if (!(ktau_status() & KTAU_STATUS_OWN_WORK))
		usleep(NAP_US);
	ualarm(POLL_US, 0);
	errno = saved_errno;
}

static double step(void (*compute)(void), int rank)
{
	double start = MPI_Wtime(), value = 0;

	KTAU_SCOPE("step");
	compute();
	in_mpi = true;
	ualarm(naps ? POLL_US : 0, 0);
	MPI_Sendrecv_replace(&value, 1, MPI_DOUBLE, !rank, 0, !rank, 0, MPI_COMM_WORLD,
			     MPI_STATUS_IGNORE);
	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	in_mpi = false;
	ualarm(0, 0);
	return MPI_Wtime() - start;
}

static void take_cpu(int rank)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(rank % get_nprocs(), &set);
	assert(!sched_setaffinity(0, sizeof(set), &set));
	naps = rank == 0 && get_nprocs() == 1;
	if (naps) {
		signal(SIGALRM, nap);
		assert(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	}
}

int main(int argc, char **argv)
{
	const struct trouble *trouble = troubles;
	double slowdown = 0;
	int rank;

	assert(argc == 4);
	while (strcmp(trouble->name, argv[1])) {
		trouble++;
		assert(trouble < troubles + sizeof(troubles) / sizeof(*troubles));
	}
	turns = atol(argv[3]);
	if (trouble->step == neighbour || trouble->step == worker)
		start_hog();

	/* No step may wait for code to be read. */
	assert(!mlockall(MCL_CURRENT));
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	take_cpu(rank);
	step(work, rank);

	for (int pair = 0; pair < atoi(argv[2]); pair++) {
		slowdown -= step(work, rank);
		slowdown += step(rank ? trouble->step : work, rank);
	}
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){});
	if (rank)
		printf("slowdown %.0f\n", slowdown * 1e9);
	return MPI_Finalize();
}
