/* SPDX-License-Identifier: MIT */
/* The subcommands. argv[0] is the subcommand's name, and the result is the exit status. */
#ifndef KTAU_COMMANDS_H
#define KTAU_COMMANDS_H

#include <stdbool.h>
#include <stdio.h>

#include "reader/profile.h"

/* Measuring. */
int cmd_run(int argc, char **argv);
int cmd_attach(int argc, char **argv);
int cmd_dump(int argc, char **argv);
int cmd_top(int argc, char **argv);

/* Reading recordings. */
int cmd_report(int argc, char **argv);
int cmd_export(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_tau_files(int argc, char **argv);

/* The module. */
int cmd_list(int argc, char **argv);
int cmd_allow(int argc, char **argv);
int cmd_doctor(int argc, char **argv);

/* Nodes and clusters. */
int cmd_daemon(int argc, char **argv);
int cmd_ctl(int argc, char **argv);
int cmd_gather(int argc, char **argv);

/*
 * report.c: print the default text report of the run in @directory, and return an exit status.
 * @io_expected says that the program was run with --io.
 */
int report_run(FILE *out, const char *directory, bool io_expected);

/* input.c: how subcommands open recordings. */

/* @paths ends with NULL; none means $KTAU_DIR. Returns NULL after printing why. */
struct rd_recording *input_open(char *const *paths);

/* Print on standard error which run was chosen, for output that has no place to say so. */
void input_name_runs(const struct rd_recording *rec);
/* Likewise print what the recording lacks. */
void input_warn(const struct rd_recording *rec);

/* tau_output.c */

/*
 * Write the files that TAU's variables ask for, if any, from the recording that @paths name. With
 * @keep_recent, files that were written since the recording began are kept, because the program may
 * be linked with TAU itself. Returns an exit status.
 */
int tau_files_write(char *const *paths, bool keep_recent);

/* The fingerprints of the files that were written from a run so far. Start with zeros. */
struct tau_written {
	uint64_t profiles;
	uint64_t traces;
	uint64_t named_trace;
};

/* Likewise for a run that may have grown. Its own older files are replaced, and not moved aside. */
int tau_files_update(char *const *paths, bool keep_recent, struct tau_written *written);

#endif /* KTAU_COMMANDS_H */
