// SPDX-License-Identifier: GPL-2.0

#include "slowest.h"

void ktau_slowest_forget(struct ktau_slowest *s)
{
	s->busy = false;
	s->culprits.count = 0;
	s->waits.count = 0;
	s->open = (struct ktau_slow_row){};
}

/* Insert a call that took longer than the floor. */
void ktau_slowest_keep(struct ktau_slowest *s, u32 cell, u64 index, u64 start_ns, u64 incl_ns)
{
	struct ktau_part culprit = ktau_tally_main(&s->culprits);
	struct ktau_slow_row *row;
	u32 i;

	if (s->count < KTAU_SLOW_CALLS)
		s->count++;
	for (i = s->count - 1; i && s->rows[i - 1].incl_ns < incl_ns; i--) {
		s->rows[i] = s->rows[i - 1];
		memcpy(s->parts[i], s->parts[i - 1], sizeof(s->parts[i]));
	}

	row = &s->rows[i];
	*row = s->open;
	row->cell = cell;
	row->culprit = culprit.cell;
	row->culprit_ns = culprit.excl_ns;
	row->nr_parts = ktau_tally_top(&s->waits, s->parts[i], KTAU_SLOW_WAITS);
	row->index = index;
	row->start_ns = start_ns;
	row->incl_ns = incl_ns;

	s->floor_ns = s->rows[KTAU_SLOW_CALLS - 1].incl_ns;
}
