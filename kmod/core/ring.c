// SPDX-License-Identifier: GPL-2.0
/*
 * An account's ring of slices. Its owner writes, and whoever holds the watch's
 * mutex reads. The last free place is kept for the record that opens a gap.
 */

#include "account.h"

void ktau_ring_init(struct ktau_account *a, struct ktau_slice *slices, u32 count)
{
	a->ring = (struct ktau_ring){ .slices = slices, .mask = count - 1, .stop = count / 2 };
	a->shared->head.ring_offset = a->plan->layout.shared_bytes;
	a->shared->head.ring_slices = count;
}

static void ktau_ring_drop(struct ktau_account *a)
{
	a->lost[KTAU_LOST_SLICES]++;
	a->ring.dropped += a->ring.dropped < U32_MAX;
}

static void ktau_ring_resume(struct ktau_account *a, u64 now)
{
	const struct ktau_frame *f;

	ktau_ring_put(a, now, KTAU_SLICE_RESUME << 28, a->ring.dropped);
	a->ring.dropped = 0;
	for (f = a->frames + 1; f <= a->top; f++)
		ktau_ring_put(a, now, KTAU_SLICE_ENTER << 28 | f->cell, raw_smp_processor_id());
}

/* The slow side of ktau_ring_log(): the ring may be half full, full, or in a gap. */
void ktau_ring_log_stopped(struct ktau_account *a, u64 now, u32 what, u32 arg)
{
	struct ktau_container *c = &a->shared->head;
	/* Pairs with the release in ktau_ring_take(). */
	u64 tail = smp_load_acquire(&c->ring_tail);
	struct ktau_ring *ring = &a->ring;
	u32 half = ring->mask / 2 + 1;

	if (ring->dropped) {
		if (c->ring_head - tail > half) {
			ktau_ring_drop(a);
			return;
		}
		/* An enter is among the open frames; a leave has lost its enter. */
		if (KTAU_SLICE_TYPE(what) == KTAU_SLICE_LEAVE)
			ktau_ring_drop(a);
		ktau_ring_resume(a, now);
	} else if (c->ring_head - tail == ring->mask) {
		ktau_ring_put(a, now, KTAU_SLICE_GAP << 28, 0);
		ktau_ring_drop(a);
	} else {
		ktau_ring_put(a, now, what, arg);
	}

	if (c->ring_head - tail < half) {
		ring->stop = tail + half;
		return;
	}
	ring->stop = ring->dropped ? c->ring_head : tail + ring->mask;
	ring->wake = true;
}

u64 ktau_ring_unread(const struct ktau_account *a)
{
	struct ktau_container *c = &a->shared->head;

	/* Pairs with the release in ktau_ring_put(). */
	return smp_load_acquire(&c->ring_head) - c->ring_tail;
}

/* Take @count of the unread slices. */
void ktau_ring_take(struct ktau_account *a, struct ktau_slice *to, u32 count)
{
	struct ktau_container *c = &a->shared->head;
	u32 first = c->ring_tail & a->ring.mask;
	u32 run = min(count, a->ring.mask + 1 - first);

	memcpy(to, a->ring.slices + first, run * sizeof(*to));
	memcpy(to + run, a->ring.slices, (count - run) * sizeof(*to));
	/* Pairs with the acquire in ktau_ring_log_stopped(). */
	smp_store_release(&c->ring_tail, c->ring_tail + count);
}
