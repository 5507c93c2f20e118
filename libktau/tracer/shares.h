/* SPDX-License-Identifier: MIT */
/*
 * Charging time and kernel events to the innermost region call. This happens at each boundary: an
 * enter, a leave, or anything else that needs a time stamp. The caller holds the claim on @t.
 */
#ifndef KTAU_TRACER_SHARES_H
#define KTAU_TRACER_SHARES_H

#include "tracer/recorder.h"

/* The last known totals of one cell of the container. It is made when the cell first changes. */
struct cell_state {
	struct object object;
	struct ktau_reading total;	/* as of the last boundary */
	struct ktau_reading lap;	/* the total when the lap began, if @in_lap */
	struct obj_row *row;		/* the row that it was last added to */
	struct cell_state *next_dirty;
	struct cell_state *next_in_lap;
	uint32_t cell;
	uint32_t last_baseline;		/* the index of its latest baseline, or 0 */
	uint8_t selected;		/* a bit for each enum rec_value in the event list */
	uint8_t dirty;			/* those that changed since they were last traced */
	bool in_lap;
};

/*
 * The total that a cell had when an open call began. The baselines form a stack, in which each open
 * call has a range. A call has a baseline only for the cells that changed while it was innermost,
 * or in its finished callees, so a boundary costs nothing for the other cells.
 */
struct call_baseline {
	struct cell_state *state;
	struct ktau_reading total;
	uint32_t earlier;	/* the index of the cell's baseline in an outer call, or 0 */
};

/*
 * Add what the kernel did since the last boundary to the innermost call. Returns the time up to
 * which that is complete. It is taken before this function's own work, or with @late after it.
 */
uint64_t ktau_charge_kernel(struct recorder *t, uint64_t now, bool late);

/* A boundary at @time_ns, which is after the last one and may have passed: see ktau_leave_at(). */
void ktau_advance_partly(struct recorder *t, uint64_t time_ns);

/* queries.c: ktau_call_shares(), as of the last boundary. */
size_t ktau_list_shares(const struct recorder *t, struct ktau_share *out, size_t n);

/* The innermost call is ending, so its baselines pass to its caller. */
void ktau_baselines_merge(struct recorder *t);
void ktau_baselines_reset(struct recorder *t);

static inline struct ktau_reading ktau_reading_sub(struct ktau_reading now,
						   struct ktau_reading then)
{
	return (struct ktau_reading){ now.calls - then.calls, now.incl_ns - then.incl_ns,
				      now.excl_ns - then.excl_ns };
}

/* Whether the container has changed since the last boundary. Ask after reading the clock. */
static ALWAYS_INLINE bool ktau_container_changed(const struct recorder *t)
{
	cmm_barrier();
	return uatomic_read(&t->container->seq) != t->seq;
}

/* Make @now the last boundary, and give the time since the one before to @node. */
static ALWAYS_INLINE void ktau_charge(struct recorder *t, struct obj_node *node, uint64_t now)
{
	uint64_t ns = now - t->last_ns;

	/* In this order, a jump out of a handler cannot count the time twice. */
	t->last_ns = now;
	cmm_barrier();
	node->row.self_ns += ns;
}

/* Whether a stamp is before the last boundary, or so long after it that a suspend may lie between. */
static ALWAYS_INLINE bool ktau_is_far(const struct recorder *t, uint64_t now)
{
	return now - t->last_ns >= 1U << 30;
}

/* What to use in place of such a stamp. It is not before the last boundary. */
uint64_t ktau_check_stamp(struct recorder *t, uint64_t now);

/* A boundary: charge all up to the stamp @now to the innermost call, and return the time. */
static ALWAYS_INLINE uint64_t ktau_advance_to(struct recorder *t, uint64_t now, bool late)
{
	if (caa_unlikely(ktau_container_changed(t)))
		now = ktau_charge_kernel(t, now, late);
	if (caa_unlikely(ktau_is_far(t, now)))
		now = ktau_check_stamp(t, now);
	ktau_charge(t, ktau_self.top->node, now);
	return now;
}

static ALWAYS_INLINE uint64_t ktau_advance(struct recorder *t, bool late)
{
	return ktau_advance_to(t, ktau_stamp(&t->clock), late);
}

#endif /* KTAU_TRACER_SHARES_H */
