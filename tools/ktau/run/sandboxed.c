// SPDX-License-Identifier: MIT
/* Counting the programs that record nothing under an unknown filter. See ktau_filters_tally(). */
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/seccomp.h"
#include "collector/msg_server.h"
#include "measure.h"

static char path[PATH_MAX];
static int fifo = -1;
static int nr_bytes;

void sandboxed_start(void)
{
	/* Even a pipe of one page takes these. */
	static const char bytes[PIPE_BUF];

	if (!ktau_filters_tally_path(path, sizeof(path)) || mkfifo(path, 0644))
		return;
	fifo = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	if (fifo >= 0 && fd_can_stay_open(fifo))
		nr_bytes = write(fifo, bytes, sizeof(bytes));
	if (nr_bytes <= 0) {
		unlink(path);
		if (fifo >= 0)
			close(fifo);
		fifo = -1;
	}
}

void sandboxed_finish(struct rec_writer *writer)
{
	int left;

	if (fifo < 0)
		return;
	if (!ioctl(fifo, FIONREAD, &left) && left < nr_bytes)
		ktau_writer_lose(writer, "sandboxed_processes", nr_bytes - left);
	unlink(path);
	close(fifo);
	fifo = -1;
}
