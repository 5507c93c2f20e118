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

bool deposit_begin(struct deposit *deposit, const char *dir, const char *run, const char *name,
		   uint64_t bytes)
{
	g_autofree char *parent = g_build_filename(dir, run, NULL);
	g_autofree char *path = g_build_filename(parent, name, NULL);
	struct stat there;

	if (!stat(path, &there) && (uint64_t)there.st_size >= bytes)
		return false;

	*deposit = (struct deposit){
		.path = g_steal_pointer(&path),
		.temporary = g_build_filename(parent, ".incoming-XXXXXX", NULL),
		.fd = -1,
	};
	errno = EINVAL;
	if (is_plain_name(run) && is_plain_name(name) && !g_mkdir_with_parents(parent, 0777))
		deposit->fd = g_mkstemp_full(deposit->temporary, O_WRONLY | O_CLOEXEC, 0666);
	deposit->error = deposit->fd < 0 ? errno : 0;
	return true;
}

void deposit_add(struct deposit *deposit, const void *data, size_t bytes)
{
	for (size_t done = 0; !deposit->error && done < bytes; ) {
		ssize_t written = write(deposit->fd, (const char *)data + done, bytes - done);

		if (written < 0)
			deposit->error = errno;
		done += written;
	}
}

int deposit_end(struct deposit *deposit)
{
	int err = deposit->error;

	if (deposit->fd >= 0) {
		/* The original may be deleted next. */
		if (!err && (fsync(deposit->fd) || rename(deposit->temporary, deposit->path)))
			err = errno;
		close(deposit->fd);
		if (err)
			unlink(deposit->temporary);
	}
	if (err)
		tool_error("cannot make the copy %s: %s", deposit->path, strerror(err));
	g_free(deposit->path);
	g_free(deposit->temporary);
	return err ? EXIT_FAILURE : 0;
}
