// SPDX-License-Identifier: GPL-2.0
/*
 * The module's accounting, run on the host. Each random history is played to one account through
 * the general path, to another through the shortcut wherever that applies, and to a plain model.
 */

#include <kselftest_harness.h>

#include "port.h"
#include "core/shortcut.h"
#include "core/switch.h"
#include "support.h"

#define SYSCALLS	4
#define FUNCTIONS	6
#define NR_FIXED	(KTAU_EV_FIRST_SYSCALL + SYSCALLS + KTAU_NR_EXTRA)
#define NR_EVENTS	(NR_FIXED + FUNCTIONS)
#define EXTRA(event)	(NR_FIXED - KTAU_NR_EXTRA + KTAU_EXTRA_##event)
#define PAGE_SLICES	256
#define RING_PAGES	8
#define RING_SLICES	(RING_PAGES * PAGE_SLICES)
#define SEEDS		40
#define STEPS		10000

/* An event that has begun. The module does not measure one that is nested too deep. */
struct open_event {
	u32 cell;
	bool measured;
	u64 start_ns;
};

/* Time is given to the innermost measured event as it passes, which is not how the module works. */
struct model {
	struct open_event stack[2 * KTAU_DEPTH];
	u32 depth, nr_measured;
	u64 now, too_deep, by_reason[KTAU_NR_WAIT_REASONS];
	struct ktau_event_row totals[NR_EVENTS];
};

struct history {
	uint64_t random;
	struct ktau_plan plan;
	struct ktau_hints hints;
	struct ktau_account *general, *fast;
	struct ktau_account *snapshot;	/* the latest copy of @fast, or NULL */
	struct model model;
	u64 shortcuts, builtin_shortcuts;
	u64 slice_ns;
	u32 open_slices[KTAU_DEPTH], nr_open_slices;
};

u64 made_up_time;

/* The latest interrupt of each kind. */
static struct ktau_who sources[] = {
	{ .kind = KTAU_CULPRIT_IRQ, .public = true }, { .kind = KTAU_CULPRIT_SOFTIRQ, .public = true },
};

const struct ktau_who *ktau_irq_source(u32 event)
{
	return &sources[event - KTAU_EV_IRQ];
}

u32 ktau_culprit_shown_id(struct ktau_account *a, const struct ktau_who *who)
{
	return who->id;
}

void ktau_ring_wake(struct ktau_account *a)
{
	a->ring.wake = false;
}

static u32 below(struct history *h, u32 limit)
{
	return next_random(&h->random) % limit;
}

static void *zeros(size_t bytes)
{
	return memset(aligned_alloc(64, PAGE_ALIGN(bytes)), 0, bytes);
}

struct ktau_histogram *ktau_histogram_alloc(struct ktau_account *a)
{
	return calloc(1, sizeof(struct ktau_histogram));
}

/* A lazy ring finds a page at some times, and asks in vain at others. */
void ktau_ring_grow(struct ktau_account *a)
{
}

struct ktau_slice *ktau_ring_spare(struct ktau_account *a)
{
	u64 head = a->shared->head.ring_head;

	return (head / PAGE_SLICES + 1) % 8 || head / PAGE_SLICES / 8 < a->ring.nr_pages - 2 ? NULL :
	       zeros(PAGE_SLICES * sizeof(struct ktau_slice));
}

static void start_ring(struct ktau_account *a, u32 nr_pages)
{
	struct ktau_slice **pages = zeros(RING_PAGES * sizeof(*pages));

	for (u32 i = 0; i < nr_pages; i++)
		pages[i] = zeros(PAGE_SLICES * sizeof(**pages));
	ktau_ring_init(a, pages, nr_pages, RING_PAGES, PAGE_SLICES);
}

static struct ktau_account *start_account(struct history *h, u32 ring_pages)
{
	struct ktau_account *a = zeros(max(h->plan.layout.account_bytes, sizeof(*a)));

	ktau_account_init(a, &h->plan, zeros(h->plan.layout.shared_bytes),
			  h->plan.layout.waits_bytes ? zeros(h->plan.layout.waits_bytes) : NULL);
	if (h->plan.flags & KTAU_WATCH_PROFILE)
		a->hints = &h->hints;
	if (ring_pages)
		start_ring(a, ring_pages);
	ktau_account_start(a, made_up_time);
	return a;
}

static void free_account(struct ktau_account *a)
{
	for (u32 i = 0; i < a->ring.max_pages; i++)
		free(a->ring.pages[i]);
	free(a->ring.pages);
	for (u32 i = 0; a->waits && i < NR_FIXED; i++)
		free(a->waits->histograms[i]);
	free(a->waits);
	free(a->shared);
	free(a);
}

/* Now and then the clock goes back a little, as it can when a thread moves to another CPU. */
static void tick(struct history *h)
{
	made_up_time += below(h, 50) ? below(h, 1000) : -(u64)below(h, 100);
}

static void model_catch_up(struct model *m)
{
	u64 passed = max(made_up_time, m->now) - m->now;
	bool counted[NR_EVENTS] = {};
	u32 innermost = KTAU_EV_USER;

	for (u32 i = 0; i < m->depth; i++) {
		if (!m->stack[i].measured)
			continue;
		innermost = m->stack[i].cell;
		m->totals[innermost].incl_ns += counted[innermost] ? 0 : passed;
		counted[innermost] = true;
	}
	m->totals[innermost].excl_ns += passed;
	m->now += passed;
}

static void model_enter(struct model *m, u32 cell, u32 limit)
{
	bool measured = m->nr_measured < limit;

	if (measured)
		model_catch_up(m);
	m->stack[m->depth++] = (struct open_event){ cell, measured, m->now };
	m->nr_measured += measured;
	m->too_deep += !measured;
}

static void model_leave(struct model *m)
{
	const struct open_event *event = &m->stack[m->depth - 1];

	if (event->measured) {
		model_catch_up(m);
		m->totals[event->cell].calls++;
		m->nr_measured--;
	}
	m->depth--;
}

static bool is_open(const struct model *m, u32 first, u32 last)
{
	for (u32 i = 0; i < m->depth; i++)
		if (m->stack[i].cell >= first && m->stack[i].cell <= last)
			return true;
	return false;
}

/* As with the ftrace engine, the tag of the innermost call is its place in a stack. */
static unsigned long tag_of(const struct history *h)
{
	return h->model.depth * KTAU_TAG_STRIDE;
}

/* The choice between the two paths is the one that the ftrace engine makes. */
static void enter_function(struct history *h, u32 cell)
{
	struct ktau_account *a = h->fast;
	u32 ip = 0x81000000 + cell * 0x1230;
	const struct ktau_call_cache *cached = ktau_call_cache_find(a, ip, a->top->path);

	model_enter(&h->model, cell, KTAU_DEPTH_FUNCTION);
	ktau_account_enter(h->general, cell, KTAU_DEPTH_FUNCTION, tag_of(h), made_up_time);
	if (ktau_shortcut_begins(a, cached, ip, a->ring.slices)) {
		ktau_shortcut_enter(a, a->top, cached, tag_of(h), a->ring.slices);
		h->shortcuts++;
	} else if (ktau_account_enter(a, cell, KTAU_DEPTH_FUNCTION, tag_of(h), made_up_time)) {
		ktau_shortcut_remember(a, ip);
	}
}

/* Whether built-in events may take the shortcut. */
static bool has_shortcuts(const struct history *h, const struct ktau_account *a)
{
	return a == h->fast && !a->ring.slices;
}

static void leave_call(struct history *h)
{
	struct ktau_account *a = h->fast;

	ktau_account_leave(h->general, tag_of(h), made_up_time);
	if (ktau_shortcut_ends(a, tag_of(h), a->ring.slices))
		ktau_shortcut_leave(a, a->top, a->ring.slices);
	else if (has_shortcuts(h, a) && ktau_shortcut_leave_builtin(a, tag_of(h)))
		h->builtin_shortcuts++;
	else
		ktau_account_leave(a, tag_of(h), made_up_time);
}

#define for_both(a, h) \
	for (struct ktau_account *a = (h)->general; a; a = a == (h)->general ? (h)->fast : NULL)

static bool enter_by_shortcut(struct history *h, struct ktau_account *a, u32 cell)
{
	if (ktau_cell_is_syscall(a, cell))
		return ktau_shortcut_enter_syscall(a, cell);
	return cell == KTAU_EV_FAULT && ktau_shortcut_enter_builtin(a, cell, tag_of(h) + KTAU_TAG_BUILTIN);
}

static void enter_builtin(struct history *h, u32 cell)
{
	bool interrupt = cell == KTAU_EV_IRQ || cell == KTAU_EV_SOFTIRQ;

	if (interrupt)
		sources[cell - KTAU_EV_IRQ].id = below(h, 40);
	model_enter(&h->model, cell, interrupt ? KTAU_DEPTH_INTERRUPT : KTAU_DEPTH_BUILTIN);
	for_both(a, h) {
		if (has_shortcuts(h, a) && enter_by_shortcut(h, a, cell))
			h->builtin_shortcuts++;
		else if (interrupt)
			ktau_account_enter_interrupt(a, cell, made_up_time);
		else if (ktau_cell_is_syscall(a, cell))
			ktau_account_enter_syscall(a, cell, made_up_time);
		else
			ktau_account_enter(a, cell, KTAU_DEPTH_BUILTIN, tag_of(h) + KTAU_TAG_BUILTIN,
					   made_up_time);
	}
}

static void leave(struct history *h)
{
	const struct open_event *event = &h->model.stack[h->model.depth - 1];

	if (event->cell == KTAU_EV_IRQ || event->cell == KTAU_EV_SOFTIRQ) {
		for_both(a, h)
			ktau_account_leave_interrupt(a, event->cell, ktau_irq_source(event->cell), true,
						     made_up_time);
	} else if (ktau_cell_is_syscall(h->fast, event->cell)) {
		for_both(a, h) {
			if (has_shortcuts(h, a) && ktau_shortcut_leave_syscall(a))
				h->builtin_shortcuts++;
			else
				ktau_account_leave_syscall(a, made_up_time);
		}
	} else if (event->measured) {
		leave_call(h);
	}
	model_leave(&h->model);
}

/* Some sleeps come again and again, and the others fill the tables. */
static union ktau_place_key random_place(struct history *h)
{
	union ktau_place_key key = { .reason = below(h, KTAU_NR_WAIT_REASONS) };

	key.flags = key.reason >= KTAU_WAIT_CHILD ? KTAU_WAIT_IDLE : 0;
	if (below(h, 2)) {
		key.object = below(h, 1000);
		key.site = below(h, 100);
	}
	return key;
}

static void wait_once(struct history *h, u32 cell)
{
	bool described = cell == KTAU_EV_BLOCKED && h->general->waits;
	struct ktau_who waker = { KTAU_CULPRIT_TASK, true, .id = below(h, 5) };
	union ktau_place_key key = random_place(h);
	u64 before_ns = h->model.totals[cell].excl_ns;

	model_enter(&h->model, cell, KTAU_DEPTH);
	for_both(a, h) {
		if (described) {
			a->waits->open.key = key;
			ktau_waits_begin(a);
		}
		ktau_account_enter_wait(a, cell, 0, made_up_time);
	}
	tick(h);
	for_both(a, h) {
		u64 ns = ktau_account_excl(a, ktau_account_stamp(a, made_up_time));

		if (described)
			ktau_waits_end(a, ktau_culprit_blame(a, cell, &waker, ns, true), 0, true, ns);
		ktau_account_leave_wait(a, KTAU_CELL_NONE, made_up_time);
	}
	model_leave(&h->model);
	if (described)
		h->model.by_reason[key.reason] += h->model.totals[cell].excl_ns - before_ns;
}

/* With a @bias of 50 the stack stays shallow, and with more it meets the limits of depth. */
static void step(struct history *h, u32 bias)
{
	struct model *m = &h->model;
	u32 choice = below(h, 100), interrupt = KTAU_EV_IRQ + below(h, 2);

	tick(h);
	if (!m->depth && !below(h, 8))
		h->hints.ack = h->general->shared->head.seq;
	if (m->depth && (below(h, 100) >= bias || m->depth > KTAU_DEPTH + 8))
		leave(h);
	else if (!m->depth && choice < 15)
		enter_builtin(h, KTAU_EV_FAULT);
	else if (!m->depth && choice < 80)
		enter_builtin(h, KTAU_EV_FIRST_SYSCALL + below(h, SYSCALLS));
	else if (choice % 20 == 0 && !is_open(m, KTAU_EV_IRQ, interrupt))
		enter_builtin(h, interrupt);
	else if ((choice % 20 == 1 || (h->general->waits && choice % 20 > 11)) &&
		 !is_open(m, KTAU_EV_IRQ, KTAU_EV_SOFTIRQ))
		wait_once(h, below(h, 4) ? KTAU_EV_BLOCKED + below(h, 3) : EXTRA(THROTTLED));
	else if (choice % 20 == 2)
		enter_builtin(h, below(h, 2) ? KTAU_EV_FAULT : EXTRA(TASK_WORK) + below(h, 3));
	else
		enter_function(h, NR_FIXED + below(h, below(h, 4) ? 2 : FUNCTIONS));
}

static void expect_same_slices(struct __test_metadata *_metadata, struct history *h)
{
	static struct ktau_slice general[RING_SLICES], fast[RING_SLICES];
	u32 count = ktau_ring_unread(h->general);

	ASSERT_EQ(count, ktau_ring_unread(h->fast));
	ktau_ring_take(h->general, general, count);
	ktau_ring_take(h->fast, fast, count);
	ASSERT_EQ(0, memcmp(general, fast, count * sizeof(*fast)));

	/* A page that is lost or used twice shows as a stamp that falls, or as a bad nesting. */
	for (const struct ktau_slice *slice = fast; slice < fast + count; slice++) {
		u32 type = KTAU_SLICE_TYPE(slice->what), cell = KTAU_SLICE_CELL(slice->what);

		ASSERT_GE(slice->time_ns, h->slice_ns);
		h->slice_ns = slice->time_ns;
		if (type == KTAU_SLICE_ENTER)
			h->open_slices[h->nr_open_slices++] = cell;
		else if (type != KTAU_SLICE_LEAVE)
			h->nr_open_slices = 0;
		else
			ASSERT_EQ(cell, h->open_slices[--h->nr_open_slices]);
	}
}

/* However full the tables are, each nanosecond of sleep has its reason. */
static void expect_reasons(struct __test_metadata *_metadata, const struct history *h,
			   const struct ktau_account *a)
{
	u64 by_reason[KTAU_NR_WAIT_REASONS] = {};
	const struct ktau_waits *w = a->waits;

	for (u32 i = 0; i < w->nr_waits; i++)
		by_reason[w->places[w->list[i].place].key.reason] +=
			a->shared->cells[h->plan.layout.first_wait + i].excl_ns;
	ASSERT_EQ(0, memcmp(by_reason, h->model.by_reason, sizeof(by_reason)));
}

static void expect_totals(struct __test_metadata *_metadata, const struct history *h,
			  const struct ktau_account *a)
{
	const struct ktau_container *head = &a->shared->head;
	const struct ktau_cell *cells = a->shared->cells;
	u64 user = head->end_ns - head->user_base_ns, events = user, paths = user;
	u64 elapsed = head->end_ns - head->start_ns;

	ASSERT_EQ(h->model.totals[KTAU_EV_USER].excl_ns, user);
	for (u32 cell = KTAU_EV_USER + 1; cell < NR_EVENTS; cell++) {
		if (cell >= KTAU_EV_SUM_SYSCALL && cell <= KTAU_EV_SUM_KERNEL)
			continue;
		ASSERT_EQ(h->model.totals[cell].calls, cells[cell].calls);
		ASSERT_EQ(h->model.totals[cell].incl_ns, cells[cell].incl_ns);
		ASSERT_EQ(h->model.totals[cell].excl_ns, cells[cell].excl_ns);
		events += cells[cell].excl_ns;
	}
	ASSERT_EQ(elapsed, events);
	ASSERT_EQ(elapsed,
		  user + cells[KTAU_EV_SUM_KERNEL].excl_ns + cells[KTAU_EV_SUM_SCHEDULE].excl_ns);
	ASSERT_EQ(h->model.too_deep, a->lost[KTAU_LOST_DEPTH]);
	ASSERT_EQ(0, a->lost[KTAU_LOST_EXITS]);

	if (!ktau_account_profiles(a))
		return;
	for (u32 path = h->plan.layout.first_path; path < a->profile.next_path; path++)
		paths += cells[path].excl_ns;
	ASSERT_EQ(elapsed, paths);
	if (a->waits)
		expect_reasons(_metadata, h, a);
}

/* The longest system calls and the histograms lie outside the shared pages. */
static void expect_same_calls(struct __test_metadata *_metadata, const struct ktau_account *a,
			      const struct ktau_account *b)
{
	const struct ktau_slowest *slowest = &a->profile.slowest;

	ASSERT_EQ(0, memcmp(slowest->rows, b->profile.slowest.rows, slowest->count * sizeof(*slowest->rows)));
	for (u32 cell = KTAU_EV_FIRST_SYSCALL; a->waits && cell < NR_FIXED; cell++) {
		const struct ktau_histogram *histogram = a->waits->histograms[cell];
		u64 calls = 0;

		if (!histogram)
			continue;
		ASSERT_EQ(0, memcmp(histogram, b->waits->histograms[cell], sizeof(*histogram)));
		for (u32 i = 0; i < KTAU_NR_BUCKETS; i++)
			calls += histogram->counts[i];
		ASSERT_EQ(a->shared->cells[cell].calls, calls);
	}
}

static struct ktau_account *take_snapshot(struct history *h, struct ktau_account *a)
{
	struct ktau_account *copy = start_account(h, 0);

	ktau_account_copy(copy, a, made_up_time);
	ktau_account_finish(copy, false, made_up_time);
	return copy;
}

/* Its ring and its histograms are the original's. */
static void free_snapshot(struct ktau_account *copy)
{
	free(copy->waits);
	free(copy->shared);
	free(copy);
}

/* A reader subtracts one snapshot from the next, so a cell must keep its meaning and never fall. */
static void expect_growth(struct __test_metadata *_metadata, const struct ktau_account *old,
			  const struct ktau_account *new)
{
	const struct ktau_cell *before = old->shared->cells, *after = new->shared->cells;

	for (u32 i = 0; i < old->profile.culprits.count; i++)
		ASSERT_EQ(0, memcmp(&old->profile.culprits.list[i], &new->profile.culprits.list[i],
				    sizeof(struct ktau_culprit)));
	for (u32 path = old->plan->layout.first_path; path < old->profile.next_path; path++)
		ASSERT_EQ(before[path].incl_ns, after[path].incl_ns);
	for (u32 cell = 0; cell < old->profile.next_path; cell++) {
		ASSERT_LE(before[cell].calls, after[cell].calls);
		ASSERT_LE(before[cell].excl_ns, after[cell].excl_ns);
	}
}

/* Snapshots are taken within interrupts, whose rows are made only when they end. */
static void compare_snapshots(struct __test_metadata *_metadata, struct history *h)
{
	struct ktau_account *old = h->snapshot;

	made_up_time = max(made_up_time, h->model.now) + 100;
	free_snapshot(take_snapshot(h, h->general));
	h->snapshot = take_snapshot(h, h->fast);
	made_up_time += 1000;
	if (!old)
		return;
	expect_growth(_metadata, old, h->snapshot);
	free_snapshot(old);
}

static void play(struct __test_metadata *_metadata, u64 seed, u32 flags, bool traced)
{
	struct history h = { .random = seed, .plan = { .flags = flags, .nr_fixed = NR_FIXED } };
	u32 bias = seed % 8 ? 42 : 52, nr_paths = flags && seed % 2 ? 20000 : 0;
	u32 ring_pages = !traced ? 0 : seed % 3 ? 2 : RING_PAGES;

	made_up_time = 1000000;
	h.model.now = made_up_time;
	ASSERT_EQ(0, ktau_account_lay_out(&h.plan, FUNCTIONS, nr_paths));
	h.general = start_account(&h, ring_pages);
	h.fast = start_account(&h, ring_pages);

	/* The reader is slow enough for the ring to fill at times. */
	for (int i = 0; i < STEPS || h.model.depth; i++) {
		step(&h, i < STEPS ? bias : 0);
		if (traced && !below(&h, ring_pages * PAGE_SLICES / 2))
			expect_same_slices(_metadata, &h);
		if (flags && is_open(&h.model, KTAU_EV_IRQ, KTAU_EV_SOFTIRQ) && !below(&h, 20))
			compare_snapshots(_metadata, &h);
	}
	if (h.snapshot)
		free_snapshot(h.snapshot);
	model_catch_up(&h.model);
	for_both(a, &h) {
		ktau_account_finish(a, false, made_up_time);
		expect_totals(_metadata, &h, a);
	}
	ASSERT_EQ(0, memcmp(h.general->shared, h.fast->shared, h.plan.layout.shared_bytes));
	ASSERT_EQ(0, memcmp(h.general->lost, h.fast->lost, sizeof(h.fast->lost)));
	if (flags)
		expect_same_calls(_metadata, h.general, h.fast);
	if (bias < 50 && !traced)
		ASSERT_GT(h.builtin_shortcuts, STEPS / 100);
	if (bias < 50 && !h.fast->waits)
		ASSERT_GT(h.shortcuts, STEPS / 100);
	free_account(h.general);
	free_account(h.fast);
}

static void play_all(struct __test_metadata *_metadata, u32 flags, bool traced)
{
	for (u64 seed = 0; seed < (u64)scaled(SEEDS, 100 * SEEDS); seed++)
		play(_metadata, seed, flags, traced);
}

TEST(counters_agree_and_add_up)
{
	play_all(_metadata, 0, false);
}

TEST(profiles_agree_and_add_up)
{
	play_all(_metadata, KTAU_WATCH_PROFILE | KTAU_WATCH_WAITS, false);
}

TEST(traces_agree_and_add_up)
{
	play_all(_metadata, KTAU_WATCH_PROFILE, true);
}

TEST(a_full_histogram_is_halved)
{
	struct history h = { .plan = { .flags = KTAU_WATCH_PROFILE | KTAU_WATCH_WAITS, .nr_fixed = NR_FIXED } };
	const u32 cell = KTAU_EV_FIRST_SYSCALL;
	struct ktau_account *a;
	u32 *counts;

	ASSERT_EQ(KTAU_NR_BUCKETS - 1, ktau_histogram_bucket(U64_MAX));
	ASSERT_EQ(0, ktau_account_lay_out(&h.plan, 0, 0));
	a = start_account(&h, 0);
	ktau_histogram_add_slowly(a, cell, 1000);
	counts = a->waits->histograms[cell]->counts;
	counts[ktau_histogram_bucket(1000)] = U32_MAX;
	counts[ktau_histogram_bucket(50)] = 10;
	ASSERT_FALSE(ktau_histogram_add(a, cell, 1000));
	ktau_histogram_add_slowly(a, cell, 1000);
	EXPECT_EQ((1U << 31) + 1, counts[ktau_histogram_bucket(1000)]);
	EXPECT_EQ(5, counts[ktau_histogram_bucket(50)]);
	free_account(a);
}

TEST_HARNESS_MAIN
