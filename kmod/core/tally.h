/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the cells with most time in one wait, call or stall. When full, it forgets the smallest. */
#ifndef KTAU_TALLY_H
#define KTAU_TALLY_H

#include "port.h"

#define KTAU_TALLY_SIZE	8

struct ktau_tally {
	u32 count;
	struct ktau_part parts[KTAU_TALLY_SIZE];
};

void ktau_tally_add_more(struct ktau_tally *tally, u32 cell, u64 ns);
u32 ktau_parts_rank(struct ktau_part *top, u32 count, u32 room, struct ktau_part part);
u32 ktau_tally_top(const struct ktau_tally *tally, struct ktau_part *top, u32 room);

static __always_inline void ktau_tally_add(struct ktau_tally *tally, u32 cell, u64 ns)
{
	u32 count = tally->count;

	if (count && tally->parts[0].cell == cell) {
		tally->parts[0].calls++;
		tally->parts[0].excl_ns += ns;
	} else if (count > 1) {
		ktau_tally_add_more(tally, cell, ns);
	} else {
		tally->parts[count] = (struct ktau_part){ cell, 1, ns };
		tally->count = count + 1;
	}
}

/* The part with most time; its cell is KTAU_CELL_NONE if there is none. */
static __always_inline struct ktau_part ktau_tally_main(const struct ktau_tally *tally)
{
	struct ktau_part most = { .cell = KTAU_CELL_NONE };

	if (likely(tally->count == 1))
		return tally->parts[0];
	ktau_tally_top(tally, &most, 1);
	return most;
}

#endif /* KTAU_TALLY_H */
