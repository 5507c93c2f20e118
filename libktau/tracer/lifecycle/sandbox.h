/* SPDX-License-Identifier: MIT */
/*
 * How a recording goes on when its process gives up privileges or enters a sandbox. These hooks
 * start their own sections of own work.
 */
#ifndef KTAU_TRACER_SANDBOX_H
#define KTAU_TRACER_SANDBOX_H

#include <linux/filter.h>
#include <stdbool.h>

/*
 * The process is about to change its user or its root directory. If this returns true, call
 * ktau_confined() afterwards.
 */
bool ktau_confining(void);
void ktau_confined(void);

/* It may lose its access to files at any later time, with no hook to tell. */
void ktau_confining_later(void);

/*
 * It is about to install @filter, for @all_threads or for this one. If this returns true, call
 * ktau_filtered() afterwards.
 */
bool ktau_filtering(const struct sock_fprog *filter, bool all_threads);
void ktau_filtered(bool installed);

/* It is about to forbid even reading the clock. End the recording, and note that. */
void ktau_stop_for_sandbox(void);

/* Whether the seccomp filters let a forked child record, and a new program. */
bool ktau_sandbox_lets_child_record(void);
bool ktau_sandbox_lets_exec_record(void);

#endif /* KTAU_TRACER_SANDBOX_H */
