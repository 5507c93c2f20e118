// SPDX-License-Identifier: GPL-2.0
/*
 * usage: counted [EVENTS...]
 *
 * Open counters for each list and print "ready". Then, for each byte of standard input, call
 * getppid() 100 times and print "done".
 */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ktau.h>

int main(int argc, char **argv)
{
	struct ktau_counters *counters;
	char byte;

	for (int i = 1; i < argc; i++) {
		if (ktau_counters_open(argv[i], &counters)) {
			fprintf(stderr, "%s\n", ktau_last_error());
			return 1;
		}
	}
	dprintf(STDOUT_FILENO, "ready\n");
	while (read(STDIN_FILENO, &byte, 1) == 1) {
		for (int i = 0; i < 100; i++)
			syscall(SYS_getppid);
		dprintf(STDOUT_FILENO, "done\n");
	}
	return 0;
}
