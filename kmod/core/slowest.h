/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's longest system calls. */
#ifndef KTAU_SLOWEST_H
#define KTAU_SLOWEST_H

#include "culprits.h"

#define KTAU_SLOW_WAITS	4

/* Idle calls keep no more than this many rows from others that take more than KTAU_SLOW_NS. */
#define KTAU_SLOW_IDLE	3
#define KTAU_SLOW_NS	1000000

struct ktau_slowest {
	u64 floor_ns;		/* a call must take longer than this to be kept */
	u32 count;

	/* What has ended since the latest system call began. Mostly nothing has. */
	bool busy;
	struct ktau_slow_row open;
	struct ktau_tally culprits;
	struct ktau_tally waits;

	/* The last of each is used only while a call is inserted. */
	struct ktau_slow_row rows[KTAU_SLOW_CALLS + 1];
	struct ktau_part parts[KTAU_SLOW_CALLS + 1][KTAU_SLOW_WAITS];
	bool idle[KTAU_SLOW_CALLS + 1];
};

void ktau_slowest_keep(struct ktau_slowest *s, u32 cell, u64 index, u64 start_ns, u64 incl_ns,
		       bool idle);

/* A system call begins. Only these fields of the open row are ever written. */
static __always_inline void ktau_slowest_forget(struct ktau_slowest *s)
{
	s->busy = false;
	s->culprits.count = 0;
	s->waits.count = 0;
	s->open.faults = 0;
	__builtin_memset(s->open.excl_ns, 0, sizeof(s->open.excl_ns));
	s->open.throttled_ns = 0;
	s->open.reclaim_ns = 0;
}

static __always_inline void ktau_slowest_blame(struct ktau_slowest *s, u32 culprit, u64 ns)
{
	s->busy = true;
	ktau_tally_add(&s->culprits, culprit, ns);
}

#endif /* KTAU_SLOWEST_H */
