// SPDX-License-Identifier: MIT
/*
 * Running a function in a separate task, so that it cannot disturb the program's children or
 * descriptors.
 */
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/sys.h"
#include "tracer/clone.h"
#include "tracer/memory.h"
#include "tracer/process.h"

#define STACK_BYTES	(128 << 10)

/* The clone has no exit signal, so the program's wait() does not see it. */
int ktau_run_in_clone(int (*function)(void *argument), void *argument, int flags)
{
	char *stack = ktau_alloc_pages(STACK_BYTES, MADV_NORMAL);
	pid_t child;
	int err;

	if (!stack)
		return -ENOMEM;
	flags |= CLONE_VM | CLONE_VFORK;
	child = OWN_MAY(clone, flags, stack) ? clone(function, stack + STACK_BYTES, flags, argument) :
					       -1;
	err = child < 0 ? -errno : 0;
	if (!err && !(flags & CLONE_THREAD))
		ktau_sys(wait4, child, NULL, __WALL, NULL);
	munmap(stack, STACK_BYTES);
	return err;
}
