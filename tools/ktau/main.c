// SPDX-License-Identifier: MIT
/* The ktau program: finds the subcommand and runs it. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "cmd/commands.h"
#include "util/util.h"

struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
};

static int cmd_help(int argc, char **argv);

static const struct command commands[] = {
	/* Measuring. */
	{ "run", cmd_run, "measure a program, and print the report" },
	{ "attach", cmd_attach, "measure a process that is running already" },
	{ "dump", cmd_dump, "show the live counters of measured processes" },
	{ "top", cmd_top, "show live where the time of processes or of the node goes" },

	/* Reading recordings. */
	{ "report", cmd_report, "show where the time went, and the slowest calls" },
	{ "export", cmd_export, "write a recording for Perfetto, TAU and other tools" },
	{ "diff", cmd_diff, "rank what changed between two runs" },
	{ "tau-files", cmd_tau_files, "write the files that TAU's variables ask for" },

	/* The module. */
	{ "list", cmd_list, "list the events that can be measured here" },
	{ "allow", cmd_allow, "choose the functions that ordinary users may measure" },
	{ "doctor", cmd_doctor, "find out why KTAU does not work, and how to fix it" },

	/* Nodes and clusters. */
	{ "daemon", cmd_daemon, "collect for all of your programs on this node (ktaud)" },
	{ "ctl", cmd_ctl, "switch, flush, fetch or clear what the daemon collects" },
	{ "gather", cmd_gather, "bring the recordings of many nodes together" },

	{ "help", cmd_help, "show this list, or a command's options" },
};

static int dispatch(int argc, char **argv)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (!strcmp(commands[i].name, argv[0])) {
			g_autofree char *name = g_strconcat("ktau ", argv[0], NULL);

			g_set_prgname(name);
			return commands[i].run(argc, argv);
		}
	}
	return tool_usage("'%s' is not a command", argv[0]);
}

static int cmd_help(int argc, char **argv)
{
	if (argc > 1 && argv[1][0] != '-')
		return dispatch(2, (char *[]){ argv[1], "--help", NULL });

	puts("Usage: ktau COMMAND [OPTION...]\n\n"
	     "Shows what the Linux kernel did to a program, by thread and region of code.\n");
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		printf("  %-9s %s\n", commands[i].name, commands[i].summary);
	puts("\nExample: ktau run -e 'ext4_*' -- ./program");
	return 0;
}

/*
 * At exit, because GOption exits by itself after --help. NFS reports a failed write only at the
 * close. A stream with no orientation was never used: its file is a measured program's affair.
 */
static void check_output(void)
{
	errno = 0;
	if (fwide(stdout, 0) && (fflush(stdout) || ferror(stdout) || close(STDOUT_FILENO)))
		_exit(tool_error("cannot write to standard output: %s", strerror(errno ?: EIO)));
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "");
	atexit(check_output);
	g_set_prgname("ktau");

	if (argc == 2 && !strcmp(argv[1], "--version")) {
		puts("ktau " KTAU_RELEASE);
		return 0;
	}
	if (!strcmp(program_invocation_short_name, "ktau-dump")) {
		argv[0] = "dump";
		return dispatch(argc, argv);
	}
	if (!strcmp(program_invocation_short_name, "ktaud")) {
		argv[0] = "daemon";
		return dispatch(argc, argv);
	}
	if (argc < 2)
		return cmd_help(argc, argv);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		return cmd_help(argc - 1, argv + 1);
	return dispatch(argc - 1, argv + 1);
}
