/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Accounting for one thread in one watch.
 *
 * Open events are a stack of frames. A frame is charged when it is popped, with
 * its duration less that of its children. Every stamp ends one span and starts
 * the next, so exclusive times add up exactly. struct ktau_task says who may
 * call these functions. None of them fires a probe, allocates or sleeps.
 */
#ifndef KTAU_ACCOUNT_H
#define KTAU_ACCOUNT_H

#include "plan.h"
#include "slowest.h"
#include "waits.h"

/* How deep each kind of event may nest: those that are always measured find room. */
#define KTAU_DEPTH_FUNCTION	112
#define KTAU_DEPTH_BUILTIN	120
#define KTAU_DEPTH_INTERRUPT	126
#define KTAU_DEPTH		128

/*
 * Frames are closed by identity. An engine gives each probed call a tag, which is
 * greater than those of the calls around it by at least the stride. The frame of
 * a built-in event that the call marks adds KTAU_TAG_BUILTIN. Any other frame has
 * its parent's tag with KTAU_TAG_UNMATCHED, which no return matches.
 */
#define KTAU_TAG_UNMATCHED	1
#define KTAU_TAG_BUILTIN	2
#define KTAU_TAG_STRIDE		16

#define KTAU_CALL_CACHE_BITS	6

struct ktau_frame {
	u64 start_ns;
	u64 children_ns;
	unsigned long tag;
	union {
		struct {
			u32 cell;
			u32 path;	/* a cell; 0 at the root */
		};
		u64 cell_and_path;
	};
};

/* A call as shortcut.h remembers it. */
struct ktau_call_cache {
	u32 ip;			/* all kernel text is within 4 GiB */
	u32 parent;		/* the caller's path */
	union {
		struct {
			u32 cell;
			u32 path;
		};
		u64 cell_and_path;
	};
	u8 *nr_open;		/* of the cell */
	const u32 *listed;	/* not zero while the path is on the change list */
};

/*
 * The pages that the thread maps. It cannot write them, so they also hold:
 *  - in an event's @own, how many of its frames are open, and above that its path at the root;
 *  - in a path's @incl_ns its parent and event, and in @own its bucket's next;
 *  - in @next, 0 if the cell is not on the change list.
 */
struct ktau_shared {
	struct ktau_container head;
	struct ktau_cell cells[] __aligned(64);
};

/* The same as &@s->cells[@cell], for which gcc spends more instructions at each use. */
static __always_inline struct ktau_cell *ktau_cell_at(struct ktau_shared *s, u32 cell)
{
	void *moved = (void *)s + cell * (u32)sizeof(struct ktau_cell);

	OPTIMIZER_HIDE_VAR(moved);
	return moved + offsetof(struct ktau_shared, cells);
}

/* That count is the lowest byte. */
#define KTAU_ROOT_PATH_SHIFT	8
static_assert(KTAU_DEPTH <= U8_MAX && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

static __always_inline u8 *ktau_cell_nr_open(struct ktau_cell *cell)
{
	return (u8 *)&cell->own;
}

/* The writing side of a ring, guarded as its account is. ring.c says who reads it. */
struct ktau_ring {
	struct ktau_slice *slices;	/* the page that the head is in; NULL without a ring */
	u64 stop;			/* the head at which there is more to do than write */
	u32 page_mask;			/* the slices in a page, less one */
	u32 page_shift;
	u32 max_pages;			/* a power of two */
	u32 nr_pages;
	u64 first_page;			/* the number of the oldest of @nr_pages */
	struct ktau_slice **pages;	/* page number N is at index N % @max_pages */
	u32 dropped;			/* in the gap that is open; else 0 */
	bool wake;			/* the reader has yet to be told that it is half full */
};

/* The wait for a CPU that is under way. */
struct ktau_queued {
	u32 event;			/* runnable or preempted: what it is while not throttled */
	u64 blamed_ns;			/* until when its culprits have their shares */
	struct ktau_tally culprits;	/* of its innermost frame */
};

/* Where the scheduler's ticks found the thread while it had no event open. */
struct ktau_ticks {
	u64 utime;			/* the task's, when the latest interrupt began */
	u64 stime;
	u32 user;
	u32 entry;
};

struct ktau_profile {
	struct ktau_ticks ticks;
	struct ktau_slowest slowest;
	struct ktau_culprits culprits;
	u32 next_path;
	u32 buckets[];			/* of paths */
};

/*
 * A cover owns its account; a snapshot or the timing of costs owns a scratch one. While
 * an account is on its task's list, the rules of struct ktau_task guard all of it.
 */
struct ktau_account {
	struct ktau_frame *top;
	struct ktau_frame *outermost;	/* these two limits are quicker to load than to compute */
	struct ktau_frame *deepest;	/* that a function may have */
	struct ktau_account *next;	/* of the same task */
	struct ktau_shared *shared;
	struct ktau_plan *plan;
	const struct ktau_hints *hints;
	struct ktau_waits *waits;	/* or NULL */
	u32 path_shift;			/* 0 without a profile */
	u32 nr_open;			/* frames, when it was finished */
	u32 fault_ip;			/* of the fault's hook, once the shortcut knows it */
	bool attaching;			/* the thread is in the system call that attaches it */
	struct ktau_ring ring;
	struct ktau_queued queued;
	u64 lost[KTAU_LOST_MAX];
	struct ktau_frame frames[KTAU_DEPTH + 1];	/* the first stands for user */
	struct ktau_call_cache call_cache[1 << KTAU_CALL_CACHE_BITS];
	struct ktau_profile profile;	/* allocated only if the watch profiles */
};

/* account.c */
int ktau_account_lay_out(struct ktau_plan *plan, u32 nr_functions, u32 nr_paths);
void ktau_account_init(struct ktau_account *a, struct ktau_plan *plan, struct ktau_shared *shared,
		       struct ktau_waits *waits);
void ktau_account_copy(struct ktau_account *to, struct ktau_account *from, u64 now);
void ktau_account_start(struct ktau_account *a, u64 now);
void ktau_account_finish(struct ktau_account *a, bool interrupted, u64 now);
void ktau_account_forget_changes(struct ktau_account *a);
void ktau_account_drop_syscall(struct ktau_account *a, u64 now);
bool ktau_account_leave_syscall_slowly(struct ktau_account *a, u64 now);
void ktau_histogram_add_slowly(struct ktau_account *a, u32 cell, u64 ns);
bool ktau_account_in_syscall(const struct ktau_account *a);
void ktau_account_unwind(struct ktau_account *a, unsigned long tag, u64 now);
void ktau_account_enter_interrupt(struct ktau_account *a, u32 event, u64 now);
void ktau_account_leave_interrupt(struct ktau_account *a, u32 event, const struct ktau_who *who,
				  bool counts, u64 now);

/* paths.c */
void ktau_paths_init(struct ktau_account *a);
void ktau_paths_init_none(struct ktau_account *a);
u32 ktau_path_find(struct ktau_account *a, u64 key);

/* ring.c */
void ktau_ring_init(struct ktau_account *a, struct ktau_slice **pages, u32 nr_pages, u32 max_pages,
		    u32 page_slices);
void ktau_ring_log_stopped(struct ktau_account *a, u64 now, u32 what, u32 arg);
u64 ktau_ring_unread(const struct ktau_account *a);
void ktau_ring_take(struct ktau_account *a, struct ktau_slice *to, u32 count);

static __always_inline bool ktau_account_profiles(const struct ktau_account *a)
{
	return a->path_shift;
}

static __always_inline u32 ktau_extra_cell(const struct ktau_account *a, enum ktau_extra_event event)
{
	return a->plan->first_extra + event;
}

static __always_inline bool ktau_cell_is_syscall(const struct ktau_account *a, u32 cell)
{
	return cell >= KTAU_EV_FIRST_SYSCALL && cell < a->plan->first_extra;
}

/* Whether @cell is a part of the sum schedule. */
static __always_inline bool ktau_cell_is_wait(const struct ktau_account *a, u32 cell)
{
	return (cell >= KTAU_EV_BLOCKED && cell <= KTAU_EV_PREEMPTED) ||
	       cell == ktau_extra_cell(a, KTAU_EXTRA_THROTTLED);
}

static __always_inline bool ktau_account_is_in(const struct ktau_account *a, u32 event)
{
	return *ktau_cell_nr_open(&a->shared->cells[event]);
}

/* The outermost open event that is no function, or KTAU_EV_USER. */
static __always_inline u32 ktau_account_outer_event(const struct ktau_account *a)
{
	const struct ktau_frame *f;

	for (f = a->frames + 1; f <= a->top; f++)
		if (likely(f->cell < a->plan->nr_fixed))
			return f->cell;
	return KTAU_EV_USER;
}

/* The sum "kernel" at @now, with its open frames. No wait is open, unless it began at @now. */
static __always_inline u64 ktau_account_kernel_ns(const struct ktau_account *a, u64 now)
{
	return a->shared->cells[KTAU_EV_SUM_KERNEL].excl_ns +
	       (a->top == a->frames ? 0 : now - a->frames[1].start_ns);
}

/* Put a cell on the change list. */
static __always_inline void ktau_account_mark_changed(struct ktau_account *a, u32 cell)
{
	struct ktau_shared *s = a->shared;

	if (unlikely(!s->cells[cell].next)) {
		s->cells[cell].next = s->head.changed;
		s->head.changed = cell;
	}
}

static __always_inline u32 *ktau_path_bucket(struct ktau_account *a, u64 key)
{
	return &a->profile.buckets[key * GOLDEN_RATIO_64 >> a->path_shift];
}

/* The path of @cell under @parent. It and @cell are then on the change list. */
static __always_inline u32 ktau_path_get(struct ktau_account *a, u32 parent, u32 cell)
{
	u64 key = (u64)parent << 32 | cell;
	u32 path = *ktau_path_bucket(a, key);
	const struct ktau_cell *first = ktau_cell_at(a->shared, path);

	return likely(first->incl_ns == key && first->next) ? path : ktau_path_find(a, key);
}

static __always_inline void ktau_ring_put(struct ktau_account *a, u64 now, u32 what, u32 arg)
{
	struct ktau_container *c = &a->shared->head;
	u64 head = c->ring_head;

	a->ring.slices[head & a->ring.page_mask] = (struct ktau_slice){ now, what, arg };
	/* Pairs with the acquire in ktau_ring_unread(). */
	smp_store_release(&c->ring_head, head + 1);
}

/* Log a transition that the stack of frames already shows. */
static __always_inline void ktau_ring_log(struct ktau_account *a, u64 now, u32 what, u32 arg)
{
	if (unlikely(a->shared->head.ring_head == a->ring.stop))
		ktau_ring_log_stopped(a, now, what, arg);
	else
		ktau_ring_put(a, now, what, arg);
}

/* The stamp of a transition that is happening at @now. */
static __always_inline u64 ktau_shared_stamp(struct ktau_shared *s, u64 now)
{
	if (unlikely(now < s->head.last_ns))
		return READ_ONCE(s->head.last_ns);
	s->head.last_ns = now;
	return now;
}

static __always_inline u64 ktau_account_stamp(struct ktau_account *a, u64 now)
{
	return ktau_shared_stamp(a->shared, now);
}

/* Whether a frame may be pushed now. If @mutable, the thread's quiet hint holds. */
static __always_inline bool ktau_account_admit(struct ktau_account *a, u32 depth, bool mutable)
{
	if (a->top == a->frames) {
		if (mutable && unlikely(READ_ONCE(a->hints->quiet)))
			return false;
		if (READ_ONCE(a->hints->ack) == a->shared->head.seq)
			ktau_account_forget_changes(a);
	} else if (unlikely(a->top >= a->frames + depth)) {
		a->lost[KTAU_LOST_DEPTH]++;
		return false;
	}
	return true;
}

/* Open @cell under path @parent. A negative @cpu means this one. */
static __always_inline void ktau_account_push(struct ktau_account *a, u32 cell, u32 parent,
					      unsigned long tag, int cpu, u64 now)
{
	struct ktau_frame *f = ++a->top;

	f->start_ns = ktau_account_stamp(a, now);
	f->children_ns = 0;
	f->tag = tag;
	f->cell = cell;
	++*ktau_cell_nr_open(ktau_cell_at(a->shared, cell));
	if (!ktau_account_profiles(a)) {
		f->path = a->plan->layout.first_path;
		return;
	}
	f->path = ktau_path_get(a, parent, cell);
	if (a->ring.slices)
		ktau_ring_log(a, f->start_ns, KTAU_SLICE_ENTER << 28 | cell,
			      cpu < 0 ? raw_smp_processor_id() : cpu);
}

/* The exclusive time of the innermost frame, if it ends at the stamp @now. */
static __always_inline u64 ktau_account_excl(const struct ktau_account *a, u64 now)
{
	return now - a->top->start_ns - a->top->children_ns;
}

static __always_inline void ktau_cell_add(struct ktau_cell *cell, bool counts, u64 incl, u64 excl)
{
	cell->calls += counts;
	cell->incl_ns += incl;
	cell->excl_ns += excl;
}

/* Charge @f, which lasted @incl, to its event and its path. */
static __always_inline void ktau_frame_charge(struct ktau_shared *s, const struct ktau_frame *f,
					      bool counts, u64 incl)
{
	struct ktau_cell *cell = ktau_cell_at(s, f->cell);

	cell->calls += counts;
	if (likely(!--*ktau_cell_nr_open(cell)))
		cell->incl_ns += incl;
	incl -= f->children_ns;
	cell->excl_ns += incl;

	cell = ktau_cell_at(s, f->path);
	cell->calls += counts;
	cell->excl_ns += incl;
}

/*
 * Close the innermost frame at the stamp @now. The sum "kernel" gains whole
 * outermost frames, and the waits within them are taken off it.
 */
static __always_inline void ktau_account_pop(struct ktau_account *a, bool counts, bool wait,
					     u32 culprit, u64 now)
{
	struct ktau_shared *s = a->shared;
	struct ktau_cell *kernel = &s->cells[KTAU_EV_SUM_KERNEL];
	struct ktau_frame *f = a->top--;
	u64 incl = now - f->start_ns;

	ktau_frame_charge(s, f, counts, incl);
	if (!wait)
		kernel->calls += counts;

	if (f - 1 == a->frames) {
		if (!wait)
			ktau_cell_add(kernel, false, incl, incl);
		s->head.user_base_ns += incl;
		s->head.seq++;
	} else {
		f[-1].children_ns += incl;
		if (wait)
			kernel->excl_ns -= incl;
	}
	if (a->ring.slices)
		ktau_ring_log(a, now, KTAU_SLICE_LEAVE << 28 | f->cell, culprit);
}

/* Open a function, or a built-in event that is no wait or interrupt. Returns whether it did. */
static __always_inline bool ktau_account_enter(struct ktau_account *a, u32 cell, u32 depth,
					       unsigned long tag, u64 now)
{
	if (!ktau_account_admit(a, depth, true))
		return false;
	ktau_account_push(a, cell, a->top->path, tag, -1, now);
	return true;
}

static __always_inline bool ktau_account_enter_syscall(struct ktau_account *a, u32 cell, u64 now)
{
	if (unlikely(a->top != a->frames))
		ktau_account_drop_syscall(a, now);
	if (ktau_account_profiles(a) && a->profile.slowest.busy)
		ktau_slowest_forget(&a->profile.slowest);
	return ktau_account_enter(a, cell, KTAU_DEPTH_BUILTIN, a->top->tag | KTAU_TAG_UNMATCHED,
				  now);
}

/* A probe may fire inside the code that wakes the reader, so only built-in events do this. */
static __always_inline void ktau_account_wake_reader(struct ktau_account *a)
{
	if (unlikely(a->ring.wake))
		ktau_ring_wake(a);
}

/* The result is below KTAU_NR_BUCKETS. The mask spares the fast path a call of UBSAN. */
static __always_inline unsigned long ktau_histogram_bucket(u64 ns)
{
	unsigned long octave = __fls(ns | 4) - 2;

	return 4 * octave + ((ns | 4) >> (octave & 63)) - 4;
}

/*
 * A system call has taken @ns, and is about to be charged to its @cell. Returns false, and changes
 * nothing, if it has no histogram or its bucket is full.
 */
static __always_inline bool ktau_histogram_add(struct ktau_account *a, u32 cell, u64 ns)
{
	struct ktau_waits *w = a->waits;
	struct ktau_histogram *h = w->histograms[cell];
	u32 *count;

	if (unlikely(!h))
		return false;
	count = h->counts + ktau_histogram_bucket(ns);
	if (unlikely(*count == U32_MAX))
		return false;
	++*count;
	if (unlikely(ns > h->max_ns))
		h->max_ns = ns;
	if (unlikely(h->epoch != w->stalls.epoch)) {
		h->epoch = w->stalls.epoch;
		h->calls_before = a->shared->cells[cell].calls;
		h->ns_before = a->shared->cells[cell].excl_ns;
	}
	return true;
}

static __always_inline void ktau_account_pop_syscall(struct ktau_account *a, bool counts, u64 now)
{
	const struct ktau_frame *f = a->top;
	struct ktau_cell *cells = a->shared->cells;
	u64 incl = now - f->start_ns;

	if (counts && ktau_account_profiles(a) && unlikely(incl > a->profile.slowest.floor_ns))
		ktau_slowest_keep(&a->profile.slowest, f->cell, cells[f->cell].calls, f->start_ns,
				  incl, a->waits && a->waits->open.key.flags & KTAU_WAIT_IDLE);
	if (counts && a->waits && !ktau_histogram_add(a, f->cell, incl))
		ktau_histogram_add_slowly(a, f->cell, incl);
	ktau_cell_add(&cells[KTAU_EV_SUM_SYSCALL], counts, incl, ktau_account_excl(a, now));
	ktau_account_pop(a, counts, false, KTAU_CELL_NONE, now);
	ktau_account_wake_reader(a);
}

/* A system call ends. Returns whether it had been entered. */
static __always_inline bool ktau_account_leave_syscall(struct ktau_account *a, u64 now)
{
	if (unlikely(!ktau_cell_is_syscall(a, a->top->cell)))
		return ktau_account_leave_syscall_slowly(a, now);
	ktau_account_pop_syscall(a, true, ktau_account_stamp(a, now));
	return true;
}

/* The probed call @tag returns. */
static __always_inline void ktau_account_leave(struct ktau_account *a, unsigned long tag, u64 now)
{
	const struct ktau_frame *f = a->top;

	if (f->tag == tag)
		ktau_account_pop(a, true, false, KTAU_CELL_NONE, ktau_account_stamp(a, now));
	else if (f->tag > tag)
		ktau_account_unwind(a, tag, now);
}

#endif /* KTAU_ACCOUNT_H */
