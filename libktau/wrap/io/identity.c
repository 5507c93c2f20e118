// SPDX-License-Identifier: MIT
/* Asking the kernel which file a descriptor is open on, however the program spelt its path. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "wrap/io/call.h"

/* The first try has room for this much, since the stack may be a signal handler's or a fiber's. */
#define USUAL_PATH	512
#define DELETED		" (deleted)"

struct identity {
	bool is_known;		/* the kernel has answered */
	bool is_unlinked;
	enum io_identity kind;	/* or 0, if its path must do */
	uint64_t hash;
};

/* A file's handle has the generation of its inode. Its time of birth is only as fine as a tick. */
static struct identity identity_of(int fd)
{
	union {
		struct file_handle head;
		char bytes[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} handle = { .head.handle_bytes = MAX_HANDLE_SZ };
	struct identity id = {};
	struct statx status;
	int mount;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
		  STATX_TYPE | STATX_INO | STATX_NLINK | STATX_BTIME, &status))
		return id;
	id.is_known = true;
	id.is_unlinked = !status.stx_nlink;
	if (!S_ISREG(status.stx_mode))
		return id;

	id.hash = hash_mix((uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor);
	if (!name_to_handle_at(fd, "", &handle.head, &mount, AT_EMPTY_PATH)) {
		id.kind = IO_ID_SURE;
		id.hash = hash_bytes(id.hash, handle.bytes, sizeof(handle.head) + handle.head.handle_bytes);
	} else if (status.stx_mask & STATX_BTIME) {
		id.kind = status.stx_nlink > 1 ? IO_ID_SURE : IO_ID_WEAK;
		id.hash = hash_mix(hash_mix(id.hash ^ status.stx_ino) ^ status.stx_btime.tv_sec) ^
			  status.stx_btime.tv_nsec;
	}
	return id;
}

/* @name has room for IO_ID_BYTES more. */
static void add_identity(char *name, const struct identity *id)
{
	if (id->kind)
		sprintf(name + strlen(name), IO_ID_PREFIX "%c%016" PRIx64 "%016" PRIx64, id->kind,
			id->hash, ktau_now());
}

/* Returns the length of what /proc calls @fd, which is @size if it may have been cut; or 0. */
static size_t read_name(int fd, const struct identity *id, char *name, size_t size)
{
	char link[48];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	length = readlink(link, name, size);
	if (length <= 0)
		return 0;
	name[length] = '\0';
	if (!strncmp(name, "pipe:[", 6) || !strncmp(name, "socket:[", 8))
		*strchrnul(name, ':') = '\0';
	else if (id->is_unlinked && (size_t)length > strlen(DELETED) &&
		 !strcmp(name + length - strlen(DELETED), DELETED))
		name[length - strlen(DELETED)] = '\0';
	return length;
}

/* Without /proc, @path is joined to its directory. Returns false if that is not known. */
static bool join_name(const struct io_file *directory, bool is_at_cwd, const char *path, char *name,
		      size_t size)
{
	size_t used;

	*name = '\0';
	if (*path != '/' && is_at_cwd && !getcwd(name, size))
		*name = '\0';
	else if (*path != '/' && directory)
		snprintf(name, size, "%s", directory->name);
	used = strlen(name);
	snprintf(name + used, size - used, "%s%s", used && name[used - 1] != '/' ? "/" : "", path);
	return *name == '/';
}

struct request {
	int fd;
	int directory;
	const char *path;
	bool renamed;
	struct identity id;
};

/* NULL if the name needs more than @size bytes, and could have more. */
static struct io_file *try_size(const struct request *r, size_t size)
{
	char name[size + IO_ID_BYTES + 1];
	int saved_errno = io_own_begin();
	size_t length = read_name(r->fd, &r->id, name, size);
	bool is_whole = length;

	if (!length && r->path && size == PATH_MAX)
		is_whole = join_name(io_fd_peek(r->directory), r->directory == AT_FDCWD, r->path,
				     name, size);
	else if (!length)
		strcpy(name, "unknown");
	add_identity(name, &r->id);
	io_own_end(saved_errno);

	if (size < PATH_MAX && (length == size || (!length && r->path)))
		return NULL;
	if (!is_whole && !r->id.kind && (r->path || r->id.is_known))
		ktau_lose("io_file_paths", 1);
	return r->renamed ? io_file_anew(name) : io_file(name);
}

static struct io_file *identify(struct request *r)
{
	int saved_errno = io_own_begin();

	r->id = identity_of(r->fd);
	io_own_end(saved_errno);
	if (r->renamed && r->id.kind)
		r->id.kind = IO_ID_SURE;
	return try_size(r, USUAL_PATH) ?: try_size(r, PATH_MAX);
}

struct io_file *io_identify(int fd, int directory, const char *path)
{
	return identify(&(struct request){ .fd = fd, .directory = directory, .path = path });
}

struct io_file *io_standard_file(int fd, const char *word)
{
	char name[sizeof("stdout") + IO_ID_BYTES];
	int saved_errno = io_own_begin();
	struct identity id = identity_of(fd);

	snprintf(name, sizeof("stdout"), "%s", word);
	add_identity(name, &id);
	io_own_end(saved_errno);
	return io_file(name);
}

/* A descriptor of O_PATH does nothing to the file, and closing it releases no locks. */
struct io_file *io_file_at(int directory, const char *path, bool renamed)
{
	struct request r = { .directory = directory, .path = path, .renamed = renamed };
	int saved_errno = errno;
	struct io_file *file;

	ktau_own_begin();
	r.fd = openat(directory, path, O_PATH | O_CLOEXEC | (renamed ? O_NOFOLLOW : 0));
	ktau_own_end();
	file = r.fd < 0 ? NULL : identify(&r);
	ktau_own_begin();
	if (r.fd >= 0)
		close(r.fd);
	ktau_own_end();
	errno = saved_errno;
	return file;
}
