// SPDX-License-Identifier: GPL-2.0
/*
 * loads STEPS LOAD...: a team with one thread for each LOAD does that in each step, and the program
 * prints how many nanoseconds the steps took. A LOAD is milliseconds and a letter:
 *
 *	c  on the CPU		s  asleep		w  in write()
 *	l  asleep in a critical section		r  asleep, in one step of as many as there are threads
 *
 * $PAUSE_MS is slept between the steps and after the last. With $KILLED the program then dies. If
 * it is built with MPI, the ranks meet after each step.
 */
#include <err.h>
#include <fcntl.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

#define MS_NS	1000000L

/* The kernel takes a while to mix in what is written here. */
static int sink;

static long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS_NS + now.tv_nsec;
}

static void compute(void)
{
	for (volatile int i = 0; i < 20000; i++)
		;
}

static void write_much(void)
{
	static char block[1 << 16];

	if (write(sink, block, sizeof(block)) < 0)
		err(1, "write");
}

static void repeat(void (*action)(void), long ms)
{
	long end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + ms * MS_NS;

	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		action();
}

static void bear(const char *load, int step)
{
	char *kind;
	long ms = strtol(load, &kind, 10);

	if (*kind == 'c' || *kind == 'w') {
		repeat(*kind == 'c' ? compute : write_much, ms);
	} else if (*kind == 'l') {
#pragma omp critical
		usleep(1000 * ms);
	} else if (*kind == 's' || step % omp_get_num_threads() == omp_get_thread_num()) {
		usleep(1000 * ms);
	}
}

static __attribute__((noinline)) void solve(int step, int threads, char **loads)
{
#pragma omp parallel for schedule(static) num_threads(threads)	/* place: solve */
	for (int i = 0; i < threads; i++)
		bear(loads[i], step);
}

int main(int argc, char **argv)
{
	long pause_ms = atol(getenv("PAUSE_MS") ?: "0"), start_ns;

	if (argc < 3)
		errx(2, "give the steps and the loads");
	sink = open("/dev/urandom", O_WRONLY);
#ifdef WITH_MPI
	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){ 0 });
	MPI_Barrier(MPI_COMM_WORLD);
#endif
	start_ns = now_ns(CLOCK_MONOTONIC);
	for (int step = 0; step < atoi(argv[1]); step++) {
		solve(step, argc - 2, argv + 2);
#ifdef WITH_MPI
		MPI_Barrier(MPI_COMM_WORLD);
#endif
		if (pause_ms)
			usleep(1000 * pause_ms);
	}
	printf("%ld\n", now_ns(CLOCK_MONOTONIC) - start_ns);
	if (getenv("KILLED"))
		raise(SIGKILL);
#ifdef WITH_MPI
	MPI_Finalize();
#endif
	return 0;
}
