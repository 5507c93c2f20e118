/* SPDX-License-Identifier: MIT */
/*
 * Standing in for functions of libc. In the shared library each goes on to the next definition.
 * The static one has none, so it makes the system call itself, or leaves the function to libc. All
 * are weak there: the program's own win.
 */
#ifndef KTAU_TRACER_INTERPOSE_H
#define KTAU_TRACER_INTERPOSE_H

#include "base/atomic.h"
#include "libc/libc.h"

#ifdef KTAU_STATIC

#define INTERPOSED	__attribute__((visibility("default"), weak))

#else

#define INTERPOSED	__attribute__((visibility("default")))

static inline void *find_next(void **found, const char *name)
{
	void *next = uatomic_read(found);
	int saved_errno;

	if (next)
		return next;
	saved_errno = errno;
	next = libc_next_without_malloc(name);
	uatomic_set(found, next);
	errno = saved_errno;
	return next;
}

/* Another library's constructor may call the function before ours has run. */
#define NEXT(name)	((typeof(&name))find_next(&found_##name, #name))

/* Look it up early, because dlsym() is not safe after a fork or in a signal handler. */
#define HAS_NEXT(name)								\
	static void *found_##name;						\
	static __attribute__((constructor(101))) void find_##name(void)		\
	{									\
		find_next(&found_##name, #name);				\
	}									\
	extern typeof(name) name

#endif

#endif /* KTAU_TRACER_INTERPOSE_H */
