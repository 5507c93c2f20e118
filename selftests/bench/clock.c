// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* The number that @format takes from the first line of @path that it fits, or -1. */
static int64_t find_number(const char *path, const char *format)
{
	FILE *file = fopen(path, "r");
	int64_t number = -1;
	char line[256];

	if (!file)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), file) && sscanf(line, format, &number) != 1)
		;
	fclose(file);
	return number;
}

/* The time for which tasks have run. The scheduler adds a task's share when it leaves the CPU. */
static uint64_t running_ns(void)
{
	int64_t ns;

	usleep(100);
	ns = find_number("/proc/schedstat", "cpu0 %*u %*u %*u %*u %*u %*u %" SCNd64);
	if (ns <= 0)
		errx(1, "neither /proc/timer_list nor /proc/schedstat tells how long the CPU was idle");
	return ns;
}

uint64_t busy_ns(void)
{
	int64_t idle = 0;

	if (getenv("KTAU_BENCH_ICOUNT"))
		idle = find_number("/proc/timer_list", " .idle_sleeptime : %" SCNd64);
	/* Later kernels do not show it there. */
	return idle < 0 ? running_ns() : now_ns() - idle;
}
