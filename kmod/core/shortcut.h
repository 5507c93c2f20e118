/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fast paths for the usual events of a task that has one watch: a system call, a fault of
 * the program's own code, and a selected function that was lately called from the same path.
 * Whatever is unusual is found before any counter changes, and left to the general path of
 * account.h. So these call nothing, and save hardly a register. Interrupts are off.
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
		.nr_open = ktau_cell_nr_open(&cells[f->cell]),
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

	now = ktau_shared_stamp(s, ktau_clock_from_cycles());
	a->top = f - 1;
	if (traced)
		ktau_ring_put(a, now, KTAU_SLICE_LEAVE << 28 | f->cell, KTAU_CELL_NONE);
	incl = now - f->start_ns;
	f[-1].children_ns += incl;
	s->cells[KTAU_EV_SUM_KERNEL].calls++;
	ktau_frame_charge(s, f, true, incl);
}

/* The rest is for the outermost frame of an account without a ring. */

/* Open the built-in @event, if it has been at the root before. Returns whether it did. */
static __always_inline bool ktau_shortcut_enter_builtin(struct ktau_account *a, u32 event,
							unsigned long tag)
{
	struct ktau_frame *f = a->frames + 1;
	struct ktau_shared *s = a->shared;
	struct ktau_cell *cell = ktau_cell_at(s, event);
	u32 path = cell->own >> KTAU_ROOT_PATH_SHIFT;

	/* Path 0 is never on the change list. */
	if (unlikely(a->top != a->frames || !ktau_cell_at(s, path)->next ||
		     READ_ONCE(a->hints->quiet) || READ_ONCE(a->hints->ack) == s->head.seq))
		return false;
	a->top = f;
	f->children_ns = 0;
	f->tag = tag;
	f->cell = event;
	f->path = path;
	*ktau_cell_nr_open(cell) = 1;
	f->start_ns = ktau_shared_stamp(s, ktau_clock_from_cycles());
	return true;
}

static __always_inline bool ktau_shortcut_enter_syscall(struct ktau_account *a, u32 cell)
{
	if (unlikely(!ktau_shortcut_enter_builtin(a, cell, KTAU_TAG_UNMATCHED)))
		return false;
	if (likely(ktau_account_profiles(a)) && unlikely(a->profile.slowest.busy))
		ktau_slowest_forget(&a->profile.slowest);
	return true;
}

/* Close the only open frame, which is one of @event. */
static __always_inline void ktau_shortcut_return_to_user(struct ktau_account *a, struct ktau_shared *s,
							 u32 event, u64 incl, u64 excl)
{
	struct ktau_cell *cell = ktau_cell_at(s, event);

	ktau_cell_add(cell, true, incl, excl);
	*ktau_cell_nr_open(cell) = 0;
	ktau_cell_add(ktau_cell_at(s, a->frames[1].path), true, 0, excl);
	ktau_cell_add(&s->cells[KTAU_EV_SUM_KERNEL], true, incl, incl);
	s->head.user_base_ns += incl;
	s->head.seq++;
	a->top = a->frames;
}

/* The probed call @tag returns. If it marks the only open event, close that and return true. */
static __always_inline bool ktau_shortcut_leave_builtin(struct ktau_account *a, unsigned long tag)
{
	const struct ktau_frame *f = a->frames + 1;
	u64 incl;

	if (unlikely(a->top != f || f->tag != tag + KTAU_TAG_BUILTIN))
		return false;
	incl = ktau_account_stamp(a, ktau_clock_from_cycles()) - f->start_ns;
	ktau_shortcut_return_to_user(a, a->shared, f->cell, incl, incl - f->children_ns);
	return true;
}

/* Put a system call of @ns in its histogram. Returns false if it needs more, as the longest do. */
static __always_inline bool ktau_shortcut_time_syscall(struct ktau_account *a, u32 cell, u64 ns)
{
	if (likely(a->waits))
		return likely(ns <= a->profile.slowest.floor_ns) && ktau_histogram_add(a, cell, ns);
	return !ktau_account_profiles(a) || ns <= a->profile.slowest.floor_ns;
}

static __always_inline bool ktau_shortcut_leave_syscall(struct ktau_account *a)
{
	const struct ktau_frame *f = a->frames + 1;
	struct ktau_shared *s = a->shared;
	u32 cell = f->cell;
	u64 incl, excl;

	if (unlikely(a->top != f || !ktau_cell_is_syscall(a, cell)))
		return false;
	/* If the general path has to go on, it takes a later stamp. */
	incl = ktau_shared_stamp(s, ktau_clock_from_cycles()) - f->start_ns;
	if (unlikely(!ktau_shortcut_time_syscall(a, cell, incl)))
		return false;
	excl = incl - f->children_ns;
	ktau_cell_add(&s->cells[KTAU_EV_SUM_SYSCALL], true, incl, excl);
	ktau_shortcut_return_to_user(a, s, cell, incl, excl);
	return true;
}

#endif /* KTAU_SHORTCUT_H */
