/* SPDX-License-Identifier: MIT */
/*
 * Files and directories that are half made, and must not outlast this process however it ends. A
 * child removes them, since no handler runs after SIGKILL and network file systems lack O_TMPFILE.
 */
#ifndef KTAU_JANITOR_H
#define KTAU_JANITOR_H

#include <stdbool.h>

void janitor_hold(const char *path);
/* Let go of @path, which was held last. Without @keep, remove it and all within it. */
void janitor_release(const char *path, bool keep);

#endif /* KTAU_JANITOR_H */
