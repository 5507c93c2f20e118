// SPDX-License-Identifier: GPL-2.0
/*
 * span open EVENTS, span run COMMAND...: print what the whole guest spends on opening counters, or
 * on running a command; and the kernel's own counts of that command's faults and sleeps.
 */
#include <err.h>
#include <inttypes.h>
#include <ktau.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../bench.h"

static void run(char **command)
{
	int status;
	pid_t pid;

	if (posix_spawnp(&pid, command[0], NULL, NULL, command, environ) ||
	    waitpid(pid, &status, 0) < 0 || status)
		errx(1, "%s failed", command[0]);
}

int main(int argc, char **argv)
{
	struct ktau_counters *counters = NULL;
	struct rusage usage;
	uint64_t start;

	if (argc < 3)
		errx(2, "usage: span open EVENTS | span run COMMAND...");
	start = busy_ns();
	if (strcmp(argv[1], "open"))
		run(argv + 2);
	else if (ktau_counters_open(argv[2], &counters))
		errx(1, "%s", ktau_last_error());
	printf("cost %" PRIu64 "\n", busy_ns() - start);
	getrusage(RUSAGE_CHILDREN, &usage);
	printf("child_faults %ld\nchild_sleeps %ld\n", usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw);
	ktau_counters_close(counters);
	return 0;
}
