// SPDX-License-Identifier: GPL-2.0
/* KTAU and the kernel's other tracers on one function: each counts exactly, whoever came first. */

#include "expect.h"
#include "tracers.h"

/* The whole kernel is more than kretprobes can take. */
static const char *many_functions(void)
{
	return on_kretprobes() ? TRACED_FUNCTION " hrtimer_nanosleep ktau_fx_leaf" : "*";
}

/* Before Linux 5.16, function_graph passes over a function that has BPF, so a test takes one. */
static const char *left_out_on_old_kernels = "BPF";

static bool takes_part(const struct other_tracer *tracer)
{
	return tracer->available() &&
	       !(kernel_before(5, 16) && !strcmp(tracer->name, left_out_on_old_kernels));
}

static void start_others(void)
{
	for (int i = 0; i < OTHER_TRACERS; i++) {
		if (takes_part(&other_tracers[i]))
			other_tracers[i].start();
	}
}

/* function_graph comes first, since a change of tracer empties the trace. */
static void stop_others(struct __test_metadata *_metadata, long calls)
{
	for (int i = 0; i < OTHER_TRACERS; i++) {
		if (!takes_part(&other_tracers[i]))
			continue;
		EXPECT_EQ(calls, other_tracers[i].stop())
			TH_LOG("by %s", other_tracers[i].name);
	}
}

static void expect_exact(struct __test_metadata *_metadata, struct raw_watch *watch,
			 struct actor *worker, long calls)
{
	const struct ktau_thread *thread;

	actor_do(worker, job_nest, 5);
	thread = raw_finish(watch, worker->tid)->thread;
	EXPECT_CALLS(calls, watch, thread, TRACED_FUNCTION);
	EXPECT_CALLS(calls, watch, thread, "sys_nanosleep");
	EXPECT_CALLS(30, watch, thread, "ktau_fx_leaf");
	EXPECT_NO_LOSS(thread);
}

static struct raw_watch *watch_actor(struct actor *worker, const char *functions)
{
	struct raw_watch *watch = raw_create(KTAU_WATCH_COLLECT, functions);

	MUST(raw_attach(watch, KTAU_TARGET_THREAD, worker->tid));
	return watch;
}

TEST(the_others_come_and_go_under_ktau)
{
	struct actor *worker = actor_fork();
	struct raw_watch *watch = watch_actor(worker, many_functions());

	actor_do(worker, job_call_traced_function, 3);
	start_others();
	actor_do(worker, job_call_traced_function, 10);
	stop_others(_metadata, 10);
	actor_do(worker, job_call_traced_function, 4);
	expect_exact(_metadata, watch, worker, 17);
}

TEST(ktau_comes_and_goes_under_the_others)
{
	struct actor *worker = actor_fork();
	struct raw_watch *watch;

	left_out_on_old_kernels = "function_graph";
	raw_wait_idle();
	start_others();
	actor_do(worker, job_call_traced_function, 3);
	watch = watch_actor(worker, scaled(0, 1) ? many_functions() : TRACED_FUNCTION " ktau_fx_leaf");
	actor_do(worker, job_call_traced_function, 10);
	expect_exact(_metadata, watch, worker, 10);
	raw_close(watch);
	raw_wait_idle();
	actor_do(worker, job_call_traced_function, 4);
	stop_others(_metadata, 17);
}

static long job_sleep_long(long unused)
{
	struct timespec pause = { .tv_sec = HANG_NS / SECOND };

	return or_errno(syscall(SYS_nanosleep, &pause, NULL));
}

static void do_nothing(int signal)
{
}

/* Whoever hooked the return last may keep the module until the thread wakes, but no longer. */
TEST(a_sleeper_that_all_have_hooked_returns_after_they_have_left)
{
	struct raw_watch *watch;
	struct actor *worker;

	signal(SIGUSR1, do_nothing);
	worker = actor_fork();
	watch = watch_actor(worker, TRACED_FUNCTION);
	start_others();
	actor_begin(worker, job_sleep_long, 0);
	WAIT_UNTIL(asleep_in(worker->tid, SYS_nanosleep));
	raw_close(watch);
	for (int i = 0; i < OTHER_TRACERS; i++) {
		if (takes_part(&other_tracers[i]))
			other_tracers[i].stop();
	}
	MUST(kill(worker->tid, SIGUSR1));
	EXPECT_EQ(-EINTR, actor_result(worker));
	raw_wait_idle();
}

TEST_HARNESS_MAIN
