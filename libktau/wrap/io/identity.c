// SPDX-License-Identifier: MIT
/* Asking the kernel which file a descriptor is open on, however the program spelt its path. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/hash.h"
#include "wrap/io/call.h"

/* The first try has room for this much, since the stack may be a signal handler's or a fiber's. */
#define USUAL_PATH	512
#define DELETED		" (deleted)"

#define CACHE_SLOTS	4096

/* A file's time of birth is only as fine as a tick, and on some file systems as two seconds. */
#define FINE_AGE_NS	20000000
#define COARSE_AGE_NS	3000000000

struct identity {
	bool is_known;		/* the kernel has answered */
	bool is_unlinked;
	enum io_identity kind;	/* or 0, if its path must do */
	uint64_t hash;
	uint64_t key;		/* that no other file has or will have; or 0 */
};

/* A hash of the file's handle, which has the generation of its inode. */
struct handle {
	bool is_known;
	uint64_t hash;
	int mount;
};

static struct handle handle_of(int fd)
{
	union {
		struct file_handle head;
		char bytes[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} raw = { .head.handle_bytes = MAX_HANDLE_SZ };
	struct handle handle = {};

	handle.is_known = !name_to_handle_at(fd, "", &raw.head, &handle.mount, AT_EMPTY_PATH);
	if (handle.is_known)
		handle.hash = hash_bytes(0, raw.bytes, sizeof(raw.head) + raw.head.handle_bytes);
	return handle;
}

/* Whether a file that is made from now on has a later time. */
static bool is_past(struct statx_timestamp time)
{
	struct timespec now = {};

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return ((double)now.tv_sec - time.tv_sec) * 1e9 + (now.tv_nsec - (long)time.tv_nsec) >
	       (time.tv_nsec ? FINE_AGE_NS : COARSE_AGE_NS);
}

static struct identity identity_of(int fd, const struct handle *handle)
{
	struct identity id = {};
	struct statx_timestamp born;
	struct statx status;
	uint64_t device;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
		  STATX_TYPE | STATX_INO | STATX_NLINK | STATX_BTIME | STATX_CTIME, &status))
		return id;
	id.is_known = true;
	id.is_unlinked = !status.stx_nlink;
	device = hash_mix((uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor);
	born = status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_ctime;

	if (handle->is_known) {
		id.hash = hash_mix(device ^ handle->hash);
	} else {
		id.hash = hash_mix(hash_mix(device ^ status.stx_ino) ^ born.tv_sec) ^ born.tv_nsec;
		id.key = is_past(born) ? id.hash : 0;
	}
	if (S_ISREG(status.stx_mode) && (handle->is_known || (status.stx_mask & STATX_BTIME)))
		id.kind = handle->is_known || status.stx_nlink > 1 ? IO_ID_SURE : IO_ID_WEAK;
	return id;
}

/*
 * Asking /proc for a name costs more than the open itself. So the answer is kept, by the file's
 * identity and the path that the program gave. Any thread may overwrite a slot, and a reader that
 * sees halves of two entries finds that they do not fit.
 */
static struct slot {
	struct io_file *file;
	uint64_t check;
} cache[CACHE_SLOTS];

/* After a directory is renamed, the files in it have other names. */
static uint64_t nr_renames;

static uint64_t cache_key(uint64_t identity, const char *path)
{
	return hash_bytes(hash_mix(identity + uatomic_read(&nr_renames)), path, strlen(path));
}

static struct io_file *cache_find(uint64_t key)
{
	struct slot *slot = &cache[key % CACHE_SLOTS];
	struct io_file *file = load_acquire(&slot->file);

	return key && (uatomic_read(&slot->check) ^ (uintptr_t)file) == key ? file : NULL;
}

static void cache_add(uint64_t key, struct io_file *file)
{
	struct slot *slot = &cache[key % CACHE_SLOTS];

	uatomic_set(&slot->check, key ^ (uintptr_t)file);
	store_release(&slot->file, file);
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
	bool is_whole;		/* its name is a path from the root, or a word */
};

/* NULL if the name needs more than @size bytes, and could have more. */
static struct io_file *try_size(struct request *r, size_t size)
{
	char name[size + IO_ID_BYTES + 1];
	int saved_errno = io_own_begin();
	size_t length = read_name(r->fd, &r->id, name, size);

	r->is_whole = length;
	if (!length && r->path && size == PATH_MAX)
		r->is_whole = join_name(io_fd_peek(r->directory), r->directory == AT_FDCWD, r->path,
					name, size);
	else if (!length)
		strcpy(name, "unknown");
	add_identity(name, &r->id);
	io_own_end(saved_errno);

	if (size < PATH_MAX && (length == size || (!length && r->path)))
		return NULL;
	if (!r->is_whole && !r->id.kind && (r->path || r->id.is_known))
		ktau_lose("io_file_paths", 1);
	return r->renamed ? io_file_anew(name) : io_file(name);
}

static struct io_file *identify(struct request *r)
{
	int saved_errno = io_own_begin();
	struct handle handle = handle_of(r->fd);
	bool may_keep = r->path && !r->renamed;
	uint64_t key = may_keep && handle.is_known ? cache_key(handle.hash ^ handle.mount, r->path) : 0;
	struct io_file *file = cache_find(key);

	if (!file)
		r->id = identity_of(r->fd, &handle);
	io_own_end(saved_errno);
	if (may_keep && r->id.key) {
		key = cache_key(r->id.key, r->path);
		file = cache_find(key);
	}
	if (file)
		return file;

	if (r->renamed && r->id.kind)
		r->id.kind = IO_ID_SURE;
	file = try_size(r, USUAL_PATH) ?: try_size(r, PATH_MAX);
	if (key && r->is_whole)
		cache_add(key, file);
	return file;
}

void io_note_rename(void)
{
	uatomic_inc(&nr_renames);
}

struct io_file *io_identify(int fd, int directory, const char *path)
{
	return identify(&(struct request){ .fd = fd, .directory = directory, .path = path });
}

struct io_file *io_standard_file(int fd, const char *word)
{
	char name[sizeof("stdout") + IO_ID_BYTES];
	int saved_errno = io_own_begin();
	struct handle handle = handle_of(fd);
	struct identity id = identity_of(fd, &handle);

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
