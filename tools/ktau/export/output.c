// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "output.h"
#include "util/util.h"

static bool cannot_write(const char *path, int err)
{
	progress_end();
	tool_error("cannot write %s: %s", path, strerror(err));
	return false;
}

static int open_file(struct output *output)
{
	struct replacement *replacement = &output->replacement;
	int err = replace_begin(replacement, output->path, 0666), fd;

	if (err)
		return err;
	/* The stream closes a descriptor of its own. */
	fd = fcntl(replacement->fd, F_DUPFD_CLOEXEC, 0);
	output->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!output->file) {
		replacement->error = errno;
		return replace_end(replacement, false);
	}
	if (replacement->temporary)
		cleanup_register(replacement->temporary);
	return 0;
}

bool output_open(struct output *output, const char *path)
{
	int err;

	*output = (struct output){ .file = stdout, .path = g_strdup(path) };
	err = strcmp(path, "-") ? open_file(output) : 0;
	if (err)
		g_free(output->path);
	return !err || cannot_write(path, err);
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

static int close_file(struct output *output, bool keep)
{
	struct replacement *replacement = &output->replacement;
	bool registered = replacement->temporary, failed = ferror(output->file);
	int err;

	if (fclose(output->file) || failed)
		replacement->error = errno ?: EIO;
	err = replace_end(replacement, keep);
	if (registered)
		cleanup_unregister(NULL, true);
	return err;
}

bool output_close(struct output *output, bool keep)
{
	/* main() checks standard output. */
	int err = output->file == stdout ? 0 : close_file(output, keep);

	if (keep && err)
		keep = cannot_write(output->path, err);
	g_free(output->path);
	return keep;
}

bool output_directory(const char *path)
{
	return !g_mkdir_with_parents(path, 0777) || cannot_write(path, errno);
}
