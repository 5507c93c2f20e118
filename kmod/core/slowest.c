// SPDX-License-Identifier: GPL-2.0

#include "slowest.h"

static void ktau_slowest_move(struct ktau_slowest *s, u32 to, u32 from)
{
	s->rows[to] = s->rows[from];
	s->idle[to] = s->idle[from];
	memcpy(s->parts[to], s->parts[from], sizeof(s->parts[to]));
}

/* The shortest of the idle calls, if they have more than their share of the rows; else 0. */
static u32 ktau_slowest_spare(const struct ktau_slowest *s)
{
	u32 i, count = 0, spare = 0;

	for (i = 0; i < s->count; i++)
		if (s->idle[i] && ++count > KTAU_SLOW_IDLE)
			spare = i;
	return spare;
}

/* There is one row too many. */
static void ktau_slowest_drop(struct ktau_slowest *s)
{
	u32 i = ktau_slowest_spare(s);

	s->count--;
	if (i && s->rows[s->count].incl_ns > KTAU_SLOW_NS)
		for (; i < s->count; i++)
			ktau_slowest_move(s, i, i + 1);
}

/* Insert a call that took longer than the floor. @idle says whether the latest sleep was. */
void ktau_slowest_keep(struct ktau_slowest *s, u32 cell, u64 index, u64 start_ns, u64 incl_ns,
		       bool idle)
{
	struct ktau_part culprit = ktau_tally_main(&s->culprits);
	struct ktau_slow_row *row;
	u32 i;

	for (i = s->count++; i && s->rows[i - 1].incl_ns < incl_ns; i--)
		ktau_slowest_move(s, i, i - 1);

	row = &s->rows[i];
	*row = s->open;
	row->cell = cell;
	row->culprit = culprit.cell;
	row->culprit_ns = culprit.excl_ns;
	row->nr_parts = ktau_tally_top(&s->waits, s->parts[i], KTAU_SLOW_WAITS);
	row->index = index;
	row->start_ns = start_ns;
	row->incl_ns = incl_ns;
	s->idle[i] = idle && row->excl_ns[KTAU_EV_BLOCKED] > incl_ns / 2;

	if (s->count > KTAU_SLOW_CALLS)
		ktau_slowest_drop(s);
	s->floor_ns = s->rows[KTAU_SLOW_CALLS - 1].incl_ns;
	if (s->floor_ns > KTAU_SLOW_NS && ktau_slowest_spare(s))
		s->floor_ns = KTAU_SLOW_NS;
}
