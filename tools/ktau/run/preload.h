/* SPDX-License-Identifier: MIT */
#ifndef KTAU_PRELOAD_H
#define KTAU_PRELOAD_H

/* The path of @file in KTAU's library directory, for g_free(); or NULL. */
char *find_library(const char *file);

/* Put @file, one of KTAU's libraries, first in LD_PRELOAD. Returns an exit status. */
int preload_library(const char *file);

#endif /* KTAU_PRELOAD_H */
