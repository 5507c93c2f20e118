// SPDX-License-Identifier: GPL-2.0
/* What KTAU_WATCH_PROFILE adds: the change list, quiet, call paths, culprits and slow calls. */

#include <stdatomic.h>
#include <sys/prctl.h>

#include "expect.h"

#define FUNCTIONS "ktau_fx_outer ktau_fx_middle ktau_fx_leaf ktau_fx_recurse ktau_fx_irq_first"

static struct raw_watch *watch;
static const struct ktau_thread *thread;

/* Arming is slow in an emulator, so the cases share one set of probes. */
static void __attribute__((constructor)) keep_probes_armed(void)
{
	raw_create(0, FUNCTIONS);
}

/* Bring @copy up to date from the change list alone, and return the list's length. */
static unsigned int follow_changes(const struct ktau_container *container, struct ktau_hints *hints,
				   struct ktau_cell *copy, struct ktau_cell *truth)
{
	const volatile struct ktau_cell *cells = raw_cells(container);
	unsigned int length;
	uint64_t seq;

	do {
		seq = container->seq;
		atomic_signal_fence(memory_order_seq_cst);
		length = 0;
		for (uint32_t cell = container->changed; cell != KTAU_CELL_NONE;
		     cell = cells[cell].next) {
			REQUIRE(cell < watch->info.nr_cells && ++length <= watch->info.nr_cells);
			copy[cell] = cells[cell];
		}
		memcpy(truth, raw_cells(container), watch->info.nr_cells * sizeof(*truth));
		atomic_signal_fence(memory_order_seq_cst);
	} while (container->seq != seq);
	hints->ack = seq;
	return length;
}

static void do_something(uint64_t choice)
{
	if (choice & 1)
		job_getppid(1);
	if (choice & 2)
		fixture(FIXTURE_NEST, 1);
	if ((choice & 12) == 12)
		fixture(FIXTURE_IRQ, 1);
	if ((choice & 112) == 112)
		sleep_ns(100 * US);
}

TEST(the_change_list_holds_every_cell_that_changed)
{
	const struct ktau_container *container;
	struct ktau_cell *copy, *truth;
	unsigned int shortest = ~0U;
	struct ktau_hints *hints;
	uint64_t seed = 1;

	watch = raw_watch_self(KTAU_WATCH_PROFILE, FUNCTIONS);
	container = raw_map(watch);
	hints = raw_map_hints(watch);
	copy = g_new0(struct ktau_cell, 2 * watch->info.nr_cells);
	truth = copy + watch->info.nr_cells;

	for (long round = 0; round < scaled(200, 5000); round++) {
		unsigned int length = follow_changes(container, hints, copy, truth);

		shortest = round ? MIN(shortest, length) : shortest;
		for (uint32_t cell = 0; cell < watch->info.nr_cells; cell++) {
			if (copy[cell].calls != truth[cell].calls ||
			    copy[cell].excl_ns != truth[cell].excl_ns ||
			    (cell < watch->info.nr_events && copy[cell].incl_ns != truth[cell].incl_ns))
				give_up("round %ld: cell %u changed, but is not listed", round, cell);
		}
		do_something(next_random(&seed));
	}
	/* It does not merely grow: the first round alone lists more than this. */
	EXPECT_LT(shortest, 16);
	g_free(copy);
}

TEST(any_hints_are_harmless)
{
	struct ktau_hints *hints;
	uint64_t seed = 2;

	watch = raw_watch_self(WATCH_RECORD, FUNCTIONS);
	hints = raw_map_hints(watch);
	for (int round = 0; round < 100; round++) {
		for (size_t i = 0; i < getpagesize() / sizeof(seed); i++)
			((uint64_t *)hints)[i] = next_random(&seed);
		hints->quiet = 0;
		fixture(FIXTURE_LEAF, 1);
	}
	EXPECT_CALLS(100, watch, raw_finish(watch, 0)->thread, "ktau_fx_leaf");
}

TEST(quiet_work_is_user_time_in_that_container_only)
{
	struct raw_watch *other = raw_watch_self(WATCH_RECORD, FUNCTIONS);
	const volatile struct ktau_cell *cells;
	volatile struct ktau_hints *hints;
	uint64_t calls, faults, user_ns;

	watch = raw_watch_self(WATCH_RECORD, FUNCTIONS);
	cells = raw_cells(raw_map(watch));
	hints = raw_map_hints(watch);
	fixture(FIXTURE_LEAF, 2);

	hints->quiet = 1;
	calls = cells[KTAU_EV_SUM_SYSCALL].calls;
	faults = cells[KTAU_EV_FAULT].calls;
	job_getppid(5);
	fixture(FIXTURE_LEAF, 3, .spin_ns = 10 * MS);
	REQUIRE(mmap(NULL, 1 << 16, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) !=
		MAP_FAILED);
	calls = cells[KTAU_EV_SUM_SYSCALL].calls - calls;
	faults = cells[KTAU_EV_FAULT].calls - faults;
	hints->quiet = 0;
	job_getppid(1);

	EXPECT_EQ(0, calls);
	EXPECT_EQ(0, faults);
	thread = raw_finish(watch, 0)->thread;
	EXPECT_CALLS(1, watch, thread, "sys_getppid");
	EXPECT_CALLS(2, watch, thread, "ktau_fx_leaf");
	EXPECT_NO_LOSS(thread);
	user_ns = thread->end_ns - thread->start_ns - raw_totals(thread, KTAU_EV_SUM_SYSCALL).incl_ns;
	EXPECT_BETWEEN(30 * MS, user_ns, HANG_NS);

	thread = raw_finish(other, 0)->thread;
	EXPECT_CALLS(6, other, thread, "sys_getppid");
	EXPECT_CALLS(5, other, thread, "ktau_fx_leaf");
}

/* The row of a path such as "sys_ioctl ktau_fx_leaf", or one of zeros. */
static struct ktau_path_row path_of(const char *events)
{
	g_auto(GStrv) names = g_strsplit(events, " ", 0);
	struct ktau_path_row found = { .cell = KTAU_CELL_NONE };
	const struct ktau_path_row *path;

	for (char **name = names; *name; name++) {
		uint32_t parent = found.cell, event = raw_cell(watch, *name);

		found = (struct ktau_path_row){};
		for_each_row(path, thread, paths) {
			if (path->parent == parent && path->event == event)
				found = *path;
		}
	}
	return found;
}

/* The exclusive time of a path and of all that hang under it. */
static uint64_t time_under(uint32_t cell)
{
	const struct ktau_path_row *path;
	uint64_t ns = 0;

	for_each_row(path, thread, paths) {
		if (path->cell == cell)
			ns += path->excl_ns;
		else if (path->parent == cell)
			ns += time_under(path->cell);
	}
	return ns;
}

/* An interrupt within another hangs under that one's root, so a path may lack that much. */
static void expect_time_under(struct __test_metadata *_metadata, const char *function,
			      const char *events)
{
	struct ktau_path_row irq = path_of("irq"), softirq = path_of("softirq");
	uint64_t incl_ns = raw_named(watch, thread, function).incl_ns;
	uint64_t path_ns = time_under(path_of(events).cell);
	uint64_t nested_ns = time_under(irq.cell) - irq.excl_ns +
			     time_under(softirq.cell) - softirq.excl_ns;

	EXPECT_GE(incl_ns, path_ns);
	EXPECT_LE(incl_ns, path_ns + nested_ns);
}

TEST(paths_tell_a_functions_callers_apart)
{
	watch = raw_watch_self(WATCH_RECORD, FUNCTIONS);
	fixture(FIXTURE_NEST, 3, .spin_ns = 500 * US);
	fixture(FIXTURE_LEAF, 5);
	fixture(FIXTURE_RECURSE, 2, .depth = 2);
	thread = raw_finish(watch, 0)->thread;

	EXPECT_EQ(5, path_of("sys_ioctl ktau_fx_leaf").calls);
	EXPECT_EQ(5, path_of("sys_ioctl ktau_fx_outer").calls);
	EXPECT_EQ(18, path_of("sys_ioctl ktau_fx_outer ktau_fx_middle ktau_fx_leaf").calls);
	EXPECT_EQ(2, path_of("sys_ioctl ktau_fx_outer ktau_fx_recurse ktau_fx_recurse").calls);
	expect_time_under(_metadata, "ktau_fx_outer", "sys_ioctl ktau_fx_outer");
	expect_time_under(_metadata, "ktau_fx_middle", "sys_ioctl ktau_fx_outer ktau_fx_middle");
	EXPECT_NO_LOSS(thread);
}

TEST(an_interrupt_hangs_where_it_hit_and_its_functions_at_the_root)
{
	watch = raw_watch_self(WATCH_RECORD, FUNCTIONS);
	fixture(FIXTURE_IRQ, 7);
	thread = raw_finish(watch, 0)->thread;

	EXPECT_GE(path_of("sys_ioctl irq").calls, 7);
	EXPECT_EQ(7, path_of("irq ktau_fx_irq_first").calls);
}

TEST(paths_without_room_share_one_row_and_are_counted)
{
	struct ktau_create create = { .flags = WATCH_RECORD, .nr_paths = 32 };
	const struct ktau_path_row *path;
	unsigned int shared = 0;

	MUST(raw_try_create(create, FUNCTIONS, &watch));
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
	fixture(FIXTURE_RECURSE, 2, .depth = 80);
	thread = raw_finish(watch, 0)->thread;

	EXPECT_CALLS(160, watch, thread, "ktau_fx_recurse");
	EXPECT_GE(thread->lost[KTAU_LOST_PATHS], 2 * (80 - 32));
	for_each_row(path, thread, paths)
		shared += path->event == KTAU_CELL_NONE;
	EXPECT_EQ(1, shared);
}

/* The sum of the rows with that event and kind, and that name unless it is NULL. */
static struct ktau_culprit_row blame(uint32_t event, uint32_t kind, const char *name)
{
	struct ktau_culprit_row sum = {};
	const struct ktau_culprit_row *row;

	for_each_row(row, thread, culprits) {
		if (row->event != event || row->kind != kind || (name && strcmp(row->name, name)))
			continue;
		sum.cell = row->cell;
		sum.id = row->id;
		sum.calls += row->calls;
		sum.excl_ns += row->excl_ns;
	}
	return sum;
}

/* A spinner goes by the clock, and every few seconds the lockup watchdog takes CPU 0 from it. */
static uint64_t behind_spinner(uint32_t event, uint32_t kind, const char *name)
{
	return blame(event, kind, name).excl_ns + blame(event, KTAU_CULPRIT_TASK, "migration/0").excl_ns;
}

static long job_name(long name)
{
	return prctl(PR_SET_NAME, name);
}

static long job_run_first(long unused)
{
	set_real_time(0, 50);
	return 0;
}

static struct actor *named(struct actor *actor, const char *name)
{
	actor_do(actor, job_name, (long)name);
	return actor;
}

/* Answers only once the test sleeps, so that the answer wakes it. */
static long job_answer_late(long ns)
{
	WAIT_UNTIL(asleep_in(getppid(), SYS_read));
	sleep_ns(ns);
	return 0;
}

static long turns_of(struct actor *actor)
{
	actor_settle(actor);
	return switches_of(actor->tid, "voluntary") + switches_of(actor->tid, "nonvoluntary");
}

/* Each of its turns on the CPU counts, and the watchdog may split a turn in two. */
TEST(the_task_that_took_the_cpu_is_blamed)
{
	struct ktau_culprit_row culprit;
	struct actor *hog;
	long turns;

	pin_to(0);
	hog = named(actor_fork(), "hog");
	actor_do(hog, job_run_first, 0);
	turns = turns_of(hog);
	watch = raw_watch_self(WATCH_RECORD, NULL);
	for (int i = 0; i < 3; i++)
		actor_do(hog, job_spin, 30 * MS);
	thread = raw_finish(watch, 0)->thread;

	culprit = blame(KTAU_EV_PREEMPTED, KTAU_CULPRIT_TASK, "hog");
	EXPECT_EQ(hog->tid, culprit.id);
	EXPECT_GE(culprit.calls, 3);
	EXPECT_LE(culprit.calls, turns_of(hog) - turns);
	EXPECT_BETWEEN(90 * MS, behind_spinner(KTAU_EV_PREEMPTED, KTAU_CULPRIT_TASK, "hog"), HANG_NS);
}

static long job_wake_and_spin(long fd)
{
	job_answer_late(20 * MS);
	MUST(write(fd, "", 1));
	return job_spin(30 * MS);
}

TEST(the_waker_is_blamed_for_the_sleep_and_the_cpus_holder_for_the_delay)
{
	struct actor *waker;
	int ends[2];
	char byte;

	pin_to(0);
	MUST(pipe(ends));
	waker = named(actor_fork(), "waker");
	actor_do(waker, job_run_first, 0);
	watch = raw_watch_self(WATCH_RECORD, NULL);
	actor_begin(waker, job_wake_and_spin, ends[1]);
	MUST(read(ends[0], &byte, 1));
	thread = raw_finish(watch, 0)->thread;

	EXPECT_EQ(waker->tid, blame(KTAU_EV_BLOCKED, KTAU_CULPRIT_TASK, "waker").id);
	EXPECT_EQ(1, blame(KTAU_EV_BLOCKED, KTAU_CULPRIT_TASK, "waker").calls);
	EXPECT_BETWEEN(20 * MS, blame(KTAU_EV_BLOCKED, KTAU_CULPRIT_TASK, "waker").excl_ns, HANG_NS);
	EXPECT_BETWEEN(30 * MS, behind_spinner(KTAU_EV_RUNNABLE, KTAU_CULPRIT_TASK, "waker"), HANG_NS);
}

/* The task that the timer's interrupt happened to hit has not woken anyone. */
/* On arm64 the CPU's own interrupts are lines like any other. */
#ifdef __x86_64__
#define BY_TIMER	KTAU_CULPRIT_VECTOR, "local_timer"
#define BY_IRQ_WORK	KTAU_CULPRIT_VECTOR, "irq_work"
#else
#define BY_TIMER	KTAU_CULPRIT_IRQ, "arch_timer"
#define BY_IRQ_WORK	KTAU_CULPRIT_IRQ, "IPI"
#endif

TEST(a_timer_is_blamed_for_a_timed_sleep)
{
	struct actor *bystander;

	pin_to(0);
	bystander = named(actor_fork(), "bystander");
	actor_begin(bystander, job_spin, HANG_NS);
	watch = raw_watch_self(WATCH_RECORD, NULL);
	for (int i = 0; i < 5; i++)
		sleep_ns(20 * MS);
	thread = raw_finish(watch, 0)->thread;

	EXPECT_EQ(0, blame(KTAU_EV_BLOCKED, KTAU_CULPRIT_TASK, "bystander").calls);
	EXPECT_GT(blame(KTAU_EV_BLOCKED, BY_TIMER).calls, 0);
}

TEST(an_idle_cpu_is_blamed_for_waking_slowly)
{
	watch = raw_watch_self(WATCH_RECORD, NULL);
	for (int i = 0; i < 10; i++)
		sleep_ns(10 * MS);
	thread = raw_finish(watch, 0)->thread;
	EXPECT_GT(blame(KTAU_EV_RUNNABLE, KTAU_CULPRIT_IDLE, NULL).calls, 0);
}

TEST(interrupts_are_blamed_by_line_vector_and_softirq)
{
	struct fixture_run irq, softirq;
	struct ktau_culprit_row line;

	watch = raw_watch_self(WATCH_RECORD, NULL);
	irq = fixture(FIXTURE_IRQ, 6, .spin_ns = MS);
	softirq = fixture(FIXTURE_SOFTIRQ, 4, .spin_ns = MS);
	thread = raw_finish(watch, 0)->thread;

	line = blame(KTAU_EV_IRQ, KTAU_CULPRIT_IRQ, FIXTURE_IRQ_NAME);
	EXPECT_EQ(irq.result[0], line.id);
	EXPECT_EQ(6, line.calls);
	EXPECT_BETWEEN(12 * MS, line.excl_ns, irq.times[FX_IRQ_FIRST].outside_ns);
	EXPECT_GE(blame(KTAU_EV_IRQ, BY_IRQ_WORK).calls, 6);
	EXPECT_EQ(softirq.result[0], blame(KTAU_EV_SOFTIRQ, KTAU_CULPRIT_SOFTIRQ, "HI").calls);
}

TEST(another_users_task_has_no_name)
{
	struct actor *stranger, *friend;

	pin_to(0);
	stranger = named(actor_fork(), "stranger");
	actor_do(stranger, job_run_first, 0);
	become_user(UID_FIRST, true);
	friend = named(actor_fork(), "friend");
	watch = raw_watch_self(WATCH_RECORD, NULL);
	actor_do(stranger, job_spin, 30 * MS);
	actor_do(stranger, job_answer_late, 20 * MS);
	actor_do(friend, job_answer_late, 20 * MS);
	thread = raw_finish(watch, 0)->thread;

	EXPECT_BETWEEN(30 * MS, behind_spinner(KTAU_EV_PREEMPTED, KTAU_CULPRIT_HIDDEN, NULL), HANG_NS);
	EXPECT_BETWEEN(20 * MS, blame(KTAU_EV_BLOCKED, KTAU_CULPRIT_HIDDEN, NULL).excl_ns, HANG_NS);
	EXPECT_EQ(friend->tid, blame(KTAU_EV_BLOCKED, KTAU_CULPRIT_TASK, "friend").id);
	EXPECT_EQ(NULL, memmem(thread, thread->msg.size, "stranger", 8));
}

static void be_woken_by(const char *name)
{
	if (!fork_child()) {
		MUST(prctl(PR_SET_NAME, name));
		_exit(0);
	}
	MUST(wait(NULL));
}

TEST(a_culprit_that_follows_many_short_lived_ones_is_named)
{
	pin_to(0);
	watch = raw_watch_self(WATCH_RECORD, NULL);
	job_run_first(0);
	for (int i = 0; i < 200; i++)
		be_woken_by("brief");
	be_woken_by("latecomer");

	thread = raw_finish(watch, 0)->thread;
	EXPECT_NO_LOSS(thread);
	EXPECT_GT(blame(KTAU_EV_BLOCKED, KTAU_CULPRIT_TASK, "brief").calls, 160);
	EXPECT_EQ(1, blame(KTAU_EV_BLOCKED, KTAU_CULPRIT_TASK, "latecomer").calls);
}

TEST(culprits_without_room_are_counted)
{
	uint64_t blamed = 0;

	pin_to(0);
	watch = raw_watch_self(WATCH_RECORD, NULL);
	job_run_first(0);
	do {
		g_autofree char *name = g_strdup_printf("child %lu", blamed);

		be_woken_by(name);
		thread = ++blamed % 32 ? NULL : raw_snapshot(watch, 0);
		ASSERT_LT(blamed, 5000);
	} while (!thread || !thread->lost[KTAU_LOST_CULPRITS]);

	thread = raw_finish(watch, 0)->thread;
	EXPECT_GT(blame(KTAU_EV_BLOCKED, KTAU_CULPRIT_UNKNOWN, NULL).calls, 0);
}

/* The slow call of @event that came after @index others, or NULL. */
static const struct ktau_slow_row *slow_call(const char *event, uint64_t index)
{
	const struct ktau_slow_row *call;

	for_each_row(call, thread, slow) {
		if (call->cell == raw_cell(watch, event) && call->index == index)
			return call;
	}
	return NULL;
}

/* The test times each call too, and so knows which were longest on a busy machine. */
TEST(the_longest_system_calls_are_kept)
{
	uint64_t asked_ns[40], took_ns[40], seed = 3, shortest_ns = 0;
	const struct ktau_slow_row *call;

	watch = raw_watch_self(WATCH_RECORD, NULL);
	for (size_t i = 0; i < COUNT_OF(asked_ns); i++) {
		asked_ns[i] = next_random(&seed) % (15 * MS);
		took_ns[i] = now_ns();
		sleep_ns(asked_ns[i]);
		took_ns[i] = now_ns() - took_ns[i];
	}
	thread = raw_finish(watch, 0)->thread;

	ASSERT_EQ(KTAU_SLOW_CALLS, thread->slow.count);
	/* On a busy machine another call may be slow too, and then takes the place of a longer sleep. */
	for_each_row(call, thread, slow) {
		if (call->excl_ns[KTAU_EV_BLOCKED] > call->incl_ns / 2)
			shortest_ns = call->incl_ns;
	}
	for (size_t i = 0; i < COUNT_OF(asked_ns); i++) {
		call = slow_call("sys_clock_nanosleep", i);
		if (call)
			EXPECT_BETWEEN(asked_ns[i], call->incl_ns, took_ns[i]);
		else
			EXPECT_BETWEEN(asked_ns[i], shortest_ns, HANG_NS);
	}
}

TEST(a_slow_call_says_what_happened_in_it)
{
	struct actor *waker = named(actor_fork(), "waker");
	int zero = MUST(open("/dev/zero", O_RDONLY));
	size_t bytes = 300 * getpagesize();
	char *pages = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const struct ktau_slow_row *call;

	watch = raw_watch_self(WATCH_RECORD, NULL);
	MUST(pread(zero, pages, bytes, 0));
	actor_do(waker, job_answer_late, 50 * MS);
	thread = raw_finish(watch, 0)->thread;

	call = slow_call("sys_pread64", 0);
	REQUIRE(call);
	EXPECT_EQ(300, call->faults);
	EXPECT_GT(call->excl_ns[KTAU_EV_FAULT], 0);
	EXPECT_EQ(0, call->excl_ns[KTAU_EV_BLOCKED]);

	call = slow_call("sys_read", 0);
	REQUIRE(call);
	EXPECT_BETWEEN(50 * MS, call->excl_ns[KTAU_EV_BLOCKED], call->incl_ns);
	EXPECT_EQ(blame(KTAU_EV_BLOCKED, KTAU_CULPRIT_TASK, "waker").cell, call->culprit);
}

TEST_HARNESS_MAIN
