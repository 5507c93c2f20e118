// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "output.h"
#include "util/util.h"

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
	if (fd < 0)
		return NULL;
	cleanup_register(output->temporary);
	return fdopen(fd, "w");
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
	if (output->temporary)
		cleanup_unregister(output->temporary, keep);
	g_free(output->path);
	g_free(output->temporary);
	return keep;
}

bool output_directory(const char *path)
{
	return !g_mkdir_with_parents(path, 0777) || cannot_write(path);
}

void output_check_stale(const char *directory, const char *glob, unsigned int written)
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
