// SPDX-License-Identifier: GPL-2.0

#include "switch.h"

/* Paths that a thread gets unless it asks: this many, and more for each function. */
#define KTAU_PATHS_BASE		352
#define KTAU_PATHS_PER_FUNCTION	8
#define KTAU_PATHS_EXTRA_MAX	65536U

/* The overflow path and the roots of the two kinds of interrupt: see paths.c. */
#define KTAU_PATHS_RESERVED	3

static_assert(U16_MAX + KTAU_MAX_FUNCTIONS + KTAU_MAX_PATHS < U32_MAX >> KTAU_ROOT_PATH_SHIFT);

static const struct ktau_hints ktau_no_hints = { .ack = U64_MAX };

static size_t ktau_shared_bytes(u32 nr_cells)
{
	return offsetof(struct ktau_shared, cells) + nr_cells * sizeof(struct ktau_cell);
}

/* Set the layout of @plan, whose other fields are set. With no @nr_paths, it picks a number. */
int ktau_account_lay_out(struct ktau_plan *plan, u32 nr_functions, u32 nr_paths)
{
	struct ktau_layout *l = &plan->layout;
	bool fill = !nr_paths;

	plan->first_extra = plan->nr_fixed - KTAU_NR_EXTRA;
	l->nr_events = plan->nr_fixed + nr_functions;
	l->first_wait = l->nr_events;
	l->first_path = l->nr_events;
	l->nr_cells = l->nr_events;
	l->account_bytes = offsetof(struct ktau_account, profile);
	/* One more is for ktau_paths_init_none(). */
	l->shared_bytes = PAGE_ALIGN(ktau_shared_bytes(l->nr_cells + 1));
	if (!(plan->flags & KTAU_WATCH_PROFILE))
		return nr_paths ? -EINVAL : 0;
	if (nr_paths > KTAU_MAX_PATHS)
		return -E2BIG;

	if (fill)
		nr_paths = KTAU_PATHS_BASE +
			   min(nr_functions * KTAU_PATHS_PER_FUNCTION, KTAU_PATHS_EXTRA_MAX);
	nr_paths += KTAU_PATHS_RESERVED;
	l->first_wait += KTAU_CULPRITS;
	l->first_path = l->first_wait;
	if (plan->flags & KTAU_WATCH_WAITS) {
		l->first_path += KTAU_WAITS;
		l->waits_bytes = sizeof(struct ktau_waits) + plan->nr_fixed * sizeof(void *);
	}
	l->nr_cells = l->first_path + nr_paths;
	l->shared_bytes = PAGE_ALIGN(ktau_shared_bytes(l->nr_cells));
	if (fill)
		l->nr_cells = (l->shared_bytes - ktau_shared_bytes(0)) / sizeof(struct ktau_cell);
	/* With half the buckets, a cover for the default events fits in 16 KiB. */
	l->path_bits = order_base_2(nr_paths) - !nr_functions;
	l->account_bytes = offsetof(struct ktau_account, profile.buckets) +
			   (sizeof(u32) << l->path_bits);
	return 0;
}

/* The sums that nearly every event adds to never leave the change list. */
static void ktau_account_list_sums(struct ktau_account *a)
{
	a->shared->head.changed = KTAU_EV_SUM_KERNEL;
	a->shared->cells[KTAU_EV_SUM_KERNEL].next = KTAU_EV_SUM_SYSCALL;
	a->shared->cells[KTAU_EV_SUM_SYSCALL].next = KTAU_CELL_NONE;
}

/* @a, @shared and any @waits are zeros, of the layout's sizes. It gets no hints or ring here. */
void ktau_account_init(struct ktau_account *a, struct ktau_plan *plan, struct ktau_shared *shared,
		       struct ktau_waits *waits)
{
	a->shared = shared;
	a->waits = waits;
	shared->head.first_wait = plan->layout.first_wait;
	shared->head.nr_waits = waits ? KTAU_WAITS : 0;
	a->top = a->frames;
	a->outermost = a->frames + 1;
	a->deepest = a->frames + KTAU_DEPTH_FUNCTION;
	a->plan = plan;
	a->hints = &ktau_no_hints;
	a->shared->head.cells_offset = offsetof(struct ktau_shared, cells);
	a->shared->head.changed = KTAU_CELL_NONE;
	if (plan->flags & KTAU_WATCH_PROFILE) {
		ktau_account_list_sums(a);
		ktau_culprits_init(a);
		ktau_paths_init(a);
	} else {
		ktau_paths_init_none(a);
	}
}

/*
 * Make the rows that the open events would get if they ended at @now. A row that only a copy had
 * could have another meaning in the next one.
 */
static void ktau_account_reserve_rows(struct ktau_account *a, u64 now)
{
	u64 lost_culprits = a->lost[KTAU_LOST_CULPRITS], lost_paths = a->lost[KTAU_LOST_PATHS];
	const struct ktau_frame *f = a->top;

	if (f->cell == KTAU_EV_BLOCKED && a->waits)
		ktau_waits_find_open(a, max(now, f->start_ns) - f->start_ns);
	for (; f > a->frames; f--) {
		if (f->cell == KTAU_EV_IRQ || f->cell == KTAU_EV_SOFTIRQ) {
			ktau_culprit_cell(a, f->cell, ktau_irq_source(f->cell));
			ktau_path_get(a, f[-1].path, f->cell);
		}
	}
	a->lost[KTAU_LOST_CULPRITS] = lost_culprits;
	a->lost[KTAU_LOST_PATHS] = lost_paths;
}

/* @to has the same plan. It can then be finished at @now while @from goes on, and shares its histograms. */
void ktau_account_copy(struct ktau_account *to, struct ktau_account *from, u64 now)
{
	const struct ktau_layout *layout = &from->plan->layout;
	struct ktau_shared *shared = to->shared;
	struct ktau_waits *waits = to->waits;
	u32 used = layout->nr_events;

	if (ktau_account_profiles(from)) {
		ktau_account_reserve_rows(from, now);
		used = from->profile.next_path;
	}
	unsafe_memcpy(to, from, layout->account_bytes, "sized by the layout");
	unsafe_memcpy(shared, from->shared, ktau_shared_bytes(used), "sized by the layout");
	if (waits)
		unsafe_memcpy(waits, from->waits, layout->waits_bytes, "sized by the layout");
	to->shared = shared;
	to->waits = waits;
	to->top = to->frames + (from->top - from->frames);
	to->hints = &ktau_no_hints;
	to->ring.slices = NULL;
}

void ktau_account_start(struct ktau_account *a, u64 now)
{
	struct ktau_container *c = &a->shared->head;

	c->start_ns = now;
	c->last_ns = now;
	c->user_base_ns = now;
}

void ktau_account_forget_changes(struct ktau_account *a)
{
	struct ktau_shared *s = a->shared;
	u32 cell, next;

	for (cell = s->head.changed; cell != KTAU_EV_SUM_KERNEL; cell = next) {
		next = s->cells[cell].next;
		s->cells[cell].next = 0;
	}
	s->head.changed = KTAU_EV_SUM_KERNEL;
}

static void ktau_account_pop_frame(struct ktau_account *a, bool counts, u32 culprit, u64 now)
{
	ktau_account_pop(a, counts, false, culprit, now);
}

static void ktau_account_pop_builtin(struct ktau_account *a, u64 now)
{
	ktau_account_note(a, now);
	ktau_account_pop_frame(a, true, KTAU_CELL_NONE, now);
	ktau_account_wake_reader(a);
}

static void ktau_account_pop_interrupt(struct ktau_account *a, const struct ktau_who *who,
				       bool counts, u64 now)
{
	struct ktau_frame *f = a->top;
	u32 culprit = ktau_culprit_blame(a, f->cell, who, ktau_account_excl(a, now), counts);

	/* Until now the frame had the root of its callees as its path. */
	if (ktau_account_profiles(a))
		f->path = ktau_path_get(a, f[-1].path, f->cell);
	ktau_account_note(a, now);
	ktau_account_pop_frame(a, counts, culprit, now);
}

static void ktau_account_abort_sleep(struct ktau_account *a, u64 ns)
{
	struct ktau_waits *w = a->waits;

	w->unfinished = ktau_waits_find_open(a, ns);
	w->open.place = w->list[w->unfinished - 1].place + 1;
	ktau_waits_end(a, a->plan->layout.nr_events, 0, false, ns);
}

/* Close the innermost frame, whose event has not been seen to end: it is not a call. */
static void ktau_account_abort(struct ktau_account *a, u64 now)
{
	u32 cell = a->top->cell;

	if (cell == KTAU_EV_BLOCKED && a->waits)
		ktau_account_abort_sleep(a, ktau_account_excl(a, now));
	if (ktau_cell_is_wait(a, cell))
		ktau_account_pop_wait(a, false, KTAU_CELL_NONE, now);
	else if (cell <= KTAU_EV_SOFTIRQ)
		ktau_account_pop_interrupt(a, ktau_irq_source(cell), false, now);
	else if (ktau_cell_is_syscall(a, cell))
		ktau_account_pop_syscall(a, false, now);
	else
		ktau_account_pop_frame(a, false, KTAU_CELL_NONE, now);
}

/* Close the frames within @f, which is ending, although their exits never came. */
static void ktau_account_abort_within(struct ktau_account *a, const struct ktau_frame *f, u64 now)
{
	while (unlikely(a->top > f)) {
		a->lost[KTAU_LOST_EXITS]++;
		ktau_account_abort(a, now);
	}
}

/* The innermost frame of an event from @first to @last, or NULL. */
static const struct ktau_frame *ktau_account_find(const struct ktau_account *a, u32 first, u32 last)
{
	const struct ktau_frame *f;

	for (f = a->top; f > a->frames; f--)
		if (f->cell >= first && f->cell <= last)
			return f;
	return NULL;
}

/*
 * End all measurement. The frames that were open stay in place, for the snapshot.
 * @interrupted says that the caller runs in an interrupt, which it has itself sent.
 */
void ktau_account_finish(struct ktau_account *a, bool interrupted, u64 now)
{
	struct ktau_container *c = &a->shared->head;
	const struct ktau_frame *own = NULL;

	/* The snapshot does not show that interrupt as open. */
	if (interrupted)
		own = ktau_account_find(a, KTAU_EV_IRQ, KTAU_EV_IRQ);
	a->nr_open = (own ? own - 1 : a->top) - a->frames;

	now = max(now, c->last_ns);
	while (a->top > a->frames)
		ktau_account_abort(a, now);
	c->end_ns = now;
	c->seq++;
}

/*
 * A probed call returns that had a frame of a built-in event, or left some open.
 * If it fired the tracepoint that begins a system call, that system call goes on
 * in a new frame.
 */
void ktau_account_unwind(struct ktau_account *a, unsigned long tag, u64 now)
{
	u32 syscall = 0;

	now = ktau_account_stamp(a, now);
	if (a->top->tag == tag + KTAU_TAG_UNMATCHED && ktau_cell_is_syscall(a, a->top->cell)) {
		syscall = a->top->cell;
		ktau_account_pop_syscall(a, false, now);
	}
	do {
		unsigned long role = a->top->tag - tag;

		if (role == KTAU_TAG_BUILTIN)
			ktau_account_pop_builtin(a, now);
		else if (!role)
			ktau_account_pop_frame(a, true, KTAU_CELL_NONE, now);
		else
			ktau_account_abort_within(a, a->top - 1, now);
	} while (a->top->tag >= tag);
	if (syscall)
		ktau_account_enter_syscall(a, syscall, now);
}

static void ktau_histogram_create(struct ktau_account *a, u32 cell)
{
	struct ktau_waits *w = a->waits;
	struct ktau_histogram *h = w->nr_histograms < KTAU_HISTOGRAMS ? ktau_histogram_alloc(a) : NULL;

	if (!h)
		return;
	h->epoch = U64_MAX;
	w->histograms[cell] = h;
	w->nr_histograms++;
}

/* ktau_histogram_add() has refused. A histogram with a full bucket is halved, and keeps its shape. */
void ktau_histogram_add_slowly(struct ktau_account *a, u32 cell, u64 ns)
{
	struct ktau_histogram *h = a->waits->histograms[cell];
	u32 i;

	if (!h)
		ktau_histogram_create(a, cell);
	for (i = 0; h && i < KTAU_NR_BUCKETS; i++)
		h->counts[i] -= h->counts[i] / 2;
	if (!ktau_histogram_add(a, cell, ns))
		a->lost[KTAU_LOST_LATENCIES]++;
}

static const struct ktau_frame *ktau_account_find_syscall(const struct ktau_account *a)
{
	return ktau_account_find(a, KTAU_EV_FIRST_SYSCALL, a->plan->first_extra - 1);
}

bool ktau_account_in_syscall(const struct ktau_account *a)
{
	return ktau_account_find_syscall(a);
}

static bool ktau_account_close_syscall(struct ktau_account *a, bool counts, u64 now)
{
	const struct ktau_frame *f = ktau_account_find_syscall(a);

	if (!f)
		return false;
	now = ktau_account_stamp(a, now);
	ktau_account_abort_within(a, f, now);
	ktau_account_pop_syscall(a, counts, now);
	return true;
}

/* The thread is known to be in no system call, although it may have seemed so at the attach. */
void ktau_account_drop_syscall(struct ktau_account *a, u64 now)
{
	ktau_account_close_syscall(a, false, now);
}

bool ktau_account_leave_syscall_slowly(struct ktau_account *a, u64 now)
{
	return ktau_account_close_syscall(a, true, now);
}

void ktau_account_enter_interrupt(struct ktau_account *a, u32 event, u64 now)
{
	if (ktau_account_admit(a, KTAU_DEPTH_INTERRUPT, false))
		ktau_account_push(a, event, 0, a->top->tag | KTAU_TAG_UNMATCHED, -1, now);
}

void ktau_account_leave_interrupt(struct ktau_account *a, u32 event, const struct ktau_who *who,
				  bool counts, u64 now)
{
	const struct ktau_frame *f = ktau_account_find(a, event, event);

	if (!f)
		return;
	now = ktau_account_stamp(a, now);
	ktau_account_abort_within(a, f, now);
	ktau_account_pop_interrupt(a, who, counts, now);
	ktau_account_wake_reader(a);
}
