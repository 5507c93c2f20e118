// SPDX-License-Identifier: GPL-2.0

#include "slowest.h"

void ktau_slowest_forget(struct ktau_slowest *s)
{
	s->busy = false;
	s->culprits.count = 0;
	s->open = (struct ktau_slow_row){};
}

/* Insert a call that took longer than the floor. */
void ktau_slowest_keep(struct ktau_slowest *s, u32 cell, u64 index, u64 start_ns, u64 incl_ns)
{
	struct ktau_slow_row *row;

	if (s->count < KTAU_SLOW_CALLS)
		s->count++;
	for (row = &s->rows[s->count - 1]; row > s->rows && row[-1].incl_ns < incl_ns; row--)
		row[0] = row[-1];

	*row = s->open;
	row->cell = cell;
	row->culprit = ktau_tally_main(&s->culprits, &row->culprit_ns);
	row->index = index;
	row->start_ns = start_ns;
	row->incl_ns = incl_ns;

	s->floor_ns = s->rows[KTAU_SLOW_CALLS - 1].incl_ns;
}
