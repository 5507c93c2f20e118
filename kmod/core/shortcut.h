/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ftrace engine's fast path for the usual call: a selected function that was lately
 * called from the same path, in a task that has one watch. Whatever is unusual is
 * found before any store, and left to the general path of calls.h. So these call
 * nothing, and save hardly a register. Interrupts are off.
 */
#ifndef KTAU_SHORTCUT_H
#define KTAU_SHORTCUT_H

#include "account.h"

/* Functions lie at random, so the bits of an address that pick an entry need no mixing. */
static __always_inline struct ktau_call_cache *ktau_call_cache_find(struct ktau_account *a, u32 ip,
								    u32 parent)
{
	const u32 size = sizeof(struct ktau_call_cache);

	return (void *)a->call_cache + ((ip + parent * 13 * size) & (sizeof(a->call_cache) - size));
}

/* The general path has just opened a frame for @ip. */
static __always_inline void ktau_shortcut_remember(struct ktau_account *a, unsigned long ip)
{
	struct ktau_cell *cells = a->shared->cells;
	const struct ktau_frame *f = a->top;

	/* An outermost call must look at the hints, and an overflow must be counted. */
	if (!f[-1].path || (ktau_account_profiles(a) && f->path == a->plan->layout.first_path))
		return;
	*ktau_call_cache_find(a, ip, f[-1].path) = (struct ktau_call_cache){
		.ip = ip,
		.parent = f[-1].path,
		.cell_and_path = f->cell_and_path,
		.nr_open = &cells[f->cell].own,
		.listed = &cells[f->path].next,
	};
}

static __always_inline bool ktau_shortcut_blocked(const struct ktau_account *a, bool traced)
{
	return traced && unlikely(a->shared->head.ring_head == a->ring.stop);
}

/* Whether @cached, from ktau_call_cache_find(), describes the call of @ip that is beginning. */
static __always_inline bool ktau_shortcut_begins(const struct ktau_account *a,
						 const struct ktau_call_cache *cached, u32 ip,
						 bool traced)
{
	return likely(cached->ip == ip && cached->parent == a->top->path && *cached->listed &&
		      a->top < a->deepest) && !ktau_shortcut_blocked(a, traced);
}

/* Here and in ktau_shortcut_leave(), @f is the innermost frame. */
static __always_inline void ktau_shortcut_enter(struct ktau_account *a, struct ktau_frame *f,
						const struct ktau_call_cache *cached,
						unsigned long tag, bool traced)
{
	a->top = ++f;
	f->children_ns = 0;
	f->tag = tag;
	f->cell_and_path = cached->cell_and_path;
	++*cached->nr_open;
	f->start_ns = ktau_account_stamp(a, ktau_clock_from_cycles());
	if (traced)
		ktau_ring_put(a, f->start_ns, KTAU_SLICE_ENTER << 28 | f->cell,
			      raw_smp_processor_id());
}

static __always_inline bool ktau_shortcut_ends(const struct ktau_account *a, unsigned long tag,
					       bool traced)
{
	return likely(a->top->tag == tag && a->top > a->outermost) &&
	       !ktau_shortcut_blocked(a, traced);
}

static __always_inline void ktau_shortcut_leave(struct ktau_account *a, struct ktau_frame *f,
						bool traced)
{
	struct ktau_shared *s = a->shared;
	u64 now, incl;

	now = ktau_account_stamp(a, ktau_clock_from_cycles());
	a->top = f - 1;
	if (traced)
		ktau_ring_put(a, now, KTAU_SLICE_LEAVE << 28 | f->cell, KTAU_CELL_NONE);
	incl = now - f->start_ns;
	f[-1].children_ns += incl;
	s->cells[KTAU_EV_SUM_KERNEL].calls++;
	ktau_frame_charge(s, f, true, incl);
}

#endif /* KTAU_SHORTCUT_H */
