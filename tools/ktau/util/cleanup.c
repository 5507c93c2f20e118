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

/* Each message to the child is a path to register. An empty one unregisters the last path. */
static int cleaner_socket = -1;
static pid_t cleaner_pid;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	remove(path);
	return 0;
}

static void remove_tree(const char *path)
{
	nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* The child starts its own session, so that a signal to the process group does not reach it. */
static _Noreturn void run_cleaner(int fd)
{
	GQueue paths = G_QUEUE_INIT;
	char path[PATH_MAX + 1] = "";

	setsid();
	while (recv(fd, path, PATH_MAX, 0) > 0) {
		if (*path)
			g_queue_push_tail(&paths, g_strdup(path));
		else
			g_free(g_queue_pop_tail(&paths));
	}
	while (paths.length)
		remove_tree(g_queue_pop_tail(&paths));
	_exit(0);
}

static void stop_cleaner(void)
{
	close(cleaner_socket);
	waitpid(cleaner_pid, NULL, 0);
}

/* If the child cannot start, files are left behind only when this process is killed. */
static void start_cleaner(void)
{
	sigset_t all, before;
	int ends[2];

	cleaner_pid = -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	cleaner_pid = fork();
	if (!cleaner_pid) {
		close(ends[0]);
		run_cleaner(ends[1]);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	cleaner_socket = ends[0];
	if (cleaner_pid > 0)
		atexit(stop_cleaner);
}

void cleanup_register(const char *path)
{
	if (!cleaner_pid)
		start_cleaner();
	send(cleaner_socket, path, strlen(path) + 1, MSG_NOSIGNAL);
}

void cleanup_unregister(const char *path, bool keep)
{
	if (!keep)
		remove_tree(path);
	send(cleaner_socket, "", 1, MSG_NOSIGNAL);
}
