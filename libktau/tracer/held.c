// SPDX-License-Identifier: MIT
#include "base/atomic.h"
#include "base/sys.h"
#include "tracer/held.h"

/* It is past the usual limit, and yet keeps the kernel's table of descriptors small. */
#define FIRST_NUMBER	1024
#define SPARE_NUMBERS	8

static struct held {
	int fd;		/* 0 for none; released after the rest */
	dev_t device;
	ino_t inode;
} held[HELD_KINDS];

/* If it can, this goes beyond the soft limit, where no loop that closes all descriptors reaches. */
static int copy_high(int fd)
{
	struct rlimit old = { FIRST_NUMBER, FIRST_NUMBER }, raised;
	bool is_raised;
	int copy;

	getrlimit(RLIMIT_NOFILE, &old);
	raised = (struct rlimit){ old.rlim_cur + SPARE_NUMBERS, old.rlim_max };
	is_raised = old.rlim_cur <= FIRST_NUMBER && !setrlimit(RLIMIT_NOFILE, &raised);
	copy = ktau_sys(fcntl, fd, F_DUPFD_CLOEXEC, is_raised ? old.rlim_cur : FIRST_NUMBER);
	if (is_raised)
		setrlimit(RLIMIT_NOFILE, &old);
	if (copy < 0 && old.rlim_cur > 2UL * SPARE_NUMBERS)
		copy = ktau_sys(fcntl, fd, F_DUPFD_CLOEXEC, old.rlim_cur - SPARE_NUMBERS);
	return copy < 0 ? ktau_sys(fcntl, fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : copy;
}

void ktau_held_take(enum held_kind kind, int fd)
{
	struct stat status = {};
	int copy;

	if (fd < 0)
		return;
	copy = copy_high(fd);
	fstat(fd, &status);
	ktau_sys(close, fd);
	held[kind].device = status.st_dev;
	held[kind].inode = status.st_ino;
	store_release(&held[kind].fd, copy > 0 ? copy : 0);
}

int ktau_held_get(enum held_kind kind)
{
	int fd = load_acquire(&held[kind].fd), saved_errno = errno;
	struct stat status = {};
	bool is_same;

	if (!fd)
		return -1;
	if (fstat(fd, &status))
		is_same = errno != EBADF;
	else
		is_same = status.st_dev == held[kind].device && status.st_ino == held[kind].inode;
	errno = saved_errno;
	return is_same ? fd : -1;
}

void ktau_held_release(enum held_kind kind)
{
	int fd = ktau_held_get(kind);

	store_release(&held[kind].fd, 0);
	if (fd >= 0)
		ktau_sys(close, fd);
}

bool ktau_held_any(void)
{
	return uatomic_read(&held[HELD_FILE].fd) || uatomic_read(&held[HELD_DEVICE].fd);
}

int ktau_held_within(unsigned int first, unsigned int last)
{
	int lowest = -1;

	for (int kind = 0; kind < HELD_KINDS; kind++) {
		unsigned int fd = load_acquire(&held[kind].fd);

		if (fd && fd >= first && fd <= last && ktau_held_get(kind) >= 0) {
			lowest = fd;
			last = fd;
		}
	}
	return lowest;
}

void ktau_held_move(int fd)
{
	for (int kind = 0; kind < HELD_KINDS; kind++) {
		if (ktau_held_get(kind) == fd)
			ktau_held_take(kind, fd);
	}
}
