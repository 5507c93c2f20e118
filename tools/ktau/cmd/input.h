/* SPDX-License-Identifier: MIT */
/* How subcommands open recordings. */
#ifndef KTAU_INPUT_H
#define KTAU_INPUT_H

#include "reader/profile.h"

/* @paths ends with NULL; none means $KTAU_DIR. Returns NULL after printing why. */
struct rd_recording *input_open(char *const *paths);

/* For output that cannot say so itself: on standard error, which run was chosen... */
void input_name_runs(const struct rd_recording *rec);
/* ...and what it lacks. */
void input_warn(const struct rd_recording *rec);

#endif /* KTAU_INPUT_H */
