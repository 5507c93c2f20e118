// SPDX-License-Identifier: MIT
/*
 * Write exports under the names that a TAU user expects. Each is made in a temporary directory and
 * then moved into place, so an export that fails replaces nothing.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "export/export.h"
#include "settings/settings_tau.h"
#include "util/util.h"

#define DEFAULT_CALLPATH	2

struct conversion {
	struct export export;
	const char *stage;	/* the directory that is exported into */
	const char *name;	/* of TAU_TRACEFILE, without directory and suffix */
	const char *suffix;
	int64_t keep_from_ns;	/* files written since this Unix time stay */
};

/* Fills @stage. Returns the directory whose entries are to be moved, or NULL. */
typedef char *stage_fn(struct conversion *conv);

static char *variable(const char *name, const char *fallback)
{
	size_t length;
	const char *text = ktau_trim(ktau_getenv(name) ?: fallback, &length);

	return g_strndup(text, length);
}

static bool move_entries(const char *from, const char *to);

/* Directories are merged. */
static bool move_entry(const char *from, const char *to)
{
	if (g_file_test(from, G_FILE_TEST_IS_DIR) && g_file_test(to, G_FILE_TEST_IS_DIR))
		return move_entries(from, to);
	return !rename(from, to) || !tool_error("cannot write %s: %s", to, strerror(errno));
}

static bool move_entries(const char *from, const char *to)
{
	g_autoptr(GDir) dir = g_dir_open(from, 0, NULL);
	const char *name;
	bool ok = dir;

	while (ok && (name = g_dir_read_name(dir))) {
		g_autofree char *source = g_build_filename(from, name, NULL);
		g_autofree char *target = g_build_filename(to, name, NULL);

		ok = move_entry(source, target);
	}
	return ok;
}

static bool export_and_move(struct conversion *conv, const char *directory, stage_fn *fill)
{
	g_autofree char *stage = g_build_filename(directory, ".ktau-XXXXXX", NULL);
	g_autofree char *made = NULL;
	bool ok;

	if (!output_directory(directory))
		return false;
	if (!g_mkdtemp(stage))
		return !tool_error("cannot write in %s: %s", directory, strerror(errno));
	cleanup_register(stage);
	conv->stage = stage;
	conv->export.path = stage;
	made = fill(conv);
	progress_end();
	ok = made && move_entries(made, directory);
	cleanup_unregister(stage, false);
	return ok;
}

static unsigned int count_entries(const char *path)
{
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	unsigned int count = 0;

	while (dir && g_dir_read_name(dir))
		count++;
	return count;
}

/* With one metric, TAU makes no directory for it. */
static char *stage_profiles(struct conversion *conv)
{
	g_autofree char *depth = variable("TAU_CALLPATH_DEPTH", G_STRINGIFY(DEFAULT_CALLPATH));

	if (ktau_tau_flag("TAU_CALLPATH"))
		conv->export.callpath = MAX(atoi(depth), 0);
	if (export_tau_profile(&conv->export))
		return NULL;
	return g_build_filename(conv->stage,
				count_entries(conv->stage) == 1 ? "MULTI__TIME" : NULL, NULL);
}

static char *stage_traces(struct conversion *conv)
{
	return export_tau_trace(&conv->export) ? NULL : g_strdup(conv->stage);
}

static char *staged_path(const struct conversion *conv, const char *suffix)
{
	return g_strconcat(conv->stage, "/", conv->name, suffix, NULL);
}

static bool rename_staged(const struct conversion *conv, const char *file, const char *suffix)
{
	g_autofree char *from = g_build_filename(conv->stage, file, NULL);
	g_autofree char *to = staged_path(conv, suffix);

	return move_entry(from, to);
}

static char *stage_merged(struct conversion *conv)
{
	struct export merged = conv->export;

	merged.merge = true;
	if (export_tau_trace(&merged) || !rename_staged(conv, "tau.trc",
							conv->suffix) ||
	    !rename_staged(conv, "tau.edf", ".edf"))
		return NULL;
	return g_strdup(conv->stage);
}

static char *stage_otf2(struct conversion *conv)
{
	g_autofree char *anchor = staged_path(conv, ".otf2");

	conv->export.path = anchor;
	return export_otf2(&conv->export) ? NULL : g_strdup(conv->stage);
}

static char *stage_perfetto(struct conversion *conv)
{
	g_autofree char *path = staged_path(conv, conv->suffix);
	struct output output;

	if (!output_open(&output, path))
		return NULL;
	conv->export.out = output.file;
	return output_close(&output, !export_perfetto(&conv->export)) ? g_strdup(conv->stage) : NULL;
}

static const struct {
	const char *suffix;
	stage_fn *fill;
} conversions[] = {
	{ ".trc", stage_merged },
	{ ".otf2", stage_otf2 },
	{ ".pftrace", stage_perfetto },
	{ ".perfetto-trace", stage_perfetto },
};

/* TAU converts from within TRACEDIR. */
static bool convert(struct conversion *conv, const char *trace_dir)
{
	g_autofree char *given = variable("TAU_TRACEFILE", "");
	g_autofree char *path = g_path_is_absolute(given) ? g_strdup(given) :
				g_build_filename(trace_dir, given, NULL);
	g_autofree char *directory = g_path_get_dirname(path), *file = g_path_get_basename(path);
	const char *dot = strrchr(file, '.');
	g_autofree char *name = dot ? g_strndup(file, dot - file) : NULL;

	conv->name = name;
	conv->suffix = dot;
	for (size_t i = 0; dot && dot > file && i < G_N_ELEMENTS(conversions); i++) {
		if (!g_ascii_strcasecmp(dot, conversions[i].suffix))
			return export_and_move(conv, directory, conversions[i].fill);
	}
	return !tool_error("TAU_TRACEFILE: '%s' is not NAME.trc, NAME.otf2 or NAME.pftrace; the traces are kept in %s",
			   given, trace_dir);
}

static bool written_by_program(const struct conversion *conv, const char *directory,
			       const char *file)
{
	g_autofree char *path = g_build_filename(directory, file, NULL);
	struct stat status;

	if (stat(path, &status) ||
	    status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec < conv->keep_from_ns)
		return false;
	tool_note("%s was written during the run, and is kept; ktau tau-files would replace it",
		  path);
	return true;
}

static bool write_profiles(struct conversion *conv)
{
	g_autofree char *directory = variable("PROFILEDIR", ".");

	return written_by_program(conv, directory, "profile.0.0.0") ||
	       written_by_program(conv, directory, "MULTI__TIME/profile.0.0.0") ||
	       export_and_move(conv, directory, stage_profiles);
}

/* Where TAU would delete each thread's trace after the conversion, none is written. */
static bool write_traces(struct conversion *conv)
{
	g_autofree char *directory = variable("TRACEDIR", ".");
	bool wanted = ktau_getenv("TAU_TRACEFILE"), converted;

	if (written_by_program(conv, directory, "tautrace.0.0.0.trc"))
		return true;
	converted = wanted && convert(conv, directory);
	if (converted && !getenv("TAU_KEEP_TRACEFILES"))
		return true;
	return export_and_move(conv, directory, stage_traces) && converted == wanted;
}

static int64_t start_ns(const struct rd_recording *rec)
{
	const struct rd_thread *thread;
	uint64_t first = INT64_MAX;

	rd_for_each(thread, rec->threads)
		first = MIN(first, rd_time(thread->process, thread->start_ns));
	return first + rec->epoch_ns;
}

int tau_files_write(char *const *paths, bool keep_recent)
{
	struct ktau_tau_files files = ktau_tau_files();
	struct conversion conv = { .keep_from_ns = INT64_MAX };
	struct rd_recording *rec;
	bool ok;

	if (!files.profile && !files.trace)
		return 0;
	rec = input_open(paths);
	if (!rec)
		return EXIT_FAILURE;
	input_name_runs(rec);

	conv.export.rec = rec;
	ok = rec->threads->len || !tool_error("the recording has no thread for TAU's files");
	if (ok) {
		if (keep_recent)
			conv.keep_from_ns = start_ns(rec);
		ok = !files.trace || write_traces(&conv);
		ok &= !files.profile || write_profiles(&conv);
	}
	input_warn(rec);
	rd_close(rec);
	return ok ? 0 : EXIT_FAILURE;
}
