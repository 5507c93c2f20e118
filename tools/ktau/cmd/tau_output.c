// SPDX-License-Identifier: MIT
/* Write exports under the names that a TAU user expects. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "export/export.h"
#include "export/fileset.h"
#include "settings/settings_tau.h"
#include "util/util.h"

#define DEFAULT_CALLPATH	2

struct conversion {
	struct export export;
	const char *stage;	/* the directory that is exported into */
	const char *name;	/* of TAU_TRACEFILE, without directory and suffix */
	const char *suffix;
	int64_t keep_from_ns;	/* files written since this Unix time stay */
	struct tau_written *written;
};

/* Fills @stage. Returns the directory whose entries are to be moved, or NULL. */
typedef char *stage_fn(struct conversion *conv);

static char *variable(const char *name, const char *fallback)
{
	size_t length;
	const char *text = ktau_trim(ktau_getenv(name) ?: fallback, &length);

	return g_strndup(text, length);
}

static bool export_and_move(struct conversion *conv, const char *directory, stage_fn *fill,
			    const struct fileset *set, uint64_t *own)
{
	char *stage = fileset_stage(directory);
	g_autofree char *made = NULL;
	bool ok;

	if (!stage)
		return false;
	conv->stage = stage;
	conv->export.path = stage;
	made = fill(conv);
	ok = made && fileset_publish(set, made, directory, own);
	fileset_unstage(stage);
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

	return !rename(from, to) || !tool_error("cannot write %s: %s", to, strerror(errno));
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
			return export_and_move(conv, directory, conversions[i].fill,
					       &fileset_named_trace, &conv->written->named_trace);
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

static bool is_own(const struct fileset *set, const char *directory, uint64_t fingerprint)
{
	return fingerprint && fingerprint == fileset_fingerprint(set, directory);
}

static bool write_profiles(struct conversion *conv)
{
	g_autofree char *directory = variable("PROFILEDIR", ".");
	uint64_t *own = &conv->written->profiles;

	if (!is_own(&fileset_profiles, directory, *own) &&
	    (written_by_program(conv, directory, "profile.0.0.0") ||
	     written_by_program(conv, directory, "MULTI__TIME/profile.0.0.0")))
		return true;
	return export_and_move(conv, directory, stage_profiles, &fileset_profiles, own);
}

/* Where TAU would delete each thread's trace after the conversion, none is written. */
static bool write_traces(struct conversion *conv)
{
	g_autofree char *directory = variable("TRACEDIR", ".");
	bool wanted = ktau_getenv("TAU_TRACEFILE"), converted;
	/* TAU_TRACEFILE may be tau.trc. */
	const struct fileset *set = wanted ? &fileset_thread_traces : &fileset_traces;
	uint64_t *own = &conv->written->traces;

	if (!is_own(set, directory, *own) && written_by_program(conv, directory, "tautrace.0.0.0.trc"))
		return true;
	converted = wanted && convert(conv, directory);
	if (converted && !getenv("TAU_KEEP_TRACEFILES"))
		return fileset_publish(set, NULL, directory, own);
	return export_and_move(conv, directory, stage_traces, set, own) && converted == wanted;
}

static int64_t start_ns(const struct rd_recording *rec)
{
	const struct rd_thread *thread;
	uint64_t first = INT64_MAX;

	rd_for_each(thread, rec->threads)
		first = MIN(first, rd_time(thread->process, thread->start_ns));
	return first + rec->epoch_ns;
}

int tau_files_update(char *const *paths, bool keep_recent, struct tau_written *written)
{
	struct ktau_tau_files files = ktau_tau_files();
	struct conversion conv = { .keep_from_ns = INT64_MAX, .written = written };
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

int tau_files_write(char *const *paths, bool keep_recent)
{
	return tau_files_update(paths, keep_recent, &(struct tau_written){});
}
