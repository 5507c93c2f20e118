// SPDX-License-Identifier: GPL-2.0
/* nesting CASE: constructs that are hard to keep nested. Each case prints a sum that never varies. */
#include <err.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS	10
#define SUM	+

static long total;

static __attribute__((noinline)) void add(long n)
{
	__atomic_fetch_add(&total, n, __ATOMIC_RELAXED);
}

static void nested(void)
{
	omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
	{
#pragma omp parallel num_threads(3)
		{
#pragma omp parallel num_threads(2)
			add(omp_get_level() + omp_get_ancestor_thread_num(2));
#pragma omp barrier
			add(1);
		}
		add(1);
	}
}

static void untied(void)
{
#pragma omp parallel num_threads(3)
#pragma omp single
	for (int i = 0; i < 20; i++) {
#pragma omp task untied
		{
			add(i);
#pragma omp taskyield
#pragma omp task
			add(1);
#pragma omp taskwait
			add(2);
		}
	}
}

static void descend(int depth)
{
	add(1);
#pragma omp task if (0)
	if (depth)
		descend(depth - 1);
#pragma omp taskwait
	add(1);
}

static void deep(void)
{
#pragma omp parallel num_threads(2)
	descend(300);
}

static void cancelled(void)
{
	add(omp_get_cancellation());
#pragma omp parallel num_threads(3)
#pragma omp for schedule(static)
	for (int i = 0; i < 100; i++) {
#pragma omp cancel for if (i == 5)
	}
#pragma omp parallel num_threads(3)
#pragma omp sections
	{
#pragma omp section
		{
#pragma omp cancel sections
		}
#pragma omp section
		add(0);
	}
#pragma omp parallel num_threads(3)
#pragma omp taskgroup
	for (int i = 0; i < 20; i++) {
#pragma omp task
		{
#pragma omp cancel taskgroup if (i == 3)
		}
	}
#pragma omp parallel num_threads(3)
	{
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
		add(1000);
	}
}

/* LLVM 14 hangs or aborts on this by itself. */
static void cancelled_dynamic(void)
{
	add(omp_get_cancellation());
#pragma omp parallel num_threads(3)
	{
#pragma omp for schedule(dynamic)
		for (int i = 0; i < 100; i++) {
#pragma omp cancel for if (i == 5)
		}
		add(1);
	}
}

/* For these GCC's runtime reads or writes the data that the compiler passes. */
static void data(void)
{
	long sum = 0, last = 0;
	double wide = 0, other = 0;

#pragma omp parallel num_threads(3) reduction(task, SUM : sum)
	{
		long copied;

#pragma omp single copyprivate(copied)
		copied = 7;
#pragma omp task in_reduction(SUM : sum) firstprivate(copied)
		sum += copied;
	}
#pragma omp parallel num_threads(3) reduction(SUM : wide, other)
	{
#pragma omp single
#pragma omp taskloop reduction(SUM : sum) grainsize(3)
		for (int i = 0; i < 30; i++)
			sum += i;
#pragma omp for ordered(1) schedule(dynamic)
		for (int i = 1; i < 20; i++) {
#pragma omp ordered depend(sink : i - 1)
			last = 2 * last + i % 2;
#pragma omp ordered depend(source)
		}
		wide += 2;
		other += 1;
	}
	add(sum + last + wide + other);
}

/* Each thread holds the lock until the others sleep on it. The alarm ends a run that hangs. */
static void contended(void)
{
	omp_nest_lock_t lock;

	alarm(30);
	omp_init_nest_lock(&lock);
#pragma omp parallel num_threads(3)
	{
		omp_set_nest_lock(&lock);
		usleep(5000);
		add(omp_test_nest_lock(&lock));
		omp_unset_nest_lock(&lock);
		omp_unset_nest_lock(&lock);
	}
	omp_destroy_nest_lock(&lock);
}

static void sizes(void)
{
	for (int size = 1; size < 7; size++) {
#pragma omp parallel num_threads(size * 5 % 7)
		add(omp_get_thread_num());
	}
}

static void *run_sizes(void *unused)
{
	sizes();
	return NULL;
}

static void primaries(void)
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, run_sizes, NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

static void league(void)
{
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(2)
	if (!omp_get_thread_num())
		add(omp_get_team_num() + 1);
}

/* GCC's runtime cannot go on after a fork, so only the child has a team. */
static void forked(void)
{
	int status;

	if (!fork()) {
		sizes();
		_exit(total);
	}
	wait(&status);
	add(WEXITSTATUS(status));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "nested", nested }, { "untied", untied }, { "deep", deep }, { "cancelled", cancelled },
		{ "data", data }, { "sizes", sizes }, { "primaries", primaries }, { "league", league },
		{ "forked", forked }, { "cancelled_dynamic", cancelled_dynamic },
		{ "contended", contended },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(argv[1], cases[i].name))
			continue;
		for (int round = 0; round < ROUNDS; round++)
			cases[i].run();
		printf("%ld\n", total);
		return 0;
	}
	errx(2, "name a case");
}
