// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include <glib.h>

#include "run.h"

/* Closing any descriptor of a file would release a record lock that came down with the exec. */
static bool holds_lock(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK && lock.l_pid > 0;
}

/* The tool's own descriptors are close-on-exec. MPICH kills a rank once its PMI_FD is closed. */
static bool is_only_for_program(int fd)
{
	return !fcntl(fd, F_GETFD) && !holds_lock(fd) && fd != atoi(getenv("PMI_FD") ?: "-1");
}

static void close_others(void)
{
	g_autoptr(GDir) list = g_dir_open("/proc/self/fd", 0, NULL);
	const char *name;

	while (list && (name = g_dir_read_name(list))) {
		if (atoi(name) > STDERR_FILENO && is_only_for_program(atoi(name)))
			close(atoi(name));
	}
}

/* Replace these and do not close them, so that no new descriptor gets their numbers. */
static void replace_standard_streams(void)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0)
		return;
	for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++) {
		if (is_only_for_program(fd))
			dup2(null, fd);
	}
	close(null);
}

void inherited_fds_close(void)
{
	replace_standard_streams();
	close_others();
}
