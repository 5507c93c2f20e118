// SPDX-License-Identifier: GPL-2.0
/*
 * An account's ring of slices. Its owner writes, and whoever holds the watch's
 * mutex reads. The last free place is kept for the record that opens a gap.
 *
 * Until the ring has all its pages, it has those of a window that holds the unread
 * slices. The owner moves each page that has been read from the start of the
 * window to its end, and asks for more pages when little of the window is free.
 */

#include "account.h"

/* A ring asks for pages when half of it is free, or at most this many slices. */
#define KTAU_RING_MARGIN	16384U

/* The first @nr_pages of @pages are set. @max_pages and @page_slices are powers of two. */
void ktau_ring_init(struct ktau_account *a, struct ktau_slice **pages, u32 nr_pages, u32 max_pages,
		    u32 page_slices)
{
	a->ring = (struct ktau_ring){
		.slices = pages[0],
		.page_mask = page_slices - 1,
		.page_shift = order_base_2(page_slices),
		.max_pages = max_pages,
		.nr_pages = nr_pages,
		.pages = pages,
	};
	a->shared->head.ring_slices = max_pages * page_slices;
}

static struct ktau_slice **ktau_ring_page(const struct ktau_ring *ring, u64 number)
{
	return &ring->pages[number & (ring->max_pages - 1)];
}

/* Extend the window as far as it goes. Returns the number of the first slice that has no place. */
static u64 ktau_ring_extend(struct ktau_account *a, u64 tail)
{
	struct ktau_ring *ring = &a->ring;
	struct ktau_slice *page;

	while (ring->nr_pages < ring->max_pages && (page = ktau_ring_spare(a)))
		*ktau_ring_page(ring, ring->first_page + ring->nr_pages++) = page;
	if (ring->nr_pages == ring->max_pages)
		return tail + ((u64)ring->max_pages << ring->page_shift);

	for (; ring->first_page < tail >> ring->page_shift; ring->first_page++) {
		struct ktau_slice **oldest = ktau_ring_page(ring, ring->first_page);

		*ktau_ring_page(ring, ring->first_page + ring->nr_pages) = *oldest;
		*oldest = NULL;
	}
	return (ring->first_page + ring->nr_pages) << ring->page_shift;
}

/* Like ktau_ring_put(), but the head may have moved to the next page. */
static void ktau_ring_append(struct ktau_account *a, u64 now, u32 what, u32 arg)
{
	a->ring.slices = *ktau_ring_page(&a->ring, a->shared->head.ring_head >> a->ring.page_shift);
	ktau_ring_put(a, now, what, arg);
}

static void ktau_ring_drop(struct ktau_account *a)
{
	a->lost[KTAU_LOST_SLICES]++;
	a->ring.dropped += a->ring.dropped < U32_MAX;
}

static void ktau_ring_resume(struct ktau_account *a, u64 now)
{
	const struct ktau_frame *f;

	ktau_ring_append(a, now, KTAU_SLICE_RESUME << 28, a->ring.dropped);
	a->ring.dropped = 0;
	for (f = a->frames + 1; f <= a->top; f++)
		ktau_ring_append(a, now, KTAU_SLICE_ENTER << 28 | f->cell, raw_smp_processor_id());
}

/* Set the next stop: at the end of the page, when the ring is half full, or before @limit. */
static void ktau_ring_set_stop(struct ktau_account *a, u64 tail, u64 limit)
{
	struct ktau_ring *ring = &a->ring;
	u64 head = a->shared->head.ring_head;
	u64 half_full = tail + ((u64)ring->max_pages << ring->page_shift) / 2;
	u64 page_end = ((head - 1) | ring->page_mask) + 1;

	ring->stop = ring->dropped ? head : min(page_end, limit - 1);
	if (head < half_full)
		ring->stop = min(ring->stop, half_full);
	ring->wake |= head >= half_full || ring->dropped;
}

/* The slow side of ktau_ring_log(): the page may be full, or the ring half full, full or in a gap. */
void ktau_ring_log_stopped(struct ktau_account *a, u64 now, u32 what, u32 arg)
{
	struct ktau_container *c = &a->shared->head;
	/* Pairs with the release in ktau_ring_take(). */
	u64 tail = smp_load_acquire(&c->ring_tail);
	u64 limit = ktau_ring_extend(a, tail), room = limit - c->ring_head;
	struct ktau_ring *ring = &a->ring;
	u32 half = (ring->nr_pages << ring->page_shift) / 2;
	bool growing = ring->nr_pages < ring->max_pages;

	if (ring->dropped) {
		if (room < (growing ? min(half, KTAU_RING_MARGIN) : half)) {
			ktau_ring_drop(a);
			return;
		}
		/* An enter is among the open frames; a leave has lost its enter. */
		if (KTAU_SLICE_TYPE(what) == KTAU_SLICE_LEAVE)
			ktau_ring_drop(a);
		ktau_ring_resume(a, now);
	} else if (room == 1) {
		ktau_ring_append(a, now, KTAU_SLICE_GAP << 28, 0);
		ktau_ring_drop(a);
	} else {
		ktau_ring_append(a, now, what, arg);
	}

	ktau_ring_set_stop(a, tail, limit);
	if (growing && room <= min(half, KTAU_RING_MARGIN))
		ktau_ring_grow(a);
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
	const struct ktau_ring *ring = &a->ring;
	u64 tail = c->ring_tail;

	while (count) {
		u32 first = tail & ring->page_mask, run = min(count, ring->page_mask + 1 - first);

		memcpy(to, *ktau_ring_page(ring, tail >> ring->page_shift) + first,
		       run * sizeof(*to));
		to += run;
		tail += run;
		count -= run;
	}
	/* Pairs with the acquire in ktau_ring_log_stopped(). */
	smp_store_release(&c->ring_tail, tail);
}
