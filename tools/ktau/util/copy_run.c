// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/format.h"
#include "util.h"

static bool is_plain_name(const char *name)
{
	return *name && !strchr(name, '/') && strcmp(name, ".") && strcmp(name, "..");
}

int copy_run_describe(struct copy_source *source, int fd, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	struct stat file, run;

	if (fstat(fd, &file) || stat(directory, &run))
		return -1;
	*source = (struct copy_source){ file.st_size, file.st_mode & 0666, run.st_mode & 0777 };
	return 0;
}

/* A file that has not ended may since have been written anew, and be smaller. */
static bool has_copy(const char *path, uint64_t bytes)
{
	struct rec_end end = {};
	struct stat there;
	bool ended;
	int fd;

	if (stat(path, &there) || !S_ISREG(there.st_mode) || (uint64_t)there.st_size < bytes)
		return false;
	if ((uint64_t)there.st_size == bytes)
		return true;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	ended = fd < 0 || (pread(fd, &end, sizeof(end), there.st_size - sizeof(end)) == sizeof(end) &&
			   end.chunk.type == REC_END && end.chunk.size == sizeof(end));
	if (fd >= 0)
		close(fd);
	return ended;
}

bool copy_run_begin(struct copy_run *copy, const char *dir, const char *run, const char *name,
		    const struct copy_source *source)
{
	g_autofree char *parent = g_build_filename(dir, run, NULL);
	g_autofree char *path = g_build_filename(parent, name, NULL);
	int err;

	if (has_copy(path, source->bytes))
		return false;

	*copy = (struct copy_run){ .path = g_steal_pointer(&path), .file = { .fd = -1, .old_fd = -1 } };
	if (!is_plain_name(run) || !is_plain_name(name))
		err = EINVAL;
	else if (g_mkdir_with_parents(dir, 0777) ||
		 g_mkdir_with_parents(parent, (source->run_mode & 0777) | 0700))
		err = errno;
	else
		err = replace_begin(&copy->file, copy->path, (source->mode & 0666) | 0600);
	copy->file.error = err;
	/* The original may be deleted next. */
	copy->file.durable = true;
	return true;
}

int copy_run_end(struct copy_run *copy)
{
	int err = replace_end(&copy->file, true);

	if (err)
		tool_error("cannot make the copy %s: %s", copy->path, strerror(err));
	g_free(copy->path);
	return err ? EXIT_FAILURE : 0;
}
