// SPDX-License-Identifier: GPL-2.0

#include "tally.h"

/* The slow side of ktau_tally_add(). */
void ktau_tally_add_more(struct ktau_tally *tally, u32 cell, u64 ns)
{
	struct ktau_part *part, *least = tally->parts, *end = tally->parts + tally->count;

	for (part = tally->parts; part < end; part++) {
		if (part->cell == cell) {
			part->calls++;
			part->excl_ns += ns;
			return;
		}
	}
	if (tally->count < KTAU_TALLY_SIZE) {
		tally->count++;
		least = end;
	} else {
		for (part = tally->parts; part < end; part++)
			least = part->excl_ns < least->excl_ns ? part : least;
	}
	*least = (struct ktau_part){ cell, 1, ns };
}

/* Put @part among the @count of @top, which has @room, most time first. Returns the new count. */
u32 ktau_parts_rank(struct ktau_part *top, u32 count, u32 room, struct ktau_part part)
{
	u32 i;

	for (i = count; i && top[i - 1].excl_ns < part.excl_ns; i--)
		if (i < room)
			top[i] = top[i - 1];
	if (i < room)
		top[i] = part;
	return min(count + 1, room);
}

/* Store the parts with most time, and return how many. */
u32 ktau_tally_top(const struct ktau_tally *tally, struct ktau_part *top, u32 room)
{
	u32 i, count = 0;

	for (i = 0; i < tally->count; i++)
		count = ktau_parts_rank(top, count, room, tally->parts[i]);
	return count;
}
