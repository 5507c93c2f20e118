// SPDX-License-Identifier: MIT
/*
 * Counters: a program asks what the kernel did to it, with no system call and no recording.
 *
 *	cc counters.c -o counters $(pkg-config --cflags --libs ktau)
 *	./counters
 */
#include <err.h>
#include <inttypes.h>
#include <ktau.h>
#include <stdio.h>
#include <unistd.h>

#define EVENTS 4

int main(void)
{
	struct ktau_reading readings[EVENTS];
	struct ktau_counters *counters;

	if (ktau_counters_open("sys_clock_nanosleep, blocked, runnable, user", &counters))
		errx(1, "%s", ktau_last_error());

	for (int i = 0; i < 10; i++)
		usleep(1000);

	if (ktau_counters_read(counters, readings, EVENTS))
		errx(1, "cannot read the counters");
	for (int i = 0; i < EVENTS; i++)
		printf("%-20s %3" PRIu64 " calls %9" PRIu64 " ns\n",
		       ktau_counters_name(counters, i), readings[i].calls, readings[i].excl_ns);
	ktau_counters_close(counters);
	return 0;
}
