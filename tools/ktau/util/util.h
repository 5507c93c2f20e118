/* SPDX-License-Identifier: MIT */
/* What all subcommands share: messages and the command line. */
#ifndef KTAU_TOOL_H
#define KTAU_TOOL_H

#include <stdbool.h>

#include <glib.h>

#define EXIT_USAGE	2

/*
 * Each prints "ktau: " and one line on standard error. The whole line is made safe for a
 * terminal, newlines included, so arguments may hold any bytes. Call again for a second line.
 */
void tool_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Returns EXIT_FAILURE. */
int tool_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Also points to --help, and returns EXIT_USAGE. */
int tool_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

struct tool_syntax {
	const char *operands;		/* "[DIR...]"; NULL refuses any */
	const char *summary;
	const char *example;		/* whole command lines, each indented by two spaces */
	const GOptionEntry *options;	/* or NULL. G_OPTION_ARG_FILENAME takes any bytes. */
	bool runs_program;		/* options end at the first operand */
};

/*
 * Leaves the operands in argv[1] and on, with a NULL after them and without "--", and returns how
 * many there are. Exits with EXIT_USAGE on a wrong call, and with 0 after --help.
 */
int tool_parse(const struct tool_syntax *syntax, int argc, char **argv);

#endif /* KTAU_TOOL_H */
