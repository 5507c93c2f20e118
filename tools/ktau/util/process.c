// SPDX-License-Identifier: MIT
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

static char *read_status(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

/* The kernel escapes a newline in the name, so no key can be faked. */
uint32_t process_status_number(uint32_t pid, const char *key)
{
	g_autofree char *status = read_status(pid);
	const char *line = status ? strstr(status, key) : NULL;

	return line ? strtoul(line + strlen(key), NULL, 10) : 0;
}

uint32_t process_parent(uint32_t pid)
{
	return process_status_number(pid, "\nPPid:");
}

/* A main thread that has ended before the others is a zombie too. */
bool process_has_ended(uint32_t pid)
{
	g_autofree char *status = read_status(pid);

	if (status)
		return strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n");
	return kill(pid, 0) && errno == ESRCH;
}
