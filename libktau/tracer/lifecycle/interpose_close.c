// SPDX-License-Identifier: MIT
/* libc's functions that close descriptors, which must spare those of tracer/held.h. */
#include "tracer/lifecycle/interpose.h"
#include "tracer/lifecycle/descriptors.h"

#undef close
#undef close_range
#undef closefrom

INTERPOSED int close_range(unsigned int first, unsigned int last, int flags);
INTERPOSED void closefrom(int first);

#ifdef KTAU_STATIC

/* These reach the library's own syscall(). */

int close_range(unsigned int first, unsigned int last, int flags)
{
	return libc_close_range(first, last, flags);
}

void closefrom(int first)
{
	libc_closefrom(first);
}

#else

HAS_NEXT(close);
HAS_NEXT(close_range);
HAS_NEXT(closefrom);
HAS_NEXT(dup2);
HAS_NEXT(dup3);

INTERPOSED int close(int fd)
{
	return ktau_keeps_descriptor(fd) ? -1 : NEXT(close)(fd);
}

int close_range(unsigned int first, unsigned int last, int flags)
{
	return ktau_close_around(found_close_range ?: libc_close_range, first, last, flags);
}

static int close_all(unsigned int first, unsigned int last, int flags)
{
	void (*next)(int first) = found_closefrom ?: libc_closefrom;

	if (last == ~0U) {
		next(first);
	} else if (close_range(first, last, 0)) {
		for (; first <= last; first++)
			NEXT(close)(first);
	}
	return 0;
}

void closefrom(int first)
{
	ktau_close_around(close_all, first < 0 ? 0 : first, ~0U, 0);
}

INTERPOSED int dup2(int from, int to)
{
	ktau_vacate_descriptor(to);
	return NEXT(dup2)(from, to);
}

INTERPOSED int dup3(int from, int to, int flags)
{
	ktau_vacate_descriptor(to);
	return NEXT(dup3)(from, to, flags);
}

#endif
