// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <glib.h>
#include <linux/magic.h>

#include "replace.h"

#define MAX_LINKS	40
#define COPY_BYTES	(1 << 16)

/* ACLs are in the name space "system". The other attributes of "security" describe the contents. */
static bool is_inherited(const char *name)
{
	return g_str_has_prefix(name, "system.") || g_str_has_prefix(name, "user.") ||
	       !strcmp(name, "security.selinux");
}

/* Returns whether the ACL, if there is one, was copied. */
static bool inherit_attributes(int fd, const char *model)
{
	static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
	ssize_t length = listxattr(model, names, XATTR_LIST_MAX);
	bool whole = true;

	/* The directory may have given the new file an ACL that the older one does not have. */
	fremovexattr(fd, "system.posix_acl_access");
	for (ssize_t at = 0; at < length; at += strlen(names + at) + 1) {
		const char *name = names + at;
		ssize_t size;

		if (!is_inherited(name))
			continue;
		size = getxattr(model, name, value, XATTR_SIZE_MAX);
		if (size < 0 || fsetxattr(fd, name, value, size, 0))
			whole &= !g_str_has_prefix(name, "system.");
	}
	return whole;
}

bool replace_inherit(int fd, const char *model)
{
	struct stat old, now;
	bool shared, owned;

	if (stat(model, &old) || fstat(fd, &now))
		return false;
	shared = (now.st_gid == old.st_gid || !fchown(fd, -1, old.st_gid)) &&
		 inherit_attributes(fd, model);
	shared &= !fchmod(fd, old.st_mode & (shared ? 0777 : 0700));
	owned = now.st_uid == old.st_uid || !fchown(fd, old.st_uid, -1);
	return shared && owned;
}

/*
 * The last link's target, which need not exist. NULL if a link stands for a descriptor, as
 * /dev/stdout does: whoever holds that would not see a new file of the same name.
 */
static char *follow_links(const char *path)
{
	g_autofree char *at = g_strdup(path);

	for (int i = 0; i < MAX_LINKS; i++) {
		g_autofree char *directory = g_path_get_dirname(at);
		g_autofree char *link = g_file_read_link(at, NULL);
		struct statfs system;

		if (!link)
			return g_steal_pointer(&at);
		if (!statfs(directory, &system) && system.f_type == PROC_SUPER_MAGIC)
			break;
		g_free(at);
		at = g_path_is_absolute(link) ? g_strdup(link) :
						g_build_filename(directory, link, NULL);
	}
	return NULL;
}

static void open_temporary(struct replacement *file, mode_t mode)
{
	g_autofree char *directory = g_path_get_dirname(file->target);

	file->temporary = g_build_filename(directory, ".ktau-new-XXXXXX", NULL);
	file->fd = g_mkstemp_full(file->temporary, O_RDWR | O_CLOEXEC, mode);
	if (file->fd < 0) {
		file->error = errno;
		g_clear_pointer(&file->temporary, g_free);
	}
}

int replace_begin(struct replacement *file, const char *path, mode_t mode)
{
	/* By this open the kernel decides whether the links may be followed and the file written. */
	int old_fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	struct stat old = { .st_mode = S_IFREG };

	*file = (struct replacement){ .fd = -1, .old_fd = old_fd };
	if (old_fd < 0 && errno != ENOENT)
		return errno;
	if (old_fd >= 0)
		fstat(old_fd, &old);
	file->target = S_ISREG(old.st_mode) ? follow_links(path) : NULL;
	if (file->target)
		open_temporary(file, old_fd < 0 ? mode : 0600);
	if (file->temporary)
		return 0;

	/* A file in a directory that takes no new one can only be written in place. */
	if (old_fd >= 0 && (!file->error || file->error == EACCES || file->error == EPERM ||
			    file->error == EROFS)) {
		file->fd = old_fd;
		file->old_fd = -1;
		file->error = S_ISREG(old.st_mode) && ftruncate(old_fd, 0) ? errno : 0;
	} else if (!file->error) {
		file->error = ENOENT;
	}
	return file->error ? replace_end(file, false) : 0;
}

int replace_resolve(const char *path, char **target)
{
	g_autofree char *last = follow_links(path), *here = g_get_current_dir();
	struct stat old = { .st_mode = S_IFREG };

	/* By this call the kernel decides whether the links may be followed. */
	if (stat(path, &old) && errno != ENOENT)
		return errno;
	if (!last || !*last || g_str_has_suffix(last, "/") || !S_ISREG(old.st_mode))
		return EINVAL;
	*target = g_path_is_absolute(last) ? g_strdup(last) : g_build_filename(here, last, NULL);
	return 0;
}

int replace_begin_atomic(struct replacement *file, const char *target)
{
	*file = (struct replacement){ .fd = -1, .old_fd = -1, .target = g_strdup(target) };
	open_temporary(file, 0600);
	return file->error ? replace_end(file, false) : 0;
}

void replace_write(struct replacement *file, const void *data, size_t bytes)
{
	for (size_t done = 0; !file->error && done < bytes; ) {
		ssize_t written = write(file->fd, (const char *)data + done, bytes - done);

		if (written < 0)
			file->error = errno;
		done += written;
	}
}

/* Append all of the file @path. */
static void write_contents(struct replacement *file, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char buffer[COPY_BYTES];
	ssize_t got;

	if (fd < 0) {
		file->error = errno;
		return;
	}
	while (!file->error && (got = read(fd, buffer, sizeof(buffer)))) {
		if (got < 0)
			file->error = errno;
		replace_write(file, buffer, got);
	}
	close(fd);
}

/* Some file systems cannot sync. */
static int sync_file(int fd)
{
	return fsync(fd) && errno != EINVAL ? errno : 0;
}

/* NFS reports a failed write only here. */
static int close_file(int *fd)
{
	int err = *fd >= 0 && close(*fd) ? errno : 0;

	*fd = -1;
	return err;
}

/* The room is reserved first, so that a full disk leaves the older contents whole. */
static int overwrite_old(struct replacement *file)
{
	struct replacement old = { .fd = file->old_fd };
	struct stat contents;

	/* The temporary file may have inherited a mode that does not let its owner read it. */
	chmod(file->temporary, 0600);
	if (stat(file->temporary, &contents) ||
	    (fallocate(old.fd, FALLOC_FL_KEEP_SIZE, 0, contents.st_size) &&
	     (errno == ENOSPC || errno == EDQUOT)))
		return errno;
	write_contents(&old, file->temporary);
	if (!old.error && ftruncate(old.fd, contents.st_size))
		return errno;
	return old.error ?: sync_file(old.fd) ?: close_file(&file->old_fd);
}

static int sync_directory_of(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int err = fd < 0 ? 0 : sync_file(fd);

	close_file(&fd);
	return err;
}

/* Where a new file could not be all that the older one is, the older one gets the new contents. */
static int put_in_place(struct replacement *file)
{
	bool replaces = file->old_fd >= 0, renames = !replaces;
	struct stat old;
	int err;

	if (replaces && !fstat(file->old_fd, &old) && old.st_nlink < 2)
		renames = replace_inherit(file->fd, file->target);
	err = replaces || file->durable ? sync_file(file->fd) : 0;
	err = err ?: close_file(&file->fd);
	if (err || !renames)
		return err ?: overwrite_old(file);

	/* EBUSY means that the file is a mount point, as one that is bound into a container is. */
	if (rename(file->temporary, file->target))
		return errno == EBUSY && replaces ? overwrite_old(file) : errno;
	g_clear_pointer(&file->temporary, g_free);
	return file->durable ? sync_directory_of(file->target) : 0;
}

int replace_end(struct replacement *file, bool keep)
{
	int err = file->error;

	if (keep && !err && file->temporary)
		err = put_in_place(file);
	else if (keep && !err)
		err = (file->durable ? sync_file(file->fd) : 0) ?: close_file(&file->fd);
	close_file(&file->fd);
	close_file(&file->old_fd);
	if (file->temporary)
		unlink(file->temporary);
	g_clear_pointer(&file->temporary, g_free);
	g_clear_pointer(&file->target, g_free);
	return err;
}

int replace_with_copy(const char *from, const char *to)
{
	struct replacement file;
	struct stat status;
	int err;

	if (stat(from, &status))
		return errno;
	err = replace_begin(&file, to, status.st_mode & 0777);
	if (err)
		return err;
	file.durable = true;
	write_contents(&file, from);
	return replace_end(&file, true);
}
