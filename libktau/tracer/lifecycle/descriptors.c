// SPDX-License-Identifier: MIT
#include "libc/libc.h"
#include "tracer/held.h"
#include "tracer/lifecycle/descriptors.h"
#include "tracer/recorder.h"

static int find_held(unsigned int first, unsigned int last)
{
	int fd;

	if (!ktau_held_any() || ktau_self.working)
		return -1;
	ktau_own_begin();
	fd = ktau_held_within(first, last);
	ktau_own_end();
	return fd;
}

bool ktau_keeps_descriptor(int fd)
{
	if (find_held(fd, fd) < 0)
		return false;
	errno = EBADF;
	return true;
}

void ktau_vacate_descriptor(int fd)
{
	struct work work;

	if (find_held(fd, fd) < 0)
		return;
	ktau_work_begin(&work);
	if (ktau_process_init()) {
		pthread_mutex_lock(&ktau_process->lock);
		ktau_held_move(fd);
		pthread_mutex_unlock(&ktau_process->lock);
	}
	ktau_work_end(&work);
}

int ktau_close_around(int (*close_piece)(unsigned int first, unsigned int last, int flags),
		      unsigned int first, unsigned int last, int flags)
{
	int fd;

	while (!(flags & CLOSE_RANGE_CLOEXEC) && (fd = find_held(first, last)) >= 0) {
		if ((unsigned int)fd > first && close_piece(first, fd - 1, flags))
			return -1;
		if ((unsigned int)fd == last)
			return 0;
		first = fd + 1;
	}
	return close_piece(first, last, flags);
}
