/* SPDX-License-Identifier: MIT */
/* Start a program, and pass on its signals and exit status, so that ktau run is transparent. */
#ifndef KTAU_LAUNCH_H
#define KTAU_LAUNCH_H

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "signal_group.h"

/*
 * ktau run owns it, and uses it from its one thread. Only *@failure is shared: the child writes it
 * before it exits, and the parent reads it only after waitpid().
 */
struct launch {
	char **argv;
	char *path;
	pid_t pid;
	int status;		/* from wait() */

	/* A signal that is not passed on, or 0. */
	int own_signal;
	void (*on_own_signal)(void *context);
	void *context;

	/* The state that this process inherited, which the program must get too. */
	sigset_t mask;
	struct sigaction on_child;
	struct rlimit files;

	int signals;		/* a signalfd */
	struct signal_group signal_group;
	bool ended;
	struct launch_failure *failure;	/* shared with the child */
};

/* Call this first: it keeps new descriptors off standard ones that are closed. */
void launch_init(struct launch *launch);

/* Find the program as a shell would. This and the next two print errors and return exit statuses. */
int launch_find(struct launch *launch, char **argv);

/* Start it, covered by the watch of @device unless that is -1. */
int launch_start(struct launch *launch, int device);

/* Run the main loop and pass signals on, until it has ended. A failure means that it never ran. */
int launch_wait(struct launch *launch);

/* End this process as the program ended, or return its exit status. */
int launch_exit_as_program(struct launch *launch);

/* Replace this process with the program. Returns only on failure. */
int launch_replace(struct launch *launch);

#endif /* KTAU_LAUNCH_H */
