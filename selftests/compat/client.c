// SPDX-License-Identifier: GPL-2.0
/*
 * A program written for release 0.1. Every later release must build it and run it as it is.
 * With "kill" it dies of SIGKILL in an open region.
 */
#include <err.h>
#include <ktau.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *work(void *unused)
{
	for (int i = 1; i <= 3; i++) {
		KTAU_SCOPE("work");

		getppid();
		ktau_value("size", i * 10);
	}
	usleep(1000);
	return NULL;
}

static void count(void)
{
	struct ktau_counters *counters;
	struct ktau_reading readings[2];

	if (ktau_counters_open("sys_getuid, fault", &counters)) {
		printf("no counters: %s\n", ktau_last_error());
		return;
	}
	for (int i = 0; i < 5; i++)
		getuid();
	if (ktau_counters_read(counters, readings, ktau_counters_size(counters)))
		errx(1, "cannot read the counters");
	printf("%s %d\n", ktau_counters_name(counters, 0), (int)readings[0].calls);
	ktau_counters_close(counters);
}

static void describe(ktau_region_t region)
{
	ktau_set_rank(0);
	if (ktau_region_group(region, "SOLVER") || ktau_region_source(region, "solver.c", 12) ||
	    ktau_metadata("mesh", "coarse"))
		errx(1, "the details of the program were refused");
}

static void annotate(void)
{
	ktau_quantity_t total = ktau_quantity("total", KTAU_BY_REGION | KTAU_MONOTONIC);

	ktau_sample(total, 1);
	ktau_sample_many(&total, &(double){ 2 }, 1);
	ktau_mark("halfway", "solver.c", 34);
	ktau_message(KTAU_SEND, 0, 7, 0, 64);
	ktau_message(KTAU_RECEIVE, 0, 7, 0, 64);
	ktau_message_ordered(KTAU_SEND | KTAU_AT_ENTRY, 0, 8, 0, 16, 1);
	ktau_message_ordered(KTAU_RECEIVE, 0, 8, 0, 16, 2);
}

static uint64_t count_calls(const struct ktau_share *shares, size_t n)
{
	uint64_t calls = 0;

	while (n--)
		calls += shares[n].gain.calls;
	return calls;
}

/* What a wrapper does. */
static void wrap(void)
{
	ktau_region_t region = ktau_region("wrapped");
	uint64_t start_ns = ktau_now(), elapsed_ns, now_ns;
	struct ktau_share shares[64];
	size_t n;

	ktau_own_begin();
	if (!(ktau_status() & KTAU_STATUS_OWN_WORK) || !ktau_run_directory() ||
	    ktau_blob("client", "data", 4, 0))
		errx(1, "a tool's own work failed");
	ktau_own_end();
	ktau_lose("client_things", 2);

	ktau_enter(region);
	getgid();
	n = ktau_call_shares(&elapsed_ns, shares, 64);
	if ((ktau_status() & KTAU_STATUS_KERNEL) && (n > 64 || !count_calls(shares, n)))
		errx(1, "the call's shares lack its system call");
	ktau_unwind(region);
	ktau_enter(region);
	ktau_leave_shares(region, &elapsed_ns, shares, 64);
	ktau_lap_shares(&now_ns, shares, 64);
	if (now_ns < start_ns + elapsed_ns)
		errx(1, "the clock ran backwards");
}

static void throttle(void)
{
	ktau_throttle(4, 60000000000);
	for (int i = 0; i < 9; i++) {
		KTAU_SCOPE("tiny");

		getegid();
	}
	ktau_throttle(0, 0);
}

int main(int argc, char **argv)
{
	ktau_region_t outer = ktau_region("outer");
	pthread_t thread;

	describe(outer);
	count();
	ktau_enter(outer);
	work(NULL);
	annotate();
	wrap();
	throttle();
	if (argc > 1 && !strcmp(argv[1], "kill"))
		raise(SIGKILL);
	ktau_leave(outer);

	ktau_control(0);
	work(NULL);
	ktau_control(1);

	if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
	return ktau_flush() ? 1 : 0;
}
