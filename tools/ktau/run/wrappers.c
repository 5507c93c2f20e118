// SPDX-License-Identifier: MIT
#include "analysis/analysis.h"
#include "run.h"
#include "util/util.h"
#include "writer/writer.h"

static gboolean io, functions, python;
static char **include, **exclude;
static int depth = G_MININT;

const GOptionEntry wrappers_options[] = {
	{ "io", 0, 0, G_OPTION_ARG_NONE, &io,
	  "Make I/O calls regions, and count bytes by file", NULL },
	{ "functions", 0, 0, G_OPTION_ARG_NONE, &functions,
	  "Look for -finstrument-functions in children and libraries too", NULL },
	{ "python", 0, 0, G_OPTION_ARG_NONE, &python, "Make Python's functions regions", NULL },
	{ "include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &include,
	  "Only these instrumented or Python functions", "GLOBS" },
	{ "exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &exclude,
	  "Not these functions", "GLOBS" },
	{ "depth", 0, 0, G_OPTION_ARG_INT, &depth, "Only N levels of functions", "N" },
	{}
};

bool wrappers_io(void)
{
	return io;
}

static void export_patterns(const char *variable, char **patterns)
{
	g_autofree char *list = patterns ? g_strjoinv(",", patterns) : NULL;

	if (list)
		g_setenv(variable, list, true);
}

int wrappers_prepare(const char *program)
{
	bool has_depth = depth != G_MININT;
	char number[16];

	if (has_depth && depth < 1)
		return tool_usage("--depth must be 1 or more");
	if (has_depth) {
		g_snprintf(number, sizeof(number), "%d", depth);
		g_setenv("KTAU_DEPTH", number, true);
	}
	export_patterns("KTAU_INCLUDE", include);
	export_patterns("KTAU_EXCLUDE", exclude);

	functions |= !python && (include || exclude || has_depth);
	if (functions)
		g_setenv("KTAU_FUNCTIONS", "1", true);

	if (python && python_prepare())
		return EXIT_FAILURE;
	if (io)
		return preload_library("libktau-io.so", "io");
	if (functions || may_be_instrumented(program))
		return preload_library("libktau.so.1", "functions");
	return 0;
}

void wrappers_check(struct rec_writer *writer)
{
	struct rd_recording *rec = functions ? rd_open((const char *[]) { writer->path, NULL }, NULL) :
					       NULL;

	if (!rec)
		return;
	if (!has_functions(rec))
		ktau_writer_lose(writer, "no_functions", 1);
	rd_close(rec);
}
