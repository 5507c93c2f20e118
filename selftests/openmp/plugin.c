// SPDX-License-Identifier: GPL-2.0
/* A library that brings OpenMP with it, as Python's packages do. The build gives it a NAME. */
#include <omp.h>

#define SUM		+
#define SOLVE(name)	SOLVE_(name)
#define SOLVE_(name)	solve_##name

int plugin_run(void);

/* The sum is right only if each thread's number comes from the runtime that started the thread. */
static __attribute__((noinline)) int SOLVE(NAME)(void)
{
	int sum = 0;

#pragma omp parallel num_threads(3) reduction(SUM : sum)
	{
#pragma omp barrier
		sum += 1 << omp_get_thread_num();
	}
	return sum;
}

/* The loader holds its lock meanwhile. */
static __attribute__((constructor)) void start(void)
{
	SOLVE(NAME)();
}

int plugin_run(void)
{
	return SOLVE(NAME)();
}
