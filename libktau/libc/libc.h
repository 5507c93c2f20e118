/* SPDX-License-Identifier: MIT */
/*
 * Fills in what older versions of glibc lack, from 2.28 on, so that other code need not test for a
 * version. libc.mk defines the HAVE_ names. A build against one glibc runs on every later one.
 */
#ifndef KTAU_LIBC_H
#define KTAU_LIBC_H

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's numbers, which are the same on x86-64 and arm64. */
#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup	425
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open		434
#endif
#ifndef SYS_close_range
#define SYS_close_range		436
#endif
#ifndef SYS_openat2
#define SYS_openat2		437
#endif
#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME		0x80
#endif
#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE	(1U << 1)
#endif
#ifndef CLOSE_RANGE_CLOEXEC
#define CLOSE_RANGE_CLOEXEC	(1U << 2)
#endif
#ifndef GRND_INSECURE
#define GRND_INSECURE		0x04
#endif
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE	23
#endif

/* Fault in the pages of a writable mapping. Linux has advice for that only from 5.14 on. */
static inline int libc_populate(void *base, size_t bytes)
{
	if (!madvise(base, bytes, MADV_POPULATE_WRITE))
		return 0;
	if (errno != EINVAL)
		return -1;
	for (volatile char *byte = base; byte < (char *)base + bytes; byte += getpagesize())
		*byte = *byte;
	return 0;
}

/* What glibc's functions of these names do from 2.34 on. */

static inline int libc_execveat(int dir, const char *path, char *const argv[], char *const envp[],
				int flags)
{
	return syscall(SYS_execveat, dir, path, argv, envp, flags);
}

static inline int libc_close_range(unsigned int first, unsigned int last, int flags)
{
	return syscall(SYS_close_range, first, last, flags);
}

static inline void libc_closefrom(int first)
{
	struct rlimit limit;

	first = first < 0 ? 0 : first;
	if (!libc_close_range(first, ~0U, 0) || getrlimit(RLIMIT_NOFILE, &limit))
		return;
	for (rlim_t fd = first; fd < limit.rlim_cur; fd++)
		syscall(SYS_close, fd);
}

/* libktau defines execveat() itself. */
#ifndef HAVE_execveat
int execveat(int dir, const char *path, char *const argv[], char *const envp[], int flags);
#endif

#ifndef HAVE_close_range
#define close_range(...)	libc_close_range(__VA_ARGS__)
#endif
#ifndef HAVE_closefrom
#define closefrom(first)	libc_closefrom(first)
#endif

#ifndef HAVE_strerrordesc_np
static inline const char *strerrordesc_np(int error)
{
	return error >= 0 && error < _sys_nerr ? _sys_errlist[error] : NULL;
}
#endif

/* The default version of the next definition of @name, or NULL. Link next.c into the same library. */
__attribute__((visibility("hidden"))) void *libc_next(const char *name);

/* The same for a caller that may be inside an allocator, if @name exists. */
__attribute__((visibility("hidden"))) void *libc_next_without_malloc(const char *name);

/* Of the glibc that runs, which may be later than that of the build. */
static inline bool libc_is_before(const char *version)
{
	return strverscmp(gnu_get_libc_version(), version) < 0;
}

/* Up to 2.36 dprintf() writes through a stream of its own. Later it makes the system call. */
static inline bool libc_dprintf_uses_stream(void)
{
	return libc_is_before("2.37");
}

/*
 * The most pread() calls that the loader makes for @object, whose first 832 bytes it has read: two
 * for program headers beyond those, and before 2.36 one for each such note.
 */
static inline unsigned int libc_loader_preads(const struct dl_phdr_info *object)
{
	const size_t head_bytes = 832;
	unsigned int count = 0;

	if (sizeof(Elf64_Ehdr) + object->dlpi_phnum * sizeof(Elf64_Phdr) > head_bytes)
		count = 2;
	for (int i = 0; libc_is_before("2.36") && i < object->dlpi_phnum; i++)
		count += object->dlpi_phdr[i].p_type == PT_NOTE &&
			 object->dlpi_phdr[i].p_offset + object->dlpi_phdr[i].p_filesz > head_bytes;
	return count;
}

/*
 * Export "late_@function" as @function, but only to callers that ask for glibc's @version of it,
 * which io.map must list. On an older glibc, a program that looks for it then finds none.
 */
#define LIBC_EXPORT_LATE(function, version) \
	__asm__(".symver late_" #function ", " #function "@GLIBC_" version)

#endif /* KTAU_LIBC_H */
