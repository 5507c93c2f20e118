/* SPDX-License-Identifier: MIT */
/* Running a function in a separate task, so that it cannot disturb the program. */
#ifndef KTAU_TRACER_CLONE_H
#define KTAU_TRACER_CLONE_H

#include <sched.h>

/*
 * Call @function in a clone with these @flags, and wait for it. The clone shares this thread's
 * memory and thread-local data. Returns 0, or the error of clone(). Call it in own work.
 */
int ktau_run_in_clone(int (*function)(void *argument), void *argument, int flags);

#endif /* KTAU_TRACER_CLONE_H */
