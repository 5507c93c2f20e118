// SPDX-License-Identifier: GPL-2.0
/* A container's mapping, read as <linux/ktau.h> says. */

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "raw.h"

static void *map(struct raw_watch *watch, size_t bytes, int protection, off_t offset)
{
	void *address = mmap(NULL, bytes, protection, MAP_SHARED, watch->fd, offset);

	if (address == MAP_FAILED)
		give_up("mmap: %m");
	return address;
}

const struct ktau_container *raw_map(struct raw_watch *watch)
{
	return map(watch, watch->info.map_bytes, PROT_READ, KTAU_OFF_CONTAINER);
}

struct ktau_hints *raw_map_hints(struct raw_watch *watch)
{
	return map(watch, getpagesize(), PROT_READ | PROT_WRITE, KTAU_OFF_CONTROL);
}

const struct ktau_cell *raw_cells(const struct ktau_container *container)
{
	return (const void *)((const char *)container + container->cells_offset);
}

static uint64_t cycles(void)
{
#ifdef __x86_64__
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
#else
	uint64_t count;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r" (count));
	return count;
#endif
}

uint64_t raw_now(const struct ktau_clock *clock)
{
	if (clock->kind == KTAU_CLOCK_MONOTONIC)
		return now_ns() + clock->offset;
	return (uint64_t)((__uint128_t)cycles() * clock->mult >> 32) + clock->offset;
}

uint64_t raw_read(const struct ktau_container *container, struct ktau_cell *cells, size_t count)
{
	uint64_t now = raw_now(&container->clock), seq;

	do {
		seq = container->seq;
		atomic_signal_fence(memory_order_seq_cst);
		memcpy(cells, raw_cells(container), count * sizeof(*cells));
		if (container->clock.kind == KTAU_CLOCK_CYCLES)
			now = raw_now(&container->clock);
		now = MAX(now, container->last_ns);
		cells[KTAU_EV_USER].excl_ns = now - container->user_base_ns;
		atomic_signal_fence(memory_order_seq_cst);
	} while (container->seq != seq);
	cells[KTAU_EV_USER].incl_ns = cells[KTAU_EV_USER].excl_ns;
	return now;
}
