/* SPDX-License-Identifier: MIT */
/* System calls that keep errno, are no cancellation points, and pass by any wrapper. */
#ifndef KTAU_SYS_H
#define KTAU_SYS_H

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* ktau_sys(close, fd) gives the call's result, or a negative errno value. */
#define ktau_sys(name, ...)						\
({									\
	int saved_ = errno;						\
	long result_ = syscall(SYS_##name, ##__VA_ARGS__);		\
									\
	if (result_ == -1)						\
		result_ = -errno;					\
	errno = saved_;							\
	result_;							\
})

#endif /* KTAU_SYS_H */
