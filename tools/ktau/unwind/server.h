/* SPDX-License-Identifier: MIT */
/*
 * The child process that reads the program's files. It has one thread, and its state is global.
 *
 *	walk.c		goes from frame to frame, by steps.c, and names each by frames.c or perf_map.c
 *	binary.c	caches what is known of each binary, and elf_file.c and debug_file.c open them
 *	symbols.c, debug_info.c, go_table.c and variables.c read their tables, when first needed
 */
#ifndef KTAU_UNWIND_SERVER_H
#define KTAU_UNWIND_SERVER_H

#include <sys/types.h>

#include "guard.h"

/* Call it in a child of @parent, straight after the fork. It answers until @socket is closed. */
_Noreturn void unwind_serve(int socket, pid_t parent, const struct guard *guard);

#endif /* KTAU_UNWIND_SERVER_H */
