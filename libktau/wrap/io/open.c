// SPDX-License-Identifier: MIT
/* Calls that make, copy and close descriptors. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#include "wrap/io/call.h"

/* The body of open() and openat(), whose mode is there only if the flags call for one. */
#define OPEN_BODY(function, directory, ...)					\
	{									\
		IO_BEGIN(&site_##function, IO_NO_FD);				\
		va_list rest;							\
		int fd;								\
										\
		va_start(rest, flags);						\
		fd = IO_NEXT(function)(__VA_ARGS__, flags,			\
				       __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0); \
		va_end(rest);							\
		io_end(&call);							\
		if (call.recorded)							\
			io_opened_at(&call, fd, directory, path);		\
		return fd;							\
	}

#define OPENED	io_opened_at(&call, result, AT_FDCWD, path)

#define WRAP_OPENS(bits)								\
	IO_DEFINE(int, open##bits, "open", (const char *path, int flags, ...))		\
	OPEN_BODY(open##bits, AT_FDCWD, path)						\
	IO_DEFINE(int, openat##bits, "openat", (int at, const char *path, int flags, ...)) \
	OPEN_BODY(openat##bits, at, at, path)						\
	IO_WRAP(int, __open##bits##_2, "open", (const char *path, int flags),		\
		(path, flags), IO_NO_FD, OPENED)					\
	IO_WRAP(int, __openat##bits##_2, "openat", (int at, const char *path, int flags), \
		(at, path, flags), IO_NO_FD, io_opened_at(&call, result, at, path))	\
	IO_WRAP(int, creat##bits, "creat", (const char *path, mode_t mode),		\
		(path, mode), IO_NO_FD, OPENED)						\
	IO_WRAP(int, mkstemp##bits, "mkstemp", (char *path), (path), IO_NO_FD, OPENED)	\
	IO_WRAP(int, mkostemp##bits, "mkstemp", (char *path, int flags),		\
		(path, flags), IO_NO_FD, OPENED)					\
	IO_WRAP(int, mkstemps##bits, "mkstemp", (char *path, int suffix),		\
		(path, suffix), IO_NO_FD, OPENED)					\
	IO_WRAP(int, mkostemps##bits, "mkstemp", (char *path, int suffix, int flags),	\
		(path, suffix, flags), IO_NO_FD, OPENED)

WRAP_OPENS(/* native */)
WRAP_OPENS(64)

LIBC_EXPORT_LATE(openat2, "2.43");
IO_DEFINE_LATE(int, openat2, "openat",
	       (int at, const char *path, const void *how, size_t size))
IO_BODY(int, openat2, (at, path, how, size), IO_NO_FD, io_opened_at(&call, result, at, path))

static void opened_pair(const struct io_call *call, int result, const int *fds, const char *name)
{
	if (!result) {
		io_opened(call, fds[0], name);
		io_fd_copy(fds[0], fds[1]);
	}
}

IO_WRAP(int, pipe, "pipe", (int *fds), (fds), IO_NO_FD, opened_pair(&call, result, fds, "pipe"))
IO_WRAP(int, pipe2, "pipe", (int *fds, int flags), (fds, flags), IO_NO_FD,
	opened_pair(&call, result, fds, "pipe"))
IO_WRAP(int, socketpair, "socketpair", (int domain, int type, int protocol, int *fds),
	(domain, type, protocol, fds), IO_NO_FD, opened_pair(&call, result, fds, "socketpair"))

/* The call is charged to the file under its new name, which is how a report learns of that. */
static void renamed(const struct io_call *call, int result, int directory, const char *path)
{
	if (!result)
		io_note_rename();
	if (!result && call->measured)
		io_charge(call, io_file_at(directory, path, true), IO_OTHER, 0);
}

static void renamed_or_exchanged(const struct io_call *call, int result, int from_at,
				 const char *from, int to_at, const char *to, unsigned int flags)
{
	struct io_file *other;

	renamed(call, result, to_at, to);
	other = !result && (flags & RENAME_EXCHANGE) ? io_file_at(from_at, from, true) : NULL;
	if (other)
		ktau_sample(io_quantity(other, IO_TIME + IO_OTHER), 0);
}

IO_WRAP(int, rename, "rename", (const char *from, const char *to), (from, to), IO_NO_FD,
	renamed(&call, result, AT_FDCWD, to))
IO_WRAP(int, renameat, "rename", (int from_at, const char *from, int to_at, const char *to),
	(from_at, from, to_at, to), IO_NO_FD, renamed(&call, result, to_at, to))
IO_WRAP(int, renameat2, "rename",
	(int from_at, const char *from, int to_at, const char *to, unsigned int flags),
	(from_at, from, to_at, to, flags), IO_NO_FD,
	renamed_or_exchanged(&call, result, from_at, from, to_at, to, flags))

/* The rest of this file has no regions, but for close(). */

static int duplicated(int from, int to)
{
	if (io_is_recorded())
		io_fd_copy(from, to);
	return to;
}

IO_DEFINE(int, dup, "", (int fd))
{
	return duplicated(fd, IO_NEXT(dup)(fd));
}

IO_DEFINE(int, dup2, "", (int from, int to))
{
	return duplicated(from, IO_NEXT(dup2)(from, to));
}

IO_DEFINE(int, dup3, "", (int from, int to, int flags))
{
	return duplicated(from, IO_NEXT(dup3)(from, to, flags));
}

/* As in libc, the third argument is taken as a pointer whatever it is. */
#define WRAP_FCNTL(function)							\
	IO_DEFINE(int, function, "", (int fd, int command, ...))		\
	{									\
		va_list rest;							\
		int result;							\
										\
		va_start(rest, command);					\
		result = IO_NEXT(function)(fd, command, va_arg(rest, void *));	\
		va_end(rest);							\
		if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)		\
			duplicated(fd, result);					\
		return result;							\
	}

WRAP_FCNTL(fcntl)
WRAP_FCNTL(fcntl64)

/* libc replaces the standard streams itself. */
IO_DEFINE(int, daemon, "", (int keep_directory, int keep_streams))
{
	int result = IO_NEXT(daemon)(keep_directory, keep_streams);

	if (!keep_streams && io_is_recorded())
		io_fds_forget(STDIN_FILENO, STDERR_FILENO);
	return result;
}

IO_DEFINE(DIR *, opendir, "", (const char *path))
{
	DIR *directory = IO_NEXT(opendir)(path);

	if (directory && io_is_recorded())
		io_fd_set(dirfd(directory), io_identify(dirfd(directory), AT_FDCWD, path));
	return directory;
}

/*
 * A name is forgotten before its descriptor is closed, because another thread may then get the
 * number.
 */

IO_DEFINE(int, close, "close", (int fd))
{
	IO_BEGIN(&site_close, IO_NO_FD);
	int result;

	io_closing(&call, fd);
	result = IO_NEXT(close)(fd);
	io_end(&call);
	IO_WAS_OTHER;
	return result;
}

IO_DEFINE(int, closedir, "", (DIR *directory))
{
	if (directory && io_is_recorded())
		io_fds_forget(dirfd(directory), dirfd(directory));
	return IO_NEXT(closedir)(directory);
}

IO_DEFINE(int, close_range, "", (unsigned int first, unsigned int last, int flags),
	  .substitute = libc_close_range)
{
	if (!(flags & ~CLOSE_RANGE_UNSHARE) && io_is_recorded())
		io_fds_forget(first, last);
	return IO_NEXT(close_range)(first, last, flags);
}

IO_DEFINE(void, closefrom, "", (int first), .substitute = libc_closefrom)
{
	if (io_is_recorded())
		io_fds_forget(first < 0 ? 0 : first, UINT_MAX);
	IO_NEXT(closefrom)(first);
}
