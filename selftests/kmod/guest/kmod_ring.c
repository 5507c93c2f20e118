// SPDX-License-Identifier: GPL-2.0
/* The ring of slices. The helpers check that slices nest, and that they add up to the totals. */

#include <poll.h>

#include "cgroup.h"
#include "expect.h"

#define SMALL_RING	(16 << 10)
#define SMALL_SLICES	(SMALL_RING / sizeof(struct ktau_slice))
#define LARGE_RING	(4 << 20)
#define FUNCTIONS	"ktau_fx_outer ktau_fx_middle ktau_fx_leaf"

#define for_each_slice(slice, history)						\
	for ((slice) = (void *)(history)->slices->data;				\
	     (slice) < (struct ktau_slice *)(history)->slices->data + (history)->slices->len; \
	     (slice)++)

static struct raw_watch *watch;

/* Arming is slow in an emulator, so the cases share one set of probes. */
static void __attribute__((constructor)) keep_probes_armed(void)
{
	raw_create(0, FUNCTIONS);
}

/* The watch takes no stacks, because a sample would make it readable too. */
static void trace(pid_t tid, uint32_t ring_bytes)
{
	watch = raw_create_ring(WATCH_RECORD & ~KTAU_WATCH_STACKS, FUNCTIONS, ring_bytes);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, tid));
}

static bool is(const struct ktau_slice *slice, uint32_t type, uint32_t cell)
{
	return KTAU_SLICE_TYPE(slice->what) == type && KTAU_SLICE_CELL(slice->what) == cell;
}

static unsigned int count_type(const struct raw_history *history, uint32_t type)
{
	const struct ktau_slice *slice;
	unsigned int count = 0;

	for_each_slice(slice, history)
		count += KTAU_SLICE_TYPE(slice->what) == type;
	return count;
}

static bool readable(int timeout_ms)
{
	struct pollfd entry = { .fd = watch->fd, .events = POLLIN };

	return MUST(poll(&entry, 1, timeout_ms)) && entry.revents == POLLIN;
}

TEST(slices_come_in_the_order_of_the_calls_and_within_the_users_stamps)
{
	GString *order = g_string_new(NULL);
	const struct ktau_slice *slice;
	struct raw_history *history;
	uint64_t before_ns, after_ns;

	pin_to(1);
	trace(0, LARGE_RING);
	before_ns = raw_now(&watch->info.clock);
	fixture(FIXTURE_NEST, 1);
	after_ns = raw_now(&watch->info.clock);
	history = raw_finish(watch, 0);

	for_each_slice(slice, history) {
		uint32_t cell = KTAU_SLICE_CELL(slice->what);
		bool enters = KTAU_SLICE_TYPE(slice->what) == KTAU_SLICE_ENTER;

		if (cell < watch->info.nr_fixed)
			continue;
		g_string_append_c(order, enters ? raw_name(watch, cell)[strlen("ktau_fx_")] : ')');
		EXPECT_GE(slice->time_ns, before_ns);
		EXPECT_LE(slice->time_ns, after_ns);
		EXPECT_EQ(enters ? 1 : KTAU_CELL_NONE, slice->arg);
	}
	EXPECT_STREQ("oml)l)l))ml)l)l)))", order->str);
	EXPECT_NO_LOSS(history->thread);
}

static const char *culprit_name(const struct ktau_thread *thread, uint32_t cell)
{
	const struct ktau_culprit_row *culprit;

	for_each_row(culprit, thread, culprits) {
		if (culprit->cell == cell)
			return culprit->name;
	}
	return "";
}

TEST(an_interrupts_slice_names_its_source)
{
	const struct ktau_slice *slice;
	struct raw_history *history;
	unsigned int named = 0;

	trace(0, LARGE_RING);
	fixture(FIXTURE_IRQ, 9);
	history = raw_finish(watch, 0);
	for_each_slice(slice, history) {
		named += is(slice, KTAU_SLICE_LEAVE, KTAU_EV_IRQ) &&
			 !strcmp(culprit_name(history->thread, slice->arg), FIXTURE_IRQ_NAME);
	}
	/* Each of the line's two handlers has a slice. */
	EXPECT_EQ(2 * 9, named);
}

TEST(a_wait_has_its_cpus_its_waker_and_the_moment_of_the_wake_up)
{
	struct actor *sleeper = actor_fork();
	const struct ktau_slice *slice, *wait = NULL;
	struct raw_history *history;
	uint64_t before_ns, after_ns;
	cpu_set_t second = {};

	trace(sleeper->tid, LARGE_RING);
	actor_do(sleeper, job_pin, 0);
	actor_settle(sleeper);
	CPU_SET(1, &second);
	MUST(sched_setaffinity(sleeper->tid, sizeof(second), &second));
	before_ns = raw_now(&watch->info.clock);
	actor_do(sleeper, job_getppid, 1);
	after_ns = raw_now(&watch->info.clock);
	history = raw_finish(watch, sleeper->tid);

	for_each_slice(slice, history) {
		if (is(slice, KTAU_SLICE_ENTER, KTAU_EV_BLOCKED) && slice->time_ns < before_ns)
			wait = slice;
	}
	REQUIRE(wait);
	EXPECT_EQ(0, wait[0].arg);
	EXPECT_TRUE(is(&wait[1], KTAU_SLICE_LEAVE, KTAU_EV_BLOCKED));
	EXPECT_STREQ("kmod_ring", culprit_name(history->thread, wait[1].arg));
	EXPECT_GE(wait[1].time_ns, before_ns);
	EXPECT_LE(wait[1].time_ns, after_ns);
	EXPECT_TRUE(is(&wait[2], KTAU_SLICE_ENTER, KTAU_EV_RUNNABLE));
	EXPECT_EQ(wait[1].time_ns, wait[2].time_ns);
	EXPECT_EQ(1, wait[2].arg);
}

TEST(a_full_ring_leaves_a_counted_gap_and_exact_totals)
{
	struct actor *worker = actor_fork();
	const struct ktau_slice *slice;
	struct raw_history *history;
	unsigned int leaves = 0;

	trace(worker->tid, SMALL_RING);
	actor_do(worker, job_getppid, 2 * SMALL_SLICES);
	actor_settle(worker);
	MUST(raw_drain(watch));
	actor_do(worker, job_nest, 1);
	actor_settle(worker);
	history = raw_finish(watch, worker->tid);

	EXPECT_CALLS(2 * SMALL_SLICES, watch, history->thread, "sys_getppid");
	EXPECT_GE(history->thread->lost[KTAU_LOST_SLICES], 3 * SMALL_SLICES);
	EXPECT_GE(count_type(history, KTAU_SLICE_GAP), 1);
	EXPECT_GE(count_type(history, KTAU_SLICE_RESUME), 1);
	for_each_slice(slice, history)
		leaves += is(slice, KTAU_SLICE_LEAVE, raw_cell(watch, "ktau_fx_leaf"));
	EXPECT_EQ(6, leaves);
	EXPECT_EQ(history->thread->lost[KTAU_LOST_SLICES],
		  raw_describe(watch)->lost[KTAU_LOST_SLICES]);
}

TEST(a_thread_that_ends_in_a_gap_keeps_what_was_written)
{
	struct actor *worker = actor_fork();
	struct raw_history *history;
	pid_t tid = worker->tid;

	trace(tid, SMALL_RING);
	actor_do(worker, job_getppid, SMALL_SLICES);
	actor_end(worker);
	/* A thread runs on after it is reaped, and a read meanwhile would end its gap. */
	WAIT_UNTIL(!raw_describe(watch)->nr_threads);
	history = raw_ended(watch, tid, 0);
	EXPECT_GT(history->slices->len, SMALL_SLICES / 2);
	EXPECT_LE(history->slices->len, SMALL_SLICES);
	EXPECT_EQ(1, count_type(history, KTAU_SLICE_GAP));
	EXPECT_GE(history->slices->len + history->thread->lost[KTAU_LOST_SLICES], 2 * SMALL_SLICES);
}

TEST(a_reader_beside_the_writer_sees_whole_slices_across_gaps)
{
	struct actor *worker = actor_fork();
	struct pollfd done = { .fd = worker->test_end, .events = POLLIN };
	long rounds = scaled(1500, 30000);
	struct raw_history *history;

	actor_do(worker, job_pin, 1);
	pin_to(0);
	trace(worker->tid, SMALL_RING);
	actor_begin(worker, job_nest, rounds);
	while (!MUST(poll(&done, 1, 0))) {
		readable(20);
		MUST(raw_drain(watch));
	}
	history = raw_finish(watch, worker->tid);
	EXPECT_CALLS(6 * rounds, watch, history->thread, "ktau_fx_leaf");
	EXPECT_GE(history->slices->len + history->thread->lost[KTAU_LOST_SLICES], 18 * rounds);
}

TEST(poll_wakes_when_a_ring_is_half_full)
{
	struct actor *worker = actor_fork();

	actor_settle(worker);
	trace(worker->tid, 16 * SMALL_RING);
	actor_do(worker, job_getppid, 10);
	EXPECT_FALSE(readable(0));
	actor_begin(worker, job_getppid, 5 * SMALL_SLICES);
	EXPECT_TRUE(readable(HANG_NS / MS));
	actor_result(worker);
	actor_settle(worker);
	MUST(raw_drain(watch));
	EXPECT_FALSE(readable(0));

	/* It does so again. */
	actor_begin(worker, job_getppid, 5 * SMALL_SLICES);
	EXPECT_TRUE(readable(HANG_NS / MS));
}

TEST(poll_wakes_when_a_thread_has_ended)
{
	struct actor *worker = actor_fork();

	trace(worker->tid, 0);
	EXPECT_FALSE(readable(0));
	MUST(kill(worker->tid, SIGKILL));
	EXPECT_TRUE(readable(HANG_NS / MS));
	MUST(raw_drain(watch));
	ASSERT_EQ(1, watch->histories->len);
	EXPECT_FALSE(readable(0));
}

TEST(the_thread_sees_its_ring_in_its_mapping)
{
	const volatile struct ktau_container *container;
	const struct ktau_slice *ring;
	unsigned int entries = 0;
	uint64_t first, head;

	trace(0, LARGE_RING);
	container = raw_map(watch);
	ring = (const void *)((const char *)container + container->ring_offset);
	ASSERT_EQ(LARGE_RING / sizeof(*ring), container->ring_slices);
	first = container->ring_head;
	job_getppid(12);
	head = container->ring_head;
	for (uint64_t i = first; i < head; i++)
		entries += is(&ring[i], KTAU_SLICE_ENTER, raw_cell(watch, "sys_getppid"));
	EXPECT_EQ(12, entries);

	EXPECT_EQ(0, container->ring_tail);
	MUST(raw_drain(watch));
	EXPECT_GE(container->ring_tail, head);
}

static long module_bytes(void)
{
	return raw_stats().number[KTAU_A_BYTES];
}

static void trace_lazily(uint32_t ring_bytes)
{
	watch = raw_create_ring(WATCH_RECORD | KTAU_WATCH_LAZY_RING, NULL, ring_bytes);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
}

TEST(a_lazy_ring_takes_what_its_unread_slices_need)
{
	const long calls = (1 << 20) / (2 * sizeof(struct ktau_slice));
	long before = module_bytes();
	struct raw_history *history;

	trace_lazily(4 * LARGE_RING);
	EXPECT_LT(watch->info.map_bytes, 1 << 19);
	for (int i = 0; i < 500; i++) {
		job_getppid(calls / 500);
		MUST(raw_drain(watch));
	}
	EXPECT_LT(module_bytes() - before, 1 << 19);

	job_getppid(calls);
	EXPECT_BETWEEN(1 << 20, module_bytes() - before, 2 << 20);
	history = raw_finish(watch, 0);
	EXPECT_CALLS(calls / 500 * 500 + calls, watch, history->thread, "sys_getppid");
	EXPECT_NO_LOSS(history->thread);
	raw_close(watch);
	EXPECT_EQ(before, module_bytes());
}

TEST(a_lazy_ring_that_may_not_grow_leaves_a_gap_and_the_memory_to_the_program)
{
	struct raw_history *history;

	cgroup_make("small");
	cgroup_set("small", "memory.max", "4M");
	cgroup_enter("small", 0);
	trace_lazily(4 * LARGE_RING);
	job_getppid((2 << 20) / (2 * sizeof(struct ktau_slice)));
	EXPECT_TRUE(readable(0));
	EXPECT_EQ(0, cgroup_get("small", "memory.events", "max"));
	cgroup_enter("", 0);
	MUST(raw_drain(watch));
	job_getppid(1);

	history = raw_finish(watch, 0);
	EXPECT_EQ(1, count_type(history, KTAU_SLICE_GAP));
	EXPECT_EQ(1, count_type(history, KTAU_SLICE_RESUME));
	cgroup_remove("small");
}

TEST_HARNESS_MAIN
