// SPDX-License-Identifier: MIT
/* Calls that start I/O whose bytes no wrapper can see. Each is counted as a loss. */
#include <linux/fs.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "wrap/io/call.h"

static void unseen(const char *cause)
{
	if (io_is_recorded())
		ktau_lose(cause, 1);
}

static void *mapped(void *start, size_t size, int flags, int fd)
{
	struct io_file *file;

	if (start == MAP_FAILED || (flags & MAP_ANONYMOUS) || !io_is_recorded())
		return start;

	file = io_fd_file(fd);
	if (!strcmp(file->name, "anon_inode:[io_uring]")) {
		ktau_lose(IO_UNSEEN "io_uring", 1);
	} else if (strcmp(file->name, "/dev/zero")) {
		ktau_lose(IO_UNSEEN "mapped_files", 1);
		ktau_sample(io_quantity(file, IO_MAPPED), size);
	}
	return start;
}

#define WRAP_AIO(function, parameters, arguments)	\
	IO_WRAP(int, function, "aio", parameters, arguments, IO_NO_FD, unseen(IO_UNSEEN "aio"))

#define WRAP_WITH_OFFSETS(bits, offset_t)						\
	IO_DEFINE(void *, mmap##bits, "",						\
		  (void *start, size_t size, int access, int flags, int fd, offset_t at)) \
	{										\
		start = IO_NEXT(mmap##bits)(start, size, access, flags, fd, at);	\
		return mapped(start, size, flags, fd);					\
	}										\
	WRAP_AIO(aio_read##bits, (void *request), (request))				\
	WRAP_AIO(aio_write##bits, (void *request), (request))				\
	WRAP_AIO(lio_listio##bits, (int mode, void *requests, int count, void *event),	\
		 (mode, requests, count, event))

WRAP_WITH_OFFSETS(/* native */, off_t)
WRAP_WITH_OFFSETS(64, off64_t)

IO_DEFINE(int, ioctl, "", (int fd, unsigned long request, ...))
{
	va_list rest;
	int result;

	va_start(rest, request);
	result = IO_NEXT(ioctl)(fd, request, va_arg(rest, void *));
	va_end(rest);
	if (!result && (request == FICLONE || request == FICLONERANGE))
		unseen(IO_UNSEEN "reflinks");
	return result;
}

static void raw_call(long number, const long *args)
{
	switch (number) {
	case SYS_close:
		if (io_is_recorded())
			io_fds_forget(args[0], args[0]);
		break;
	case SYS_close_range:
		if (!(args[2] & CLOSE_RANGE_CLOEXEC) && io_is_recorded())
			io_fds_forget(args[0], args[1]);
		break;
#ifdef SYS_dup2
	case SYS_dup2:
#endif
	case SYS_dup3:
		if (io_is_recorded())
			io_fds_forget(args[1], args[1]);
		break;
	case SYS_io_uring_setup:
		unseen(IO_UNSEEN "io_uring");
		break;
	case SYS_io_submit:
		unseen(IO_UNSEEN "aio");
		break;
#define RAW_CASE(name) case SYS_##name:
	IO_TRANSFER_SYSCALLS(RAW_CASE)
		unseen(IO_UNSEEN "raw_calls");
		break;
	}
}

/* As in libc, six arguments are taken however many were given. */
__attribute__((no_sanitize_address)) static void raw_arguments(long *args, va_list rest)
{
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(rest, long);
}

IO_DEFINE(long, syscall, "", (long number, ...))
{
	va_list rest;
	long args[6];

	va_start(rest, number);
	raw_arguments(args, rest);
	va_end(rest);
	raw_call(number, args);
	return IO_NEXT(syscall)(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}
