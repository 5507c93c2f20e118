/* SPDX-License-Identifier: MIT */
/*
 * The build includes this first in every file of libktau and its wrappers, so that none can forget
 * it. A system call that the program's seccomp filter would refuse, perhaps by killing it, is not
 * made, and fails with EPERM.
 *
 * Code that runs after the program's start may use the functions of libc that are redefined here,
 * and no other that makes a system call.
 */
#ifndef KTAU_OWN_CALLS_H
#define KTAU_OWN_CALLS_H

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ktau.h>

#define OWN_SIX(unused, a, b, c, d, e, f, ...) \
	((const long[]){ (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f) })

/* OWN_MAY(close, fd) tells whether that call may be made, and sets errno if not. */
#define OWN_MAY(name, ...)	own_may(SYS_##name, OWN_SIX(0, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0))

/* OWN_SYSCALL(close, fd) is syscall(SYS_close, fd), if that may be made. */
#define OWN_SYSCALL(name, ...)	own_syscall(SYS_##name, OWN_SIX(0, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0))

static inline bool own_may(long number, const long *arguments)
{
	if (ktau_may_call(number, arguments))
		return true;
	errno = EPERM;
	return false;
}

static inline long own_syscall(long number, const long *a)
{
	return own_may(number, a) ? syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]) : -1;
}

/* Sanitizers must see changes to mappings and to the signal mask, so those go through libc. */

static inline void *own_mmap(void *start, size_t bytes, int access, int flags, int fd, off_t at)
{
	return OWN_MAY(mmap, start, bytes, access, flags, fd, at) ?
	       mmap(start, bytes, access, flags, fd, at) : MAP_FAILED;
}

static inline void *own_mremap(void *start, size_t old_bytes, size_t bytes, int flags)
{
	return OWN_MAY(mremap, start, old_bytes, bytes, flags) ?
	       mremap(start, old_bytes, bytes, flags) : MAP_FAILED;
}

static inline int own_munmap(void *start, size_t bytes)
{
	return OWN_MAY(munmap, start, bytes) ? munmap(start, bytes) : -1;
}

/* A mask that could not be restored must not be changed. */
static inline bool own_may_mask_signals(void)
{
	return OWN_MAY(rt_sigprocmask, SIG_BLOCK, &errno, &errno, 8) &&
	       OWN_MAY(rt_sigprocmask, SIG_SETMASK, &errno, NULL, 8);
}

static inline int own_pthread_sigmask(int how, const sigset_t *set, sigset_t *before)
{
	return own_may_mask_signals() ? pthread_sigmask(how, set, before) : EPERM;
}

/* Advice that is refused looks like advice that the kernel does not know. */
static inline int own_madvise(void *start, size_t bytes, int advice)
{
	if (OWN_MAY(madvise, start, bytes, advice))
		return madvise(start, bytes, advice);
	errno = EINVAL;
	return -1;
}

/* Each library has one. Where getpid() is refused, a forked child records nothing. */
__attribute__((weak, visibility("hidden"))) pid_t ktau_last_pid;

static inline pid_t own_getpid(void)
{
	pid_t last = __atomic_load_n(&ktau_last_pid, __ATOMIC_RELAXED), pid;

	if (!ktau_may_call(SYS_getpid, OWN_SIX(0, 0, 0, 0, 0, 0, 0, 0)))
		return last;
	pid = getpid();
	if (pid != last)
		__atomic_store_n(&ktau_last_pid, pid, __ATOMIC_RELAXED);
	return pid;
}

/* Versions of glibc differ in the call that they make for this, and so do filters. */
static inline int own_fstat(int fd, struct stat *status)
{
	if (ktau_may_call(SYS_fstat, OWN_SIX(0, fd, status, 0, 0, 0, 0, 0)))
		return OWN_SYSCALL(fstat, fd, status);
	return OWN_SYSCALL(newfstatat, fd, "", status, AT_EMPTY_PATH);
}

static inline int own_setrlimit(int which, const struct rlimit *limit)
{
	return OWN_SYSCALL(prlimit64, 0, which, limit, NULL);
}

static inline char *own_getcwd(char *text, size_t room)
{
	return OWN_SYSCALL(getcwd, text, room) > 0 ? text : NULL;
}

/* A cast would draw a warning wherever the result is not used. */
static inline int own_int(long result)
{
	return result;
}

#define mmap(...)		own_mmap(__VA_ARGS__)
#define mremap(...)		own_mremap(__VA_ARGS__)
#define munmap(...)		own_munmap(__VA_ARGS__)
#define madvise(...)		own_madvise(__VA_ARGS__)
#define pthread_sigmask(...)	own_pthread_sigmask(__VA_ARGS__)
#define getpid()		own_getpid()
#define fstat(...)		own_fstat(__VA_ARGS__)

#define close(fd)		own_int(OWN_SYSCALL(close, fd))
#define fcntl(...)		own_int(OWN_SYSCALL(fcntl, __VA_ARGS__))
#define fstatat(...)		own_int(OWN_SYSCALL(newfstatat, __VA_ARGS__))
#define getcwd(...)		own_getcwd(__VA_ARGS__)
#define getrlimit(which, old)	own_int(OWN_SYSCALL(prlimit64, 0, which, NULL, old))
#define lstat(path, status)	fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW)
#define mprotect(...)		own_int(OWN_SYSCALL(mprotect, __VA_ARGS__))
#define name_to_handle_at(...)	own_int(OWN_SYSCALL(name_to_handle_at, __VA_ARGS__))
#define open(...)		openat(AT_FDCWD, __VA_ARGS__)
#define openat(...)		own_int(OWN_SYSCALL(openat, __VA_ARGS__))
#define prctl(...)		own_int(OWN_SYSCALL(prctl, __VA_ARGS__))
#define read(...)		OWN_SYSCALL(read, __VA_ARGS__)
#define readlink(...)		OWN_SYSCALL(readlinkat, AT_FDCWD, __VA_ARGS__)
#define setrlimit(which, ...)	own_setrlimit(which, __VA_ARGS__)
#define sigaltstack(...)	own_int(OWN_SYSCALL(sigaltstack, __VA_ARGS__))
#define stat(path, status)	fstatat(AT_FDCWD, path, status, 0)
#define statx(...)		own_int(OWN_SYSCALL(statx, __VA_ARGS__))

#endif /* KTAU_OWN_CALLS_H */
