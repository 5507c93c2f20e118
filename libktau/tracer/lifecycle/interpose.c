// SPDX-License-Identifier: MIT
/*
 * libc's functions that end a program, or start another, with no hook of their own.
 *
 * In the shared library each goes on to the next definition. The static one
 * makes the system call itself, and leaves execvpe() to libc so that it can
 * search PATH through that. All are weak there: the program's own win.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/sys.h"
#include "tracer/lifecycle/ending.h"
#include "tracer/process.h"

#ifdef KTAU_STATIC

#define INTERPOSED	__attribute__((visibility("default"), weak))

#define next_execve(...)	syscall(SYS_execve, __VA_ARGS__)
#define next_execveat		libc_execveat
#define next_fexecve(fd, ...)	libc_execveat(fd, "", __VA_ARGS__, AT_EMPTY_PATH)
#define next_execvpe		execvpe
#define next__exit(status)	syscall(SYS_exit_group, status)

#else

#define INTERPOSED	__attribute__((visibility("default")))

static typeof(execve) *found_execve;
static typeof(execveat) *found_execveat;
static typeof(fexecve) *found_fexecve;
static typeof(execvpe) *found_execvpe;
static typeof(_exit) *found__exit;
static typeof(vfork) *found_vfork;
static typeof(pthread_create) *found_pthread_create;
static typeof(daemon) *found_daemon;

/* Look these up early, because dlsym() is not safe after a fork or in a signal handler. */
static __attribute__((constructor(101))) void find_next(void)
{
	found_execve = libc_next("execve");
	found_execveat = libc_next("execveat") ?: libc_execveat;
	found_fexecve = libc_next("fexecve");
	found_execvpe = libc_next("execvpe");
	found__exit = libc_next("_exit");
	found_vfork = libc_next("vfork");
	found_pthread_create = libc_next("pthread_create");
	found_daemon = libc_next("daemon");
}

/* Another library's constructor may call one of these before ours has run. */
#define NEXT(name)	(found_##name ?: (find_next(), found_##name))

#define next_execve	NEXT(execve)
#define next_execveat	NEXT(execveat)
#define next_fexecve	NEXT(fexecve)
#define next_execvpe	NEXT(execvpe)
#define next__exit	NEXT(_exit)

#endif

/* The value of @call, which returns only if it fails. */
#define EXEC(path, call)			\
({						\
	bool ended_ = ktau_execing(path);	\
	int result_ = call;			\
						\
	if (ended_)				\
		ktau_exec_failed();		\
	result_;				\
})

static int exec_path(const char *path, char *const argv[], char *const envp[])
{
	return EXEC(path, next_execve(path, argv, envp));
}

static int exec_search(const char *file, char *const argv[], char *const envp[])
{
	return EXEC(NULL, next_execvpe(file, argv, envp));
}

INTERPOSED int execve(const char *path, char *const argv[], char *const envp[])
{
	return exec_path(path, argv, envp);
}

INTERPOSED int execv(const char *path, char *const argv[])
{
	return exec_path(path, argv, environ);
}

INTERPOSED int execvp(const char *file, char *const argv[])
{
	return exec_search(file, argv, environ);
}

INTERPOSED int execveat(int dir, const char *path, char *const argv[], char *const envp[],
			int flags)
{
	return EXEC(NULL, next_execveat(dir, path, argv, envp, flags));
}

INTERPOSED int fexecve(int fd, char *const argv[], char *const envp[])
{
	return EXEC(NULL, next_fexecve(fd, argv, envp));
}

static size_t count_arguments(const char *first, va_list rest)
{
	size_t count = 0;
	va_list copy;

	va_copy(copy, rest);
	for (const char *argument = first; argument; argument = va_arg(copy, const char *))
		count++;
	va_end(copy);
	return count;
}

static int exec_list(typeof(exec_path) *exec, const char *path, const char *first, va_list rest,
		     bool has_envp)
{
	size_t count = count_arguments(first, rest);
	char *argv[count + 1];

	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);
	return exec(path, argv, has_envp ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_envp)				\
INTERPOSED int name(const char *path, const char *first, ...)		\
{									\
	va_list rest;							\
	int result;							\
									\
	va_start(rest, first);						\
	result = exec_list(exec, path, first, rest, has_envp);		\
	va_end(rest);							\
	return result;							\
}

DEFINE_EXEC_LIST(execl, exec_path, false)
DEFINE_EXEC_LIST(execle, exec_path, true)
DEFINE_EXEC_LIST(execlp, exec_search, false)

INTERPOSED void _exit(int status)
{
	ktau_exiting(false);
	for (;;)
		next__exit(status);
}

INTERPOSED void _Exit(int status)
{
	_exit(status);
}

#ifndef KTAU_STATIC

INTERPOSED int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return exec_search(file, argv, envp);
}

INTERPOSED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			      void *(*start)(void *), void *argument)
{
	ktau_spawning();
	return NEXT(pthread_create)(thread, attributes, start, argument);
}

INTERPOSED int daemon(int keep_directory, int keep_streams)
{
	uint32_t generation = ktau_process->generation;
	bool ended = ktau_daemonizing();
	int result = NEXT(daemon)(keep_directory, keep_streams);

	/* It returns in the parent only if the fork has failed. */
	if (ended && ktau_process->generation == generation)
		ktau_exec_failed();
	return result;
}

static __attribute__((used)) void *before_vfork(void)
{
	ktau_vforking();
	return NEXT(vfork);
}

/* The child runs on the caller's stack, so no frame of ours may be on it: jump to libc's. */
asm(".pushsection .text\n"
	".globl vfork\n"
	".type vfork, %function\n"
	".p2align 2\n"
	"vfork:\n"
#if defined(__x86_64__)
	"	endbr64\n"
	"	sub $8, %rsp\n"
	"	call before_vfork\n"
	"	add $8, %rsp\n"
	"	jmp *%rax\n"
#elif defined(__aarch64__)
	"	hint 34\n"	/* bti c */
	"	stp x29, x30, [sp, -16]!\n"
	"	bl before_vfork\n"
	"	ldp x29, x30, [sp], 16\n"
	"	mov x16, x0\n"
	"	br x16\n"
#endif
	".size vfork, . - vfork\n"
	".popsection");

#endif
