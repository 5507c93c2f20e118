/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ftrace engine's way for the usual call: a selected function that was lately
 * called from the same path, in a task that has one watch. Whatever is unusual is
 * found before any store, and left to the general way of calls.h. So these call
 * nothing, and save hardly a register. Interrupts are off.
 */
#ifndef KTAU_SHORTCUT_H
#define KTAU_SHORTCUT_H

#include "account.h"
#include "clock.h"
#include "probes.h"

/* Stands for the account of a task that the shortcut cannot serve: nothing matches in it. */
extern struct ktau_account ktau_no_solo;

/* A function's address stands for nothing once its module has gone, hence the epoch. */
static __always_inline u64 ktau_memo_key(unsigned long ip, u32 parent)
{
	return (u64)(parent + READ_ONCE(ktau_probes_epoch)) << 32 | (u32)ip;
}

static __always_inline struct ktau_memo *ktau_memo_find(struct ktau_account *a, unsigned long ip,
							u32 parent)
{
	return &a->memos[((u32)ip + parent) * GOLDEN_RATIO_32 >> (32 - KTAU_MEMO_BITS)];
}

/* The general way has just opened a frame for @ip. */
static __always_inline void ktau_shortcut_learn(struct ktau_account *a, unsigned long ip)
{
	struct ktau_cell *cells = a->shared->cells;
	const struct ktau_frame *f = a->top;

	/* An outermost call must look at the hints, and one that the sink takes be counted. */
	if (!f[-1].path || (ktau_account_profiles(a) && f->path == a->watch->layout.first_path))
		return;
	*ktau_memo_find(a, ip, f[-1].path) = (struct ktau_memo){
		.key = ktau_memo_key(ip, f[-1].path),
		.cell_and_path = f->cell_and_path,
		.nr_open = &cells[f->cell].own,
		.listed = &cells[f->path].next,
	};
}

static __always_inline bool ktau_shortcut_blocked(const struct ktau_account *a, bool traced)
{
	return traced && unlikely(a->shared->head.ring_head == a->ring.stop);
}

static __always_inline bool ktau_shortcut_enter(struct ktau_account *a, unsigned long ip,
						unsigned long tag, bool traced)
{
	struct ktau_frame *f = a->top;
	const struct ktau_memo *memo = ktau_memo_find(a, ip, f->path);

	OPTIMIZER_HIDE_VAR(memo);
	if (unlikely(memo->key != ktau_memo_key(ip, f->path) || !*memo->listed ||
		     f >= a->frames + KTAU_DEPTH_FUNCTION) || ktau_shortcut_blocked(a, traced))
		return false;

	a->top = ++f;
	f->children_ns = 0;
	f->tag = tag;
	f->cell_and_path = memo->cell_and_path;
	++*memo->nr_open;
	f->start_ns = ktau_account_stamp(a, ktau_clock_from_cycles());
	if (traced)
		ktau_ring_put(a, f->start_ns, KTAU_SLICE_ENTER << 28 | f->cell,
			      raw_smp_processor_id());
	return true;
}

static __always_inline bool ktau_shortcut_leave(struct ktau_account *a, unsigned long tag,
						bool traced)
{
	struct ktau_frame *f = a->top;
	struct ktau_shared *s;
	u64 now, incl;

	if (unlikely(f->tag != tag || !f[-1].path) || ktau_shortcut_blocked(a, traced))
		return false;

	s = a->shared;
	now = ktau_account_stamp(a, ktau_clock_from_cycles());
	a->top = f - 1;
	if (traced)
		ktau_ring_put(a, now, KTAU_SLICE_LEAVE << 28 | f->cell, KTAU_CELL_NONE);
	incl = now - f->start_ns;
	f[-1].children_ns += incl;
	s->cells[KTAU_EV_SUM_KERNEL].calls++;
	ktau_frame_charge(s, f, true, incl);
	return true;
}

#endif /* KTAU_SHORTCUT_H */
