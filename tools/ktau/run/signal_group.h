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

struct witness {
	pid_t pid;	/* or 0 */
	int socket;
};

/* @argv is the end of this process's arguments. Short of processes or descriptors there is none. */
void witness_start(struct witness *witness, char *const *argv);

/*
 * Whether it got this signal too, from the same sender. Ask about each signal that this process
 * takes. If @patient, a sender that signals one process after another gets a moment to reach it.
 */
bool witness_saw(const struct witness *witness, const struct signalfd_siginfo *info, bool patient);

void witness_stop(struct witness *witness);

#endif /* KTAU_WITNESS_H */
