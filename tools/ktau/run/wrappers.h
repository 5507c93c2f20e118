/* SPDX-License-Identifier: MIT */
/* The options of "ktau run" that give regions to a program that has none. */
#ifndef KTAU_WRAPPERS_H
#define KTAU_WRAPPERS_H

#include <stdbool.h>

#include <glib.h>

extern const GOptionEntry wrappers_options[];

/* Set up the environment in which the file @program is to run. Returns an exit status. */
int wrappers_prepare(const char *program);

/* Whether --io was given. */
bool wrappers_io(void);

#endif /* KTAU_WRAPPERS_H */
