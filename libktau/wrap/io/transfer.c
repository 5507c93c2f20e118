// SPDX-License-Identifier: MIT
/* Calls that move, place or sync the data of a descriptor. */
#include <sys/uio.h>

#include "wrap/io/call.h"

#define WRAP_PLAIN(function, region_name, after)					\
	IO_WRAP(ssize_t, function, region_name, (int fd, void *data, size_t size),	\
		(fd, data, size), fd, after)

WRAP_PLAIN(read, "read", IO_WAS_READ)
WRAP_PLAIN(write, "write", IO_WAS_WRITE)

IO_WRAP(ssize_t, __read_chk, "read", (int fd, void *data, size_t size, size_t room),
	(fd, data, size, room), fd, IO_WAS_READ)

#define WRAP_VECTOR(function, after)							\
	IO_WRAP(ssize_t, function, #function, (int fd, const struct iovec *iov, int count), \
		(fd, iov, count), fd, after)

WRAP_VECTOR(readv, IO_WAS_READ)
WRAP_VECTOR(writev, IO_WAS_WRITE)

static void copied(const struct io_call *call, int from, ssize_t bytes)
{
	if (call->measured && from >= 0)
		io_charge(call, io_fd_file(from), IO_READ, bytes);
	io_charge(call, call->file, IO_WRITE, bytes);
}

/* Each of these has a form for either width of offset. */
#define WRAP_TRANSFERS_AT(call_name, bits, offset_t, after)				\
	IO_WRAP(ssize_t, call_name##bits, #call_name,					\
		(int fd, void *data, size_t size, offset_t at),				\
		(fd, data, size, at), fd, after)					\
	IO_WRAP(ssize_t, call_name##v##bits, #call_name "v",				\
		(int fd, const struct iovec *iov, int count, offset_t at),		\
		(fd, iov, count, at), fd, after)

#define WRAP_WITH_OFFSETS(bits, offset_t)						\
	WRAP_TRANSFERS_AT(pread, bits, offset_t, IO_WAS_READ)				\
	WRAP_TRANSFERS_AT(pwrite, bits, offset_t, IO_WAS_WRITE)				\
	IO_WRAP(ssize_t, __pread##bits##_chk, "pread",					\
		(int fd, void *data, size_t size, offset_t at, size_t room),		\
		(fd, data, size, at, room), fd, IO_WAS_READ)				\
	IO_WRAP(ssize_t, sendfile##bits, "sendfile",					\
		(int to, int from, offset_t at[], size_t size),				\
		(to, from, at, size), to, copied(&call, from, result))			\
	IO_WRAP(offset_t, lseek##bits, "lseek", (int fd, offset_t at, int whence),	\
		(fd, at, whence), fd, IO_WAS_OTHER)					\
	IO_WRAP(int, ftruncate##bits, "ftruncate", (int fd, offset_t size),		\
		(fd, size), fd, IO_WAS_OTHER)						\
	IO_WRAP(int, fallocate##bits, "fallocate",					\
		(int fd, int mode, offset_t at, offset_t size),				\
		(fd, mode, at, size), fd, IO_WAS_OTHER)					\
	IO_WRAP(int, posix_fallocate##bits, "posix_fallocate",				\
		(int fd, offset_t at, offset_t size), (fd, at, size), fd, IO_WAS_OTHER)

WRAP_WITH_OFFSETS(/* native */, off_t)
WRAP_WITH_OFFSETS(64, off64_t)

#define WRAP_FLAGGED(function, region_name, offset_t, after)				\
	IO_WRAP(ssize_t, function, region_name,						\
		(int fd, const struct iovec *iov, int count, offset_t at, int flags),	\
		(fd, iov, count, at, flags), fd, after)

WRAP_FLAGGED(preadv2, "preadv2", off_t, IO_WAS_READ)
WRAP_FLAGGED(preadv64v2, "preadv2", off64_t, IO_WAS_READ)
WRAP_FLAGGED(pwritev2, "pwritev2", off_t, IO_WAS_WRITE)
WRAP_FLAGGED(pwritev64v2, "pwritev2", off64_t, IO_WAS_WRITE)

#define WRAP_COPY(function)								\
	IO_WRAP(ssize_t, function, #function,						\
		(int from, off64_t *from_at, int to, off64_t *to_at, size_t size,	\
		 unsigned int flags),							\
		(from, from_at, to, to_at, size, flags), to, copied(&call, from, result))

WRAP_COPY(splice)
WRAP_COPY(copy_file_range)

/* It leaves the data in its source, to be counted when that is read. */
IO_WRAP(ssize_t, tee, "tee", (int from, int to, size_t size, unsigned int flags),
	(from, to, size, flags), to, IO_WAS_WRITE)

IO_WRAP(int, fsync, "fsync", (int fd), (fd), fd, IO_WAS_OTHER)
IO_WRAP(int, fdatasync, "fdatasync", (int fd), (fd), fd, IO_WAS_OTHER)
IO_WRAP(int, syncfs, "syncfs", (int fd), (fd), fd, IO_WAS_OTHER)
IO_WRAP(int, sync_file_range, "sync_file_range",
	(int fd, off64_t at, off64_t size, unsigned int flags), (fd, at, size, flags), fd,
	IO_WAS_OTHER)
IO_WRAP(int, msync, "msync", (void *start, size_t size, int flags), (start, size, flags),
	IO_NO_FD, IO_NOTHING)

IO_DEFINE(void, sync, "sync", (void))
{
	IO_BEGIN(&site_sync, IO_NO_FD);

	IO_NEXT(sync)();
	io_end(&call);
}

/* libc makes the system calls of these two itself. */
IO_WRAP(int, eventfd_read, "read", (int fd, uint64_t *value), (fd, value), fd,
	io_charge(&call, call.file, IO_READ, result ? 0 : sizeof(*value)))
IO_WRAP(int, eventfd_write, "write", (int fd, uint64_t value), (fd, value), fd,
	io_charge(&call, call.file, IO_WRITE, result ? 0 : sizeof(value)))
