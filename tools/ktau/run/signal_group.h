/* SPDX-License-Identifier: MIT */
/*
 * Nothing in a signal says whether it was sent to one process, or to its whole group or job. So
 * ktau run keeps an idle helper process that nobody would signal by name. If the helper got a
 * signal too, then the whole group got it, and it must not be forwarded to the program again.
 */
#ifndef KTAU_SIGNAL_GROUP_H
#define KTAU_SIGNAL_GROUP_H

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

struct signal_group {
	pid_t pid;	/* of the helper, or 0 */
	int socket;
};

/*
 * Start the helper, unless processes or descriptors are short. @argv must end with this process's
 * last argument, because the helper overwrites the arguments to change its name.
 */
void signal_group_start(struct signal_group *group, char *const *argv);

/*
 * Whether the helper got this signal too, from the same sender. Call it for every signal that this
 * process takes. With @may_wait, a sender that signals one process after another gets a moment to
 * reach the helper.
 */
bool signal_group_received(const struct signal_group *group, const struct signalfd_siginfo *info,
			   bool may_wait);

void signal_group_stop(struct signal_group *group);

#endif /* KTAU_SIGNAL_GROUP_H */
