/* SPDX-License-Identifier: GPL-2.0 */
/* Every command that reads a recording, within this process and on files in memory. */
#ifndef SELFTESTS_READ_COMMANDS_H
#define SELFTESTS_READ_COMMANDS_H

#include <stddef.h>

enum outcome { REFUSED, INCOMPLETE, COMPLETE, OUTCOMES };

extern const unsigned int nr_commands;

/* Make @bytes the recording. Each further header in them starts another file, up to three. */
void set_recording(const void *bytes, size_t size);

/* Read the whole recording. Abort unless the error names its file or the invariants hold. */
enum outcome read_recording(void);

/* Run @line, as in "report --all", or command number @which. Abort if its output is malformed. */
int run_line(const char *line);
int run_command(unsigned int which);

#endif /* SELFTESTS_READ_COMMANDS_H */
