/* SPDX-License-Identifier: MIT */
/* Small services for all commands. Text, tables and JSON have headers of their own. */
#ifndef KTAU_UTIL_H
#define KTAU_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <glib.h>

#include "replace.h"

/* tool.c: messages and the command line. */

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

/*
 * cleanup.c: unfinished files and directories, which must not outlast this process however it ends.
 * A child process removes them, because no handler runs after SIGKILL and network file systems lack
 * O_TMPFILE.
 */

void cleanup_register(const char *path);
/* Unregister the last path. Unless @keep is true, @path names it, and it is removed whole. */
void cleanup_unregister(const char *path, bool keep);

/* process.c: what /proc/PID/status says. */

/* The number after @key, which is like "\nTgid:"; or 0. */
uint32_t process_status_number(uint32_t pid, const char *key);
/* Returns 0 if there is none. */
uint32_t process_parent(uint32_t pid);
/* Whether there is no such process, or only its exit status is left. */
bool process_has_ended(uint32_t pid);

/* progress.c: a line on a terminal's standard error, once work has lasted half a second. */

/* It reads the clock, so call it for each thread or for every few thousand records. */
void progress(const char *what, uint64_t done, uint64_t total);
/* Erase the line. */
void progress_end(void);
/* The callback for summary_new(). It erases the line after the last profile. */
void progress_profiles(unsigned int done, unsigned int total);

/* copy_run.c: copy a file of a recording into a directory of runs, either whole or not at all. */

/* What a copy takes from its original. The modes keep a private recording private. */
struct copy_source {
	uint64_t bytes;
	uint32_t mode;
	uint32_t run_mode;	/* of its directory */
};

struct copy_run {
	char *path;
	struct replacement file;	/* to write to with replace_write() */
};

/* Describe the file @path, which is open as @fd. Returns 0, or -1 and sets errno. */
int copy_run_describe(struct copy_source *source, int fd, const char *path);
/*
 * Start the file @dir/@run/@name. Returns false if the file is there already; its size tells,
 * because a recording's files have unique names. After true, call copy_run_end(),
 * which reports any failure.
 */
bool copy_run_begin(struct copy_run *copy, const char *dir, const char *run, const char *name,
		    const struct copy_source *source);
/* Prints an error, and returns an exit status. */
int copy_run_end(struct copy_run *copy);

#endif /* KTAU_UTIL_H */
