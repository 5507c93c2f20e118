// SPDX-License-Identifier: GPL-2.0
/* Many threads at once, many deaths, and a fully preemptible kernel. */

#include <pthread.h>

#include "expect.h"

#define PREEMPT_KNOB	"/sys/kernel/debug/sched/preempt"
#define LONG_TEST_S	7200

static struct raw_watch *watch;
static int pipe_ends[2];

/* For the longer time limit, which only cases with a fixture can have. */
FIXTURE(crowd) {};
FIXTURE_SETUP(crowd) {}
FIXTURE_TEARDOWN(crowd) {}

static void *read_a_byte(void *unused)
{
	char byte;

	MUST(read(pipe_ends[0], &byte, 1));
	return NULL;
}

static const struct ktau_thread *ended_at(unsigned int index)
{
	return ((struct raw_history *)watch->histories->pdata[index])->thread;
}

static long threads_inside(const char *function)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(g_free);
	uint32_t cell = raw_cell(watch, function);
	long count = 0;

	MUST(raw_try_snapshots(watch, 0, threads));
	for (unsigned int i = 0; i < threads->len; i++)
		count += raw_inside(threads->pdata[i], cell) &&
			 raw_inside(threads->pdata[i], KTAU_EV_BLOCKED);
	return count;
}

static long job_park_threads(long count)
{
	pthread_t *threads = g_new(pthread_t, count);
	pthread_attr_t small_stack;

	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, 128 << 10);
	for (long i = 0; i < count; i++)
		REQUIRE(!pthread_create(&threads[i], &small_stack, read_a_byte, NULL));
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	g_free(threads);
	return 0;
}

/* Park @count threads in vfs_read() at once, wake them, and return the calls that were counted. */
static long park_and_wake(long count, bool all_are_seen)
{
	g_autofree char *bytes = g_strnfill(count, 'x');
	struct actor *parent;
	uint32_t cell;
	long calls = 0;

	MUST(pipe(pipe_ends));
	parent = actor_fork();
	watch = raw_create(KTAU_WATCH_THREADS | KTAU_WATCH_COLLECT, "vfs_read");
	cell = raw_cell(watch, "vfs_read");
	actor_settle(parent);
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, parent->tid));
	actor_begin(parent, job_park_threads, count);
	WAIT_UNTIL(raw_describe(watch)->nr_threads == count + 1);
	WAIT_UNTIL(threads_inside(all_are_seen ? "vfs_read" : "sys_read") == count);
	MUST(write(pipe_ends[1], bytes, count));
	actor_result(parent);
	MUST(raw_detach(watch, KTAU_TARGET_ALL, 0));
	MUST(raw_drain(watch));

	REQUIRE(watch->histories->len == count + 1);
	for (unsigned int i = 0; i < watch->histories->len; i++) {
		if (ended_at(i)->tid == ended_at(i)->pid)
			continue;
		REQUIRE(raw_totals(ended_at(i), cell).calls <= 1);
		calls += raw_totals(ended_at(i), cell).calls;
	}
	return calls;
}

TEST_F_TIMEOUT(crowd, threads_asleep_in_one_function_each_complete_one_call, LONG_TEST_S)
{
	long count = scaled(500, 3000);

	EXPECT_EQ(count, park_and_wake(count, true));
	EXPECT_NO_LOSS(raw_describe(watch));
}

/* Only kretprobes have a pool. */
TEST(calls_that_find_the_pool_empty_are_counted)
{
	long pool = read_number(KTAU_PARAMETER("kretprobe_pool")), calls;

	raw_wait_idle();
	MUST(write_number(KTAU_PARAMETER("kretprobe_pool"), 8));
	calls = park_and_wake(40, false);
	MUST(write_number(KTAU_PARAMETER("kretprobe_pool"), pool));
	EXPECT_EQ(on_kretprobes(), calls < 40);
	EXPECT_GE(calls + raw_describe(watch)->lost[KTAU_LOST_PROBES], 40);
}

enum way_out { BY_EXEC, BY_EXIT, BY_EXIT_GROUP, BY_SIGKILL, WAYS_OUT };

static void *leave(void *way)
{
	job_getppid(1);
	if ((long)way == BY_EXEC)
		execl(nothing_program(), "nothing", NULL);
	else if ((long)way == BY_SIGKILL)
		kill(getpid(), SIGKILL);
	syscall((long)way == BY_EXIT ? SYS_exit : SYS_exit_group, 0);
	return NULL;
}

/* The main thread is in a probed call when the second one ends it. */
static void live_and_die(long way)
{
	pthread_t second;

	REQUIRE(!pthread_create(&second, NULL, leave, (void *)way));
	if (way != BY_EXIT)
		job_sleep(HANG_NS);
	syscall(SYS_exit, 0);
}

TEST_F_TIMEOUT(crowd, every_way_to_end_frees_the_thread_and_closes_its_calls, LONG_TEST_S)
{
	long rounds = scaled(40, 10000), getppids = 0, ended = 0;
	uint64_t baseline;

	raw_wait_idle();
	watch = raw_create(WATCH_FAMILY | WATCH_RECORD, "ktau_fx_sleep do_exit do_group_exit");
	baseline = raw_stats().number[KTAU_A_BYTES];
	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
	for (long round = 0; round < rounds; round++) {
		/* The same ids come round again. */
		if (round % 16 == 0)
			write_number("/proc/sys/kernel/ns_last_pid", 5000);
		if (!fork_child())
			live_and_die(round % WAYS_OUT);
		MUST(wait(NULL));
		MUST(raw_drain(watch));
	}
	WAIT_UNTIL(!raw_drain(watch) && watch->histories->len == 2 * rounds + rounds / WAYS_OUT);

	for (unsigned int i = 0; i < watch->histories->len; i++) {
		ended += ended_at(i)->state == KTAU_THREAD_EXITED;
		getppids += raw_named(watch, ended_at(i), "sys_getppid").calls;
		EXPECT_CALLS(0, watch, ended_at(i), "do_exit");
	}
	EXPECT_EQ(2 * rounds, ended);
	EXPECT_EQ(rounds, getppids);
	EXPECT_NO_LOSS(raw_describe(watch));
	WAIT_UNTIL(raw_stats().number[KTAU_A_NR_THREADS] == 1);
	/* This thread's own histograms and names have grown meanwhile. */
	MUST(raw_detach(watch, KTAU_TARGET_THREAD, 0));
	WAIT_UNTIL(!raw_drain(watch) && raw_stats().number[KTAU_A_BYTES] == baseline);
}

static long job_mixed_calls(long rounds)
{
	while (rounds--) {
		job_getppid(10);
		fixture(FIXTURE_NEST, 2);
	}
	return 0;
}

/* Returns the mode that was in force. A kernel without the knob is as it was built. */
static char *set_preemption(const char *mode)
{
	char *modes = read_text(PREEMPT_KNOB), *current = modes ? strchr(modes, '(') : NULL;

	if (!current)
		return NULL;
	MUST(write_text(PREEMPT_KNOB, mode));
	return strtok(current, "()");
}

TEST(counts_are_exact_with_full_preemption_and_more_threads_than_cpus)
{
	char *before = set_preemption("full");
	long rounds = scaled(300, 3000), preempted = 0;
	struct actor *workers[6];

	if (!before && !file_has("/proc/version", "PREEMPT"))
		SKIP(return, "missing kernel feature: full preemption");
	watch = raw_watch_self(WATCH_FAMILY | WATCH_RECORD, "ktau_fx_middle ktau_fx_leaf");
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		workers[i] = actor_thread();
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		actor_begin(workers[i], job_mixed_calls, rounds);
	for (size_t i = 0; i < COUNT_OF(workers); i++) {
		const struct ktau_thread *thread;

		actor_result(workers[i]);
		thread = raw_finish(watch, workers[i]->tid)->thread;
		EXPECT_CALLS(10 * rounds, watch, thread, "sys_getppid");
		EXPECT_CALLS(12 * rounds, watch, thread, "ktau_fx_leaf");
		EXPECT_NO_LOSS(thread);
		preempted += raw_totals(thread, KTAU_EV_PREEMPTED).calls;
	}
	EXPECT_GT(preempted, 0);
	if (before)
		set_preemption(before);
}

TEST_HARNESS_MAIN
