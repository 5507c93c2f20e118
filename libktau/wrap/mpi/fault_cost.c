// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <linux/ktau.h>

#include "fault_cost.h"

#define TRIALS	31

static uint64_t cost_ns;

/* End a lap, and return its time outside user. */
static uint64_t lap_kernel_ns(void)
{
	struct ktau_share share;
	uint64_t now_ns, ns = 0;

	while (ktau_lap_shares(&now_ns, &share, 1))
		if (share.cell == KTAU_EV_SUM_KERNEL || share.cell == KTAU_EV_SUM_SCHEDULE)
			ns += share.gain.excl_ns;
	return ns;
}

static int64_t trial(volatile char *page)
{
	uint64_t start_ns, end_ns;

	lap_kernel_ns();
	start_ns = ktau_now();
	*page = 1;
	end_ns = ktau_now();
	return end_ns - start_ns - lap_kernel_ns();
}

static int ascending(const void *left, const void *right)
{
	const int64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

void fault_cost_measure(void)
{
	size_t page_bytes = sysconf(_SC_PAGESIZE);
	int64_t costs[TRIALS];
	char *pages;

	if (!(ktau_status() & KTAU_STATUS_KERNEL))
		return;
	pages = mmap(NULL, TRIALS * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	if (pages == MAP_FAILED)
		return;
	for (int i = 0; i < TRIALS; i++)
		costs[i] = trial(pages + i * page_bytes);
	munmap(pages, TRIALS * page_bytes);
	qsort(costs, TRIALS, sizeof(*costs), ascending);
	cost_ns = MAX(costs[TRIALS / 2], 0);
}

/*
 * A fault within a system call has no trap from user mode. The share of the others is estimated
 * from their time.
 */
uint64_t fault_cost_of(const struct ktau_reading *gains)
{
	const struct ktau_reading *faults = &gains[KTAU_EV_FAULT];
	double outside_ns = (double)gains[KTAU_EV_SUM_KERNEL].incl_ns -
			    gains[KTAU_EV_SUM_SYSCALL].incl_ns;

	if (!faults->incl_ns || outside_ns <= 0)
		return 0;
	return faults->calls * cost_ns * MIN(outside_ns / faults->incl_ns, 1);
}
