// SPDX-License-Identifier: MIT
/*
 * libc's functions that end a program, or start another, with no hook of their own. The static
 * library leaves execvpe() to libc, so that it can search PATH through that.
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/sys.h"
#include "tracer/lifecycle/child.h"
#include "tracer/lifecycle/ending.h"
#include "tracer/lifecycle/interpose.h"
#include "tracer/process.h"

#ifdef KTAU_STATIC

/* glibc's own name for it. */
pid_t __vfork(void);

#define next_execve(...)	syscall(SYS_execve, __VA_ARGS__)
#define next_execveat		libc_execveat
#define next_fexecve(fd, ...)	libc_execveat(fd, "", __VA_ARGS__, AT_EMPTY_PATH)
#define next_execvpe		execvpe
#define next__exit(status)	syscall(SYS_exit_group, status)
#define next_vfork		__vfork
#define VFORK_BINDING		".weak"

#else

HAS_NEXT(execve);
HAS_NEXT(execveat);
HAS_NEXT(fexecve);
HAS_NEXT(execvpe);
HAS_NEXT(_exit);
HAS_NEXT(vfork);
HAS_NEXT(pthread_create);
HAS_NEXT(daemon);
HAS_NEXT(posix_spawn);
HAS_NEXT(posix_spawnp);
HAS_NEXT(system);
HAS_NEXT(popen);

#define next_execve	NEXT(execve)
#define next_execveat	((typeof(&execveat))(found_execveat ?: libc_execveat))
#define next_fexecve	NEXT(fexecve)
#define next_execvpe	NEXT(execvpe)
#define next__exit	NEXT(_exit)
#define next_vfork	NEXT(vfork)
#define VFORK_BINDING	".globl"

#endif

/* The value of @call, for which the variable "envp" is fit for that struct child_program. */
#define SPAWN(call, ...)								\
({											\
	size_t size_ = ktau_child_room(envp);						\
	char *room_[size_];								\
											\
	envp = ktau_child_environment((struct child_program){ __VA_ARGS__ }, envp, room_, size_); \
	call;										\
})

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
	return SPAWN(EXEC(path, next_execve(path, argv, envp)), AT_FDCWD, path, false);
}

static int exec_search(const char *file, char *const argv[], char *const envp[])
{
	return SPAWN(EXEC(NULL, next_execvpe(file, argv, envp)), AT_FDCWD, file, true);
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
	return SPAWN(EXEC(NULL, next_execveat(dir, path, argv, envp, flags)), dir, path, false);
}

INTERPOSED int fexecve(int fd, char *const argv[], char *const envp[])
{
	return SPAWN(EXEC(NULL, next_fexecve(fd, argv, envp)), fd, "", false);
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

#define DEFINE_SPAWN(name, search)								\
INTERPOSED int name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,	\
		    const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) \
{												\
	return SPAWN(NEXT(name)(child, path, actions, attributes, argv, envp), AT_FDCWD, path,	\
		     search);									\
}

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)

/* Only a program that runs on glibc 2.39 or later can call these. dlsym() would skip libktau-io's. */
#define DEFINE_PIDFD_SPAWN(name, search)					\
static void *found_##name;							\
static __attribute__((constructor(101))) void find_##name(void)			\
{										\
	if (!libc_is_before("2.39"))						\
		uatomic_set(&found_##name, dlvsym(RTLD_NEXT, #name, "GLIBC_2.39"));	\
}										\
LIBC_EXPORT_LATE(name, "2.39");							\
INTERPOSED int late_##name(int *pidfd, const char *path, const void *actions,	\
			   const void *attributes, char *const argv[], char *const envp[]) \
{										\
	typeof(&posix_spawn) next;						\
										\
	if (!uatomic_read(&found_##name))					\
		find_##name();							\
	next = uatomic_read(&found_##name);					\
	return next ? SPAWN(next(pidfd, path, actions, attributes, argv, envp), AT_FDCWD, path, \
			    search) : ENOSYS;					\
}

DEFINE_PIDFD_SPAWN(pidfd_spawn, false)
DEFINE_PIDFD_SPAWN(pidfd_spawnp, true)

INTERPOSED int system(const char *command)
{
	ktau_child_shell();
	return NEXT(system)(command);
}

INTERPOSED FILE *popen(const char *command, const char *mode)
{
	ktau_child_shell();
	return NEXT(popen)(command, mode);
}

#endif

static __attribute__((used)) void *before_vfork(void)
{
	ktau_vforking();
	return next_vfork;
}

/* The child runs on the caller's stack, so no frame of ours may be on it: jump to libc's. */
asm(".pushsection .text\n"
	VFORK_BINDING " vfork\n"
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
