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
