/* SPDX-License-Identifier: MIT */
/* The hooks for fork, exec and exit. They start their own sections of own work. */
#ifndef KTAU_TRACER_ENDING_H
#define KTAU_TRACER_ENDING_H

#include <stdbool.h>

/* The three handlers of pthread_atfork(). */
void ktau_fork_prepare(void);
void ktau_fork_done(void);
void ktau_fork_child(void);

/* A thread or a child is about to start. */
void ktau_spawning(void);
void ktau_vforking(void);

/* The process is ending, through exit() if @orderly and through _exit() if not. */
void ktau_exiting(bool orderly);
/* The same from exit(), when none of the program's code is left to run. */
void ktau_exiting_last(void);

/*
 * @path is the program, if it is known. If this returns true, a failure needs ktau_exec_failed().
 */
bool ktau_execing(const char *path);
void ktau_exec_failed(void);

/* daemon() is about to end this process with no hook. The result is as for ktau_execing(). */
bool ktau_daemonizing(void);

#endif /* KTAU_TRACER_ENDING_H */
