/* SPDX-License-Identifier: MIT */
/*
 * Nothing in a signal says whether it was sent to one process, or to its whole group or job. The
 * witness is an idle child that nobody would signal by name: what it gets too, all got.
 */
#ifndef KTAU_WITNESS_H
#define KTAU_WITNESS_H

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

struct signal_group {
	pid_t pid;	/* or 0 */
	int socket;
};

/* @argv is the end of this process's arguments. Short of processes or descriptors there is none. */
void signal_group_start(struct signal_group *group, char *const *argv);

/*
 * Whether it got this signal too, from the same sender. Ask about each signal that this process
 * takes. If @may_wait, a sender that signals one process after another gets a moment to reach it.
 */
bool signal_group_received(const struct signal_group *group, const struct signalfd_siginfo *info,
			   bool may_wait);

void signal_group_stop(struct signal_group *group);

#endif /* KTAU_WITNESS_H */
