// SPDX-License-Identifier: MIT
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <glib.h>

#include "util.h"

/* A message is a path to hold, or an empty one to let go of the last. */
static int line = -1;
static pid_t janitor;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	remove(path);
	return 0;
}

static void remove_tree(const char *path)
{
	nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* In a session of its own, which a signal to the process group does not reach. */
static _Noreturn void serve(int fd)
{
	GQueue held = G_QUEUE_INIT;
	char path[PATH_MAX + 1] = "";

	setsid();
	while (recv(fd, path, PATH_MAX, 0) > 0) {
		if (*path)
			g_queue_push_tail(&held, g_strdup(path));
		else
			g_free(g_queue_pop_tail(&held));
	}
	while (held.length)
		remove_tree(g_queue_pop_tail(&held));
	_exit(0);
}

static void dismiss(void)
{
	close(line);
	waitpid(janitor, NULL, 0);
}

/* If this fails, only a process that is killed leaves anything behind. */
static void hire(void)
{
	sigset_t all, before;
	int ends[2];

	janitor = -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	janitor = fork();
	if (!janitor) {
		close(ends[0]);
		serve(ends[1]);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	line = ends[0];
	if (janitor > 0)
		atexit(dismiss);
}

void janitor_hold(const char *path)
{
	if (!janitor)
		hire();
	send(line, path, strlen(path) + 1, MSG_NOSIGNAL);
}

void janitor_release(const char *path, bool keep)
{
	if (!keep)
		remove_tree(path);
	send(line, "", 1, MSG_NOSIGNAL);
}
