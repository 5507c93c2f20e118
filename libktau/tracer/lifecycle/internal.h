/* SPDX-License-Identifier: MIT */
/* What start.c and ending.c call in the other files of this folder, always in own work. */
#ifndef KTAU_TRACER_INTERNAL_H
#define KTAU_TRACER_INTERNAL_H

#include <stdbool.h>

/* daemon_client.c: offer a new recording to ktaud. Returns whether that is now the collector. */
bool ktau_daemon_register(void);

/* fork_in_signal.c: call these before a fork, after it in the child, and after it in both. */
struct fork_copy *ktau_fork_copy_prepare(void);
void ktau_fork_copy_install(const struct fork_copy *copy);
void ktau_fork_copy_free(struct fork_copy *copy);

/* tau.c: returns whether TAU's files are wanted. The @first process of a recording writes them. */
bool ktau_tau_start(bool first);
/* Call this once the recording is written. */
void ktau_tau_finish(void);

#endif /* KTAU_TRACER_INTERNAL_H */
