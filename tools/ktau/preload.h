/* SPDX-License-Identifier: MIT */
#ifndef KTAU_PRELOAD_H
#define KTAU_PRELOAD_H

/* Put @file, one of KTAU's libraries, first in LD_PRELOAD. Returns an exit status. */
int preload_library(const char *file);

#endif /* KTAU_PRELOAD_H */
