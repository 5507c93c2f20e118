/* SPDX-License-Identifier: MIT */
/* Reading the allow list, for ktau allow and ktau doctor. All strings are for g_free(). */
#ifndef KTAU_ALLOW_FILE_H
#define KTAU_ALLOW_FILE_H

#include <glib.h>
#include <linux/ktau_allow.h>

/* The file that the module reads. */
char *allow_file_path(void);

/* A missing file reads as a new one. On failure this returns NULL, and sets @problem. */
GString *allow_file_read(const char *path, char **problem);

/* NULL if @text fits the syntax. Else the number of the line that does not, and why. */
char *allow_file_check(const GString *text);

/* The patterns of @text, with a newline between them. */
char *allow_file_patterns(const char *text);

/* Likewise those that the module has. Returns the result of netlink_get(). */
int allow_in_force(char **patterns);

#endif /* KTAU_ALLOW_FILE_H */
