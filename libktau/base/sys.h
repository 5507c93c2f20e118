/* SPDX-License-Identifier: MIT */
/*
 * System calls that keep errno, are not cancellation points, and bypass libc's functions for them.
 * One that the program's seccomp filter would refuse gives -EPERM.
 */
#ifndef KTAU_SYS_H
#define KTAU_SYS_H

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libc/libc.h"
#include "libc/own_calls.h"

/* ktau_sys(close, fd) gives the call's result, or a negative errno value. */
#define ktau_sys(name, ...)						\
({									\
	int saved_ = errno;						\
	long result_ = own_syscall(SYS_##name,				\
				   OWN_SIX(0, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)); \
									\
	if (result_ == -1)						\
		result_ = -errno;					\
	errno = saved_;							\
	result_;							\
})

/*
 * The first @room bytes of a file of /proc or /sys. Returns their count, or a negative errno value.
 */
static inline long ktau_read_file(const char *path, char *text, size_t room)
{
	long fd = ktau_sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), length;

	if (fd < 0)
		return fd;
	length = ktau_sys(read, fd, text, room);
	ktau_sys(close, fd);
	return length;
}

#endif /* KTAU_SYS_H */
