/* SPDX-License-Identifier: MIT */
/*
 * Whether a program can load KTAU's preloaded libraries, and LD_PRELOAD without them. These
 * functions may change errno, and are safe in a signal handler and in a child of vfork().
 */
#ifndef KTAU_PRELOAD_H
#define KTAU_PRELOAD_H

#include <stdbool.h>

#include "format/unwrapped.h"

/*
 * ktau run preloads a stub, a library without code whose name starts so, and which names the real
 * one as its auxiliary. Only glibc's loader follows that. musl's would refuse to start the program
 * over the real one, and a static parent would hand it on unchecked.
 */
#define KTAU_STUB_PREFIX	"libktau-preload-"

/*
 * From 2.33 on, glibc's loader has this before its minor version, in the text for --version. A stub
 * names the glibc of its build in the same way.
 */
#define KTAU_GLIBC_TEXT		" release version 2."

/* preload_list.c. A @list is a value of LD_PRELOAD, or NULL. */

bool ktau_preload_has_ours(const char *list);
/* Whether a program that is started now could read KTAU's libraries in @list. */
bool ktau_preload_is_readable(const char *list);

/* Write to @out, which has room for @list, what may stay of that for @reason. True if it is less. */
bool ktau_preload_strip(char *out, const char *list, enum rec_program_reason reason);

/* What to record of the program at @path, which was to get @list. */
struct rec_program ktau_preload_note(const char *list, const char *path,
				     enum rec_program_reason reason);

/* preload_program.c */

/* Remember this process's dynamic loader as one that suits. It is not safe in a signal handler. */
void ktau_preload_init(void);
/* Judge programs by the glibc that the stub at @path was built with, and not by the caller's. */
void ktau_preload_read_stub(const char *path);

/* Whether an exec of @path, relative to @dir, is sure to fail. */
bool ktau_program_is_absent(int dir, const char *path);

/* Why that program cannot be wrapped, or REC_PROGRAM_WRAPPED. */
enum rec_program_reason ktau_program_inspect(int dir, const char *path);

#endif /* KTAU_PRELOAD_H */
