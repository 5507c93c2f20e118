// SPDX-License-Identifier: GPL-2.0
/*
 * threads COUNT: print the KiB that the whole machine gives up for each live thread that has been
 * through a region, as /proc/meminfo sees it. "user" is anonymous memory and the page cache, shared
 * memory included; "kernel" is all the rest.
 */
#include <err.h>
#include <ktau.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STACK_BYTES (256 << 10)

static pthread_barrier_t started, measured;

static long counter_kib(const char *wanted)
{
	FILE *file = fopen("/proc/meminfo", "r");
	char name[64];
	long kib;

	if (!file)
		err(1, "/proc/meminfo");
	do {
		if (fscanf(file, " %63[^:]: %ld%*[^\n]", name, &kib) != 2)
			errx(1, "/proc/meminfo has no %s", wanted);
	} while (strcmp(name, wanted));
	fclose(file);
	return kib;
}

/* MemFree leaves out the free pages that wait on per-CPU lists, which come to many MiB. */
static long free_kib(void)
{
	FILE *file = fopen("/proc/zoneinfo", "r");
	long pages = 0, count;
	char line[256];

	if (!file)
		err(1, "/proc/zoneinfo");
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, " count: %ld", &count) == 1)
			pages += count;
	fclose(file);
	return counter_kib("MemFree") + pages * (getpagesize() / 1024);
}

static long user_kib(void)
{
	return counter_kib("AnonPages") + counter_kib("Cached");
}

static void *work(void *unused)
{
	{
		KTAU_SCOPE("region");

		getppid();
	}
	pthread_barrier_wait(&started);
	pthread_barrier_wait(&measured);
	return NULL;
}

int main(int argc, char **argv)
{
	int count = argc == 2 ? atoi(argv[1]) : 0;
	pthread_attr_t attr;
	pthread_t *threads;
	long user, all;

	if (count < 1)
		errx(2, "usage: threads COUNT");
	threads = calloc(count, sizeof(*threads));
	if (!threads)
		err(1, "calloc");
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	pthread_barrier_init(&started, NULL, count + 1);
	pthread_barrier_init(&measured, NULL, count + 1);

	user = user_kib();
	all = free_kib();
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], &attr, work, NULL))
			errx(1, "cannot start thread %d", i);
	pthread_barrier_wait(&started);
	user = user_kib() - user;
	all -= free_kib();
	pthread_barrier_wait(&measured);

	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	printf("user %.1f\nkernel %.1f\n", (double)user / count, (double)(all - user) / count);
	return 0;
}
