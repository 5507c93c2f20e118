// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "bench.h"

#define TIMER_LIST "/proc/timer_list"

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static uint64_t idle_ns(void)
{
	FILE *file = fopen(TIMER_LIST, "r");
	char line[256];
	uint64_t idle;

	if (!file)
		err(1, TIMER_LIST);
	do {
		if (!fgets(line, sizeof(line), file))
			errx(1, TIMER_LIST " has no idle_sleeptime");
	} while (sscanf(line, " .idle_sleeptime : %" SCNu64, &idle) != 1);
	fclose(file);
	return idle;
}

uint64_t busy_ns(void)
{
	uint64_t idle = getenv("KTAU_BENCH_ICOUNT") ? idle_ns() : 0;

	return now_ns() - idle;
}
