// SPDX-License-Identifier: GPL-2.0
/*
 * usage: stopwatch-plain COMMAND...
 *
 * Run it, and write the nanoseconds that it took to descriptor 3.
 */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
	long long start_ns = now_ns();
	int status;
	pid_t pid;

	if (argc < 2 || posix_spawnp(&pid, argv[1], NULL, NULL, argv + 1, environ) ||
	    waitpid(pid, &status, 0) != pid)
		return 127;
	dprintf(3, "%lld\n", now_ns() - start_ns);
	return status != 0;
}
