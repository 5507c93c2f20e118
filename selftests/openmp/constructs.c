// SPDX-License-Identifier: GPL-2.0
/*
 * Each construct of OpenMP, a known number of times. A comment "KIND: N" says that all threads
 * together make N calls of the region of that kind, in that function and at that line. "gcc KIND"
 * and "clang KIND" hold for one compiler. The program prints what it computed.
 */
#include <omp.h>
#include <stdio.h>

#define THREADS	3
#define ROUNDS	5
#define ITEMS	12
#define APART	__attribute__((noinline))

static long total;

static APART void add(long n)
{
	__atomic_fetch_add(&total, n, __ATOMIC_RELAXED);
}

static APART void regions(int n)
{
#pragma omp parallel num_threads(THREADS)	/* parallel: 15, fork: 5, parallel barrier: 15 */
	{
		add(n);
#pragma omp barrier				/* barrier: 15 */
		add(2);
	}
#pragma omp parallel if (n < 0)			/* parallel: 5 */
	add(n);
}

static APART void loops(int n)
{
#pragma omp parallel num_threads(THREADS)	/* parallel: 15, fork: 5, parallel barrier: 15 */
	{
#pragma omp for schedule(dynamic)		/* for: 15, for barrier: 15 */
		for (int i = 0; i < n; i++)
			add(i);
#pragma omp for schedule(guided) nowait		/* for: 15 */
		for (unsigned long long i = 0; i < (unsigned long long)n; i++)
			add(i);
#pragma omp for schedule(static)	/* clang for: 15, clang for barrier: 15, gcc barrier: 15 */
		for (int i = 0; i < n; i++)
			add(i);
#pragma omp for schedule(runtime) ordered	/* for: 15, for barrier: 15 */
		for (int i = 0; i < n; i++) {
#pragma omp ordered				/* ordered wait: 60, ordered: 60 */
			add(i);
		}
#pragma omp sections				/* sections: 15, sections barrier: 15 */
		{
#pragma omp section
			add(3);
#pragma omp section
			add(4);
		}
#pragma omp single				/* clang single: 5, clang single barrier: 15, gcc barrier: 15 */
		add(5);
		add(1);
	}
}

/* Clang gives the loop of a combined construct either of its two lines, so they are one. */
#define for_each_in_parallel(i) \
	_Pragma("omp parallel for schedule(dynamic) num_threads(3)") \
	for (int i = 0; i < ITEMS; i++)

static APART void combined(int n)
{
	for_each_in_parallel(i)			/* parallel: 15, fork: 5, for: 15, parallel barrier: 15 */
		add(n);
	add(1);
}

static APART void locks(int n)
{
	omp_nest_lock_t nest;
	omp_lock_t lock, taken;

	omp_init_lock(&lock);
	omp_init_lock(&taken);
	omp_init_nest_lock(&nest);
	omp_set_lock(&taken);			/* lock wait: 5 */
#pragma omp parallel num_threads(THREADS)	/* parallel: 15, fork: 5, parallel barrier: 15 */
	{
#pragma omp critical				/* critical wait: 15, critical: 15 */
		add(n);
#pragma omp critical(named)			/* critical wait: 15, critical: 15 */
		add(2);
		add(omp_test_lock(&taken));
		omp_set_lock(&lock);		/* lock wait: 15 */
		omp_set_nest_lock(&nest);	/* lock wait: 15 */
		omp_unset_lock(&lock);
		omp_set_nest_lock(&nest);	/* lock wait: 15 */
		omp_unset_nest_lock(&nest);
		omp_unset_nest_lock(&nest);
	}
	omp_unset_lock(&taken);
}

static APART void tasks(int n)
{
#pragma omp parallel num_threads(THREADS)	/* parallel: 15, fork: 5, parallel barrier: 15 */
	{
#pragma omp task				/* task: 15 */
		add(n);
#pragma omp task if (0)				/* task: 15 */
		add(2);
#pragma omp taskwait				/* taskwait: 15 */
#pragma omp taskloop num_tasks(4) nogroup	/* taskloop: 15, task: 60 */
		for (int i = 0; i < n; i++)
			add(i);
#pragma omp task				/* task: 15 */
		add(3);
		add(1);
	}
	add(1);
}

static APART void group(int n)
{
#pragma omp parallel num_threads(THREADS)	/* parallel: 15, fork: 5, parallel barrier: 15 */
	{
#pragma omp taskgroup				/* taskgroup wait: 15 */
#pragma omp task				/* task: 15 */
		add(n);
		add(1);
	}
	add(1);
}

int main(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		regions(ITEMS);
		loops(ITEMS);
		combined(ITEMS);
		locks(ITEMS);
		tasks(ITEMS);
		group(ITEMS);
	}
	printf("%ld\n", total);
	return 0;
}
