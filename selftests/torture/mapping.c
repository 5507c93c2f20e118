// SPDX-License-Identifier: GPL-2.0
/* What a worker checks in the container that it has mapped. */

#include <sys/mman.h>
#include <unistd.h>

#include "actor.h"
#include "fixture.h"
#include "storm.h"

/* Anyone may end the cover meanwhile. If nobody has, the counts are exact. */
static bool count_own_calls(struct raw_watch *watch, const struct ktau_container *container,
			    bool count_leaves)
{
	const volatile struct ktau_cell *cells = raw_cells(container);
	uint32_t getppid = raw_cell(watch, "sys_getppid"), leaf = watch->info.nr_fixed;
	uint64_t calls = cells[getppid].calls, leaves = count_leaves ? cells[leaf].calls : 0;
	uint64_t count = 1 + below(20);

	job_getppid(count);
	job_nest(count);
	calls = cells[getppid].calls - calls;
	leaves = count_leaves ? cells[leaf].calls - leaves : 6 * count;
	if (*(const volatile __u64 *)&container->end_ns)
		return false;
	if (calls != count || leaves != 6 * count)
		give_up("%lu rounds gave %lu calls and %lu leaves", count, calls, leaves);
	return true;
}

static void check_conservation(const struct raw_watch *watch, const struct ktau_container *container)
{
	uint32_t end_of_waits = container->first_wait + container->nr_waits;
	uint32_t count = MAX(watch->info.nr_events, end_of_waits);
	g_autofree struct ktau_cell *cells = g_new(struct ktau_cell, count);
	uint64_t elapsed_ns = raw_read(container, cells, count) - container->start_ns;
	uint64_t sum_ns = 0, waits_ns = 0;

	for (uint32_t cell = 0; cell < watch->info.nr_events; cell++) {
		if (cell < KTAU_EV_SUM_SYSCALL || cell > KTAU_EV_SUM_KERNEL)
			sum_ns += cells[cell].excl_ns;
	}
	if (sum_ns != elapsed_ns)
		give_up("the mapped cells add up to %lu ns of %lu", sum_ns, elapsed_ns);
	for (uint32_t cell = container->first_wait; cell < end_of_waits; cell++)
		waits_ns += cells[cell].excl_ns;
	if (container->nr_waits && waits_ns != cells[KTAU_EV_BLOCKED].excl_ns)
		give_up("the mapped waits add up to %lu ns of %llu", waits_ns,
			cells[KTAU_EV_BLOCKED].excl_ns);
}

/* Any value is harmless. */
static void give_hints(const struct raw_watch *watch)
{
	volatile struct ktau_hints *hints = AT_RISK(mmap(NULL, getpagesize(), PROT_WRITE, MAP_SHARED,
							 watch->fd, KTAU_OFF_CONTROL));

	if (hints == MAP_FAILED)
		return;
	hints->ack = below(100);
	hints->quiet = below(2);
	hints->context = one_in(2) ? (uintptr_t)board : any_number();
	move_work();
	hints->quiet = 0;
	munmap((void *)hints, getpagesize());
}

bool check_container(struct raw_watch *watch, const struct ktau_container *container,
		     bool count_leaves)
{
	bool lasted;

	give_hints(watch);
	lasted = count_own_calls(watch, container, count_leaves);
	check_conservation(watch, container);
	return lasted;
}
