// SPDX-License-Identifier: MIT
/* ktau export: the command line, and where each format's output goes. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "export/export.h"
#include "export/fileset.h"
#include "util/util.h"
#include "when.h"

#define TIMELINE	(1U << 0)
#define STACKS		(1U << 1)	/* of wall time, which leave idle waits out */
#define BINARY		(1U << 2)	/* one file that is not for a terminal */

static const struct format {
	const char *name;
	int (*write)(const struct export *e);
	const char *suffix;	/* of a format that is one file; else it is a directory */
	unsigned int flags;
	const struct fileset *set;	/* of a directory that may hold an earlier export */
} formats[] = {
	{ "perfetto", export_perfetto, ".pftrace", TIMELINE | BINARY, NULL },
	{ "pprof", export_pprof, ".pb.gz", STACKS | BINARY, NULL },
	{ "folded", export_folded, ".folded", STACKS, NULL },
	{ "csv", export_csv, ".csv", 0, NULL },
	{ "tau-trace", export_tau_trace, NULL, TIMELINE, &fileset_traces },
	{ "tau-profile", export_tau_profile, NULL, 0, &fileset_profiles },
	{ "otf2", export_otf2, NULL, TIMELINE, NULL },
};

#define FORMAT_NAMES	"perfetto, pprof, folded, csv, tau-trace, tau-profile or otf2"

/* By @name, or without one by the suffix of @path. */
static const struct format *find_format(const char *name, const char *path)
{
	for (const struct format *f = formats; f < formats + G_N_ELEMENTS(formats); f++) {
		if (name ? !g_ascii_strcasecmp(f->name, name) :
			   path && f->suffix && g_str_has_suffix(path, f->suffix))
			return f;
	}
	return NULL;
}

static char *file_path(const struct format *format, const struct export *e)
{
	const struct rd_run *run = e->rec->runs->pdata[0];
	g_autofree char *name = g_strconcat(run->name, format->suffix, NULL);

	if (!e->path)
		return g_strdup(format->flags & BINARY ? name : "-");
	if (strcmp(e->path, "-") &&
	    (g_str_has_suffix(e->path, "/") || g_file_test(e->path, G_FILE_TEST_IS_DIR)))
		return output_directory(e->path) ? g_build_filename(e->path, name, NULL) : NULL;
	return g_strdup(e->path);
}

static int write_file(const struct format *format, struct export *e)
{
	g_autofree char *path = file_path(format, e);
	struct output output;
	int status;

	if (!path || !output_open(&output, path))
		return EXIT_FAILURE;
	e->out = output.file;
	if ((format->flags & BINARY) && isatty(fileno(e->out)))
		status = tool_error("%s is not for a terminal; name a file with -o", format->name);
	else
		status = format->write(e);
	progress_end();
	if (!output_close(&output, !status))
		return EXIT_FAILURE;
	if (g_strcmp0(path, e->path) && strcmp(path, "-"))
		tool_note("wrote %s", path);
	return 0;
}

static int write_set(const struct format *format, const struct export *e)
{
	char *stage = fileset_stage(e->path);
	struct export staged = *e;
	int status;

	if (!stage)
		return EXIT_FAILURE;
	staged.path = stage;
	status = format->write(&staged) ?: !fileset_publish(format->set, stage, e->path, NULL);
	fileset_unstage(stage);
	return status;
}

static void explain_empty_timeline(const struct rd_source *source)
{
	static const char *const reasons[] = {
		[REC_TRACE_OFF] = "no timeline was recorded; set KTAU_TRACE=1 or KTAU_TRACE=kernel",
		[REC_TRACE_REGIONS] = "the timeline has no region; KTAU_TRACE=kernel needs none",
		[REC_TRACE_KERNEL] = "the timeline has no region and no kernel slice",
	};

	tool_note("threads show only from start to end, as %s", reasons[source->trace]);
}

/* No format has a place for what the header of a report says. */
static void tell_stretch(const struct format *format, const struct export *e, const struct stretch_fit *fit)
{
	g_autofree char *wider = stretch_why_wider(e->rec, fit);
	g_autofree char *text = stretch_chosen_text(e->rec);
	unsigned int cut = e->cut_messages ? g_hash_table_size(e->cut_messages) : 0;

	tool_note("exporting %s%s%s", text, wider ? ". " : "", wider ?: "");
	if (!(format->flags & TIMELINE) && stretch_lacks_regions(e->rec))
		tool_note("%s", stretch_no_regions);
	if (cut)
		tool_note("messages with only one end in that stretch are left out: %u", cut);
}

static int write_all(const struct format *format, struct export *e, const struct stretch_fit *fit)
{
	g_autoptr(GPtrArray) threads = stretch_threads(e->rec);
	g_autoptr(GHashTable) cut =
		e->rec->partial && (format->flags & TIMELINE) ? export_find_cut_messages(e) : NULL;
	int status;

	e->cut_messages = cut;
	if (fit->asked)
		tell_stretch(format, e, fit);
	if ((format->flags & TIMELINE) && !e->rec->trace_bytes)
		explain_empty_timeline(e->rec->sources->pdata[0]);
	if (format->suffix)
		status = write_file(format, e);
	else if (threads->len)
		status = format->set ? write_set(format, e) : format->write(e);
	else
		status = tool_error("the %s has no thread, and %s needs one",
				    e->rec->partial ? "stretch" : "recording", format->name);
	progress_end();
	input_warn(e->rec);
	e->cut_messages = NULL;
	return status;
}

static int export(const struct format *format, struct export *e, const struct range *range, char **paths)
{
	struct stretch_fit fit;
	int status;

	e->rec = input_open(paths);
	if (!e->rec)
		return EXIT_FAILURE;
	input_name_runs(e->rec);
	status = range_choose(e->rec, range, &fit) ?: write_all(format, e, &fit);
	rd_close(e->rec);
	return status;
}

static int check_and_export(const char *name, struct export *e, const struct range *range, char **paths)
{
	const struct format *format = find_format(name, e->path);

	if (!format && name)
		return tool_usage("'%s' is not a format; give " FORMAT_NAMES, name);
	if (!format)
		return tool_usage("give a format with -f: " FORMAT_NAMES);
	if (e->path && !*e->path)
		return tool_usage("the name after -o is empty");
	if (e->path && g_str_has_suffix(e->path, REC_SUFFIX))
		return tool_usage("%s would pass for a recording; choose another name", e->path);
	if (!format->suffix && (!e->path || !strcmp(e->path, "-")))
		return tool_usage("%s is several files; name a directory with -o", format->name);
	if (e->merge && format->write != export_tau_trace)
		return tool_usage("--merge is for -f tau-trace; other formats need no merging");
	if (e->all && !(format->flags & STACKS))
		return tool_usage("--all is for -f pprof and -f folded; other formats leave nothing out");
	if (e->callpath && (e->callpath < 0 || format->write != export_tau_profile))
		return tool_usage("--callpath takes a depth such as 2, and is for -f tau-profile");
	return export(format, e, range, paths);
}

int cmd_export(int argc, char **argv)
{
	g_autofree char *name = NULL;
	g_autofree char *path = NULL;
	g_autofree char *since = NULL;
	g_autofree char *until = NULL;
	gboolean all = FALSE, merge = FALSE;
	int callpath = 0;
	const GOptionEntry options[] = {
		{ "format", 'f', 0, G_OPTION_ARG_FILENAME, &name, FORMAT_NAMES, "FORMAT" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		  "The file or directory to write; - is standard output", "PATH" },
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &all, "pprof, folded: keep idle waits", NULL },
		{ "merge", 0, 0, G_OPTION_ARG_NONE, &merge,
		  "tau-trace: write one tau.trc, ordered by time", NULL },
		{ "callpath", 0, 0, G_OPTION_ARG_INT, &callpath,
		  "tau-profile: add call paths of up to N regions", "N" },
		RANGE_OPTIONS(&since, &until),
		{}
	};
	const struct tool_syntax syntax = {
		.operands = "[DIR...]",
		.summary = "Write a recording in another tool's format.\n"
			   "DIR is a run, or means its newest run; by default $KTAU_DIR.\n"
			   "Several runs are merged.",
		.example = "  ktau export -f perfetto -o t.pftrace\n"
			   "  ktau export -f pprof -o t.pb.gz && go tool pprof -top t.pb.gz\n"
			   "  ktau export -f folded | flamegraph.pl --countname ns >t.svg",
		.options = options,
	};
	struct range range;
	struct export e;

	tool_parse(&syntax, argc, argv);
	e = (struct export){ .path = path, .all = all, .merge = merge, .callpath = callpath };
	return range_parse(&range, since, until, argv + 1) ?: check_and_export(name, &e, &range, argv + 1);
}
