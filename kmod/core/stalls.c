// SPDX-License-Identifier: GPL-2.0
/* A thread's longest stretches from the end of one idle wait to the start of the next. */

#include "account.h"

/* A shorter one is not worth its place in a recording. */
#define KTAU_STALL_MIN_NS	100000

#define KTAU_STALL_SYSCALLS	5
#define KTAU_STALL_WAITS	4
#define KTAU_STALL_CULPRITS	4

static_assert(KTAU_STALL_EVENTS + 1 + KTAU_STALL_SYSCALLS + KTAU_STALL_WAITS + KTAU_STALL_CULPRITS ==
	      KTAU_STALL_PARTS);

/* The events from blocked to fault, and then those from throttled to reclaim. */
static __always_inline u32 ktau_stall_event(const struct ktau_account *a, u32 index)
{
	return index < KTAU_EV_FAULT ? KTAU_EV_BLOCKED + index :
				       a->plan->first_extra + index - KTAU_EV_FAULT;
}

/* An idle wait has just been left, at @now. */
void ktau_stall_begin(struct ktau_account *a, u64 now)
{
	const struct ktau_cell *first = &a->shared->cells[KTAU_EV_BLOCKED];
	const struct ktau_cell *extra = &a->shared->cells[a->plan->first_extra];
	struct ktau_stalls *s = &a->waits->stalls;
	u32 i;

	s->epoch++;
	s->start_ns = now;
	s->kernel_ns = ktau_account_kernel_ns(a, now);
	s->waits.count = 0;
	s->culprits.count = 0;
#pragma GCC unroll 16
	for (i = 0; i < KTAU_STALL_EVENTS; i++) {
		const struct ktau_cell *cell = i < KTAU_EV_FAULT ? first + i : extra + i - KTAU_EV_FAULT;

		s->before[i].calls = cell->calls;
		s->before[i].excl_ns = cell->excl_ns;
	}
}

/* Returns the kernel's time that these events leave over. */
static u64 ktau_stall_add_events(const struct ktau_account *a, struct ktau_stall *stall, u64 kernel_ns)
{
	const struct ktau_stalls *s = &a->waits->stalls;
	u32 i;

	stall->parts[stall->row.nr_parts++] = (struct ktau_part){ KTAU_EV_SUM_KERNEL, 0, kernel_ns };
	for (i = 0; i < KTAU_STALL_EVENTS; i++) {
		u32 event = ktau_stall_event(a, i);
		const struct ktau_cell *cell = &a->shared->cells[event];
		struct ktau_part part = { event, cell->calls - s->before[i].calls,
					  cell->excl_ns - s->before[i].excl_ns };

		if (!ktau_cell_is_wait(a, event)) {
			part.excl_ns = min(part.excl_ns, kernel_ns);
			kernel_ns -= part.excl_ns;
		}
		if (part.excl_ns)
			stall->parts[stall->row.nr_parts++] = part;
	}
	return kernel_ns;
}

/* The call of the first idle wait ended within the stretch, but began before: hence the limit. */
static void ktau_stall_add_syscalls(const struct ktau_account *a, struct ktau_stall *stall, u64 limit_ns)
{
	struct ktau_part *top = stall->parts + stall->row.nr_parts;
	u32 i, count = 0;

	for (i = KTAU_EV_FIRST_SYSCALL; i < a->plan->first_extra; i++) {
		const struct ktau_histogram *h = a->waits->histograms[i];
		const struct ktau_cell *cell = &a->shared->cells[i];

		if (h && h->epoch == a->waits->stalls.epoch)
			count = ktau_parts_rank(top, count, KTAU_STALL_SYSCALLS,
						(struct ktau_part){ i, cell->calls - h->calls_before,
								    cell->excl_ns - h->ns_before });
	}
	for (i = 0; i < count; i++) {
		top[i].excl_ns = min(top[i].excl_ns, limit_ns);
		limit_ns -= top[i].excl_ns;
	}
	stall->row.nr_parts += count;
}

static noinline void ktau_stall_keep(struct ktau_account *a, u64 ns)
{
	struct ktau_stalls *s = &a->waits->stalls;
	u64 kernel_ns = ktau_account_kernel_ns(a, a->top->start_ns) - s->kernel_ns;
	struct ktau_stall *stall;

	if (s->count < KTAU_STALLS)
		s->count++;
	for (stall = &s->longest[s->count - 1]; stall > s->longest && stall[-1].row.incl_ns < ns; stall--)
		stall[0] = stall[-1];

	stall->row = (struct ktau_stall_row){ .index = s->epoch - 1, .start_ns = s->start_ns,
					      .incl_ns = ns };
	ktau_stall_add_syscalls(a, stall, ktau_stall_add_events(a, stall, kernel_ns));
	stall->row.nr_parts += ktau_tally_top(&s->waits, stall->parts + stall->row.nr_parts,
					      KTAU_STALL_WAITS);
	stall->row.nr_parts += ktau_tally_top(&s->culprits, stall->parts + stall->row.nr_parts,
					      KTAU_STALL_CULPRITS);
}

/* The innermost frame is an idle wait that has just begun. */
void ktau_stall_end(struct ktau_account *a)
{
	const struct ktau_stalls *s = &a->waits->stalls;
	u64 ns = a->top->start_ns - s->start_ns;

	if (ns >= KTAU_STALL_MIN_NS && ns > s->longest[KTAU_STALLS - 1].row.incl_ns && s->epoch)
		ktau_stall_keep(a, ns);
}
