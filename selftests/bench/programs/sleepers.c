// SPDX-License-Identifier: GPL-2.0
/* sleepers COUNT: print "ready" when that many threads sleep, and never wake them. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define STACK_BYTES (64 << 10)

static void *sleep_on(void *unused)
{
	pause();
	return NULL;
}

int main(int argc, char **argv)
{
	int count = argc == 2 ? atoi(argv[1]) : 0;
	pthread_attr_t attr;
	pthread_t thread;

	if (count < 1)
		errx(2, "usage: sleepers COUNT");
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	while (--count) {
		if (pthread_create(&thread, &attr, sleep_on, NULL))
			errx(1, "cannot start a thread");
	}
	dprintf(STDOUT_FILENO, "ready\n");
	sleep_on(NULL);
	return 0;
}
