// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util.h"

static bool is_plain_name(const char *name)
{
	return *name && !strchr(name, '/') && strcmp(name, ".") && strcmp(name, "..");
}

bool copy_run_begin(struct copy_run *copy, const char *dir, const char *run, const char *name,
		    uint64_t bytes)
{
	g_autofree char *parent = g_build_filename(dir, run, NULL);
	g_autofree char *path = g_build_filename(parent, name, NULL);
	struct stat there;

	if (!stat(path, &there) && (uint64_t)there.st_size >= bytes)
		return false;

	*copy = (struct copy_run){
		.path = g_steal_pointer(&path),
		.temporary = g_build_filename(parent, ".incoming-XXXXXX", NULL),
		.fd = -1,
	};
	errno = EINVAL;
	if (is_plain_name(run) && is_plain_name(name) && !g_mkdir_with_parents(parent, 0777))
		copy->fd = g_mkstemp_full(copy->temporary, O_WRONLY | O_CLOEXEC, 0666);
	copy->error = copy->fd < 0 ? errno : 0;
	return true;
}

void copy_run_write(struct copy_run *copy, const void *data, size_t bytes)
{
	for (size_t done = 0; !copy->error && done < bytes; ) {
		ssize_t written = write(copy->fd, (const char *)data + done, bytes - done);

		if (written < 0)
			copy->error = errno;
		done += written;
	}
}

int copy_run_end(struct copy_run *copy)
{
	int err = copy->error;

	if (copy->fd >= 0) {
		/* The original may be deleted next. */
		if (!err && (fsync(copy->fd) || rename(copy->temporary, copy->path)))
			err = errno;
		close(copy->fd);
		if (err)
			unlink(copy->temporary);
	}
	if (err)
		tool_error("cannot make the copy %s: %s", copy->path, strerror(err));
	g_free(copy->path);
	g_free(copy->temporary);
	return err ? EXIT_FAILURE : 0;
}
