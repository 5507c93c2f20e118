// SPDX-License-Identifier: GPL-2.0
/*
 * wrapped [plain-]write|function COUNT: print the mean CPU time of a one-byte write to /dev/null, or
 * of an empty function. It is built with -finstrument-functions, and has no libktau.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PLAIN	__attribute__((no_instrument_function))

static __attribute__((noipa)) void instrumented(void)
{
}

static PLAIN __attribute__((noipa)) void plain(void)
{
}

static PLAIN double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

PLAIN int main(int argc, char **argv)
{
	long count = argc == 3 ? atol(argv[2]) : 0;
	int fd = open("/dev/null", O_WRONLY);
	double start;

	if (count < 1)
		errx(2, "usage: wrapped [plain-]write|function COUNT");

	/* Each tool sets a thread up at its first call. */
	instrumented();
	start = cpu_ns();
	if (strstr(argv[1], "write")) {
		for (long i = 0; i < count; i++)
			if (write(fd, "", 1) != 1)
				err(1, "write");
	} else {
		void (*function)(void) = strstr(argv[1], "plain") ? plain : instrumented;

		for (long i = 0; i < count; i++)
			function();
	}
	printf("cost %.2f\n", (cpu_ns() - start) / count);
	return 0;
}
