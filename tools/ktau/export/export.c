// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export.h"
#include "progress.h"
#include "text.h"
#include "tool.h"

#define STEPS_FOR_PROGRESS	65536

static bool cannot_write(const char *path)
{
	progress_end();
	tool_error("cannot write %s: %s", path, strerror(errno ?: EIO));
	return false;
}

static FILE *open_beside(struct output *output)
{
	g_autofree char *directory = g_path_get_dirname(output->path);
	int fd;

	output->temporary = g_build_filename(directory, ".ktau-export-XXXXXX", NULL);
	fd = g_mkstemp_full(output->temporary, O_WRONLY | O_CLOEXEC, 0666);
	return fd < 0 ? NULL : fdopen(fd, "w");
}

bool output_open(struct output *output, const char *path)
{
	struct stat st;

	*output = (struct output){ .path = g_strdup(path) };
	if (!strcmp(path, "-"))
		output->file = stdout;
	else if (!lstat(path, &st) && !S_ISREG(st.st_mode))
		output->file = fopen(path, "we");
	else
		output->file = open_beside(output);
	if (output->file)
		return true;
	cannot_write(path);
	g_free(output->path);
	g_free(output->temporary);
	return false;
}

bool output_open_in(struct output *output, const char *directory, const char *format, ...)
{
	g_autofree char *name = NULL;
	g_autofree char *path = NULL;
	va_list args;

	va_start(args, format);
	name = g_strdup_vprintf(format, args);
	va_end(args);
	path = g_build_filename(directory, name, NULL);
	return output_open(output, path);
}

bool output_close(struct output *output, bool keep)
{
	/* main() checks standard output. */
	if (output->file != stdout) {
		bool failed = ferror(output->file);

		failed |= fclose(output->file) != 0;
		if (keep &&
		    (failed || (output->temporary && rename(output->temporary, output->path))))
			keep = cannot_write(output->path);
	}
	if (!keep && output->temporary)
		unlink(output->temporary);
	g_free(output->path);
	g_free(output->temporary);
	return keep;
}

bool output_directory(const char *path)
{
	return !g_mkdir_with_parents(path, 0777) || cannot_write(path);
}

void output_check_strays(const char *directory, const char *glob, unsigned int written)
{
	g_autoptr(GDir) dir = g_dir_open(directory, 0, NULL);
	unsigned int found = 0;
	const char *name;

	while (dir && (name = g_dir_read_name(dir)))
		found += g_pattern_match_simple(glob, name);
	if (found > written)
		tool_note("%s also holds %u older %s, which tools would read too: remove them",
			  directory, found - written, glob);
}

const struct rd_step *export_next(const struct export *e, struct rd_timeline *timeline)
{
	static unsigned int steps;

	if (!(++steps % STEPS_FOR_PROGRESS))
		progress("exporting", rd_timeline_progress(e->rec), e->rec->trace_bytes);
	return rd_timeline_next(timeline);
}

char *export_series_name(const struct rd_series *series)
{
	static const char *const prefixes[] = {
		[REC_VALUE_EXCL] = "", [REC_VALUE_INCL] = "INCL_", [REC_VALUE_NUM] = "NUM_",
	};

	return g_strconcat(prefixes[series->value], series->cell->name, NULL);
}

uint64_t export_series_value(const struct rd_series *series, const struct rd_row *row)
{
	if (series->value == REC_VALUE_NUM)
		return row->calls;
	return series->value == REC_VALUE_INCL ? row->incl_ns : row->excl_ns;
}

char *export_escape(const char *bytes, const char *special)
{
	g_autofree char *safe = text_safe(bytes);
	GString *text = g_string_new(NULL);

	for (const char *at = safe; *at; at++) {
		if (strchr(special, *at))
			g_string_append_printf(text, "\\x%02x", *at);
		else
			g_string_append_c(text, *at);
	}
	return g_string_free(text, FALSE);
}
