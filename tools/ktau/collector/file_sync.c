// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include <glib.h>

#include "collector/file_sync.h"

static void *run(void *fd)
{
	fdatasync(GPOINTER_TO_INT(fd));
	close(GPOINTER_TO_INT(fd));
	return NULL;
}

void file_sync_start(struct file_sync *sync, int fd)
{
	sigset_t all, before;
	int copy;

	if (sync->started && pthread_tryjoin_np(sync->thread, NULL))
		return;
	copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	sync->started = copy >= 0 && !pthread_create(&sync->thread, NULL, run, GINT_TO_POINTER(copy));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (sync->started)
		return;
	fdatasync(fd);
	if (copy >= 0)
		close(copy);
}

void file_sync_wait(struct file_sync *sync)
{
	if (sync->started)
		pthread_join(sync->thread, NULL);
	sync->started = false;
}
