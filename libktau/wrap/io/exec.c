// SPDX-License-Identifier: MIT
/*
 * Carrying names across an exec, in a variable that lists "FD:DEVICE:INODE:LENGTH:NAME"
 * for each descriptor. The new program believes an entry only for a descriptor of
 * that inode, so the list may be stale, as it is in the child of a system().
 */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wrap/io/call.h"

#define VARIABLE	"KTAU_IO_NAMES="
#define LIST_BYTES	2048
#define MOVABLE_FDS	10	/* where posix_spawn() is likely to have put a file */

struct list {
	size_t used;
	char text[LIST_BYTES];
};

static void list_add(void *context, int fd, const struct io_file *file)
{
	struct list *list = context;
	size_t room = sizeof(list->text) - list->used, length;
	struct stat status;

	if (room <= strlen(file->name) || fstat(fd, &status))
		return;
	length = snprintf(list->text + list->used, room, "%d:%ju:%ju:%zu:%s", fd,
			  (uintmax_t)status.st_dev, (uintmax_t)status.st_ino, strlen(file->name),
			  file->name);
	if (length < room)
		list->used += length;
	list->text[list->used] = '\0';
}

static void list_make(struct list *list)
{
	int saved_errno = io_own_begin();

	list->used = stpcpy(list->text, VARIABLE) - list->text;
	io_fds_visit(list_add, list);
	io_own_end(saved_errno);
}

static void name_if_same(int fd, uintmax_t device, uintmax_t inode, const char *name)
{
	struct stat status;

	if (!io_fd_peek(fd) && !fstat(fd, &status) && status.st_dev == device &&
	    status.st_ino == inode)
		io_fd_set(fd, io_file(name));
}

static void list_apply(const char *text, bool moved)
{
	uintmax_t device, inode;
	char name[LIST_BYTES];
	size_t length;
	int fd, head;

	while (head = 0, sscanf(text, "%9d:%ju:%ju:%zu:%n", &fd, &device, &inode, &length, &head),
	       head && length && length < sizeof(name) && strnlen(text + head, length) == length) {
		*(char *)mempcpy(name, text + head, length) = '\0';
		text += head + length;
		if (!moved)
			name_if_same(fd, device, inode, name);
		for (fd = 0; moved && fd < MOVABLE_FDS; fd++)
			name_if_same(fd, device, inode, name);
	}
}

static size_t env_count(char *const *env)
{
	size_t count = 0;

	while (env && env[count])
		count++;
	return count;
}

/* The place of the variable in @env, or the end. */
static size_t env_find(char *const *env)
{
	size_t i = 0;

	while (env && env[i] && strncmp(env[i], VARIABLE, strlen(VARIABLE)))
		i++;
	return i;
}

/* Not with setenv(): shells have their own, which is not ready before main(). */
static void env_append(char *entry)
{
	size_t count = env_count(environ);
	char **env = mmap(NULL, (count + 2) * sizeof(*env), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (env == MAP_FAILED)
		return;
	for (size_t i = 0; i < count; i++)
		env[i] = environ[i];
	env[count] = entry;
	environ = env;
}

void io_inherit(void)
{
	static const char *const standard[] = { "stdin", "stdout", "stderr" };
	static struct list first;
	size_t at = env_find(environ);
	struct stat status;

	if (at < env_count(environ)) {
		list_apply(environ[at] + strlen(VARIABLE), false);
		list_apply(environ[at] + strlen(VARIABLE), true);
		return;
	}

	for (int fd = 0; fd < 3; fd++)
		if (!fstat(fd, &status))
			io_fd_set(fd, io_standard_file(fd, standard[fd]));
	list_make(&first);
	env_append(first.text);
}

/*
 * The body of a call that takes an environment "env". One that the program has
 * cleared stays so, and the list is left out if there is no room for it.
 */
#define WITH_NAMES(function, too_big, ...)					\
	{									\
		size_t count = env_count(env), at = env_find(env);		\
										\
		if (at < count && io_is_recorded()) {					\
			char *const *given = env;				\
			char *copy[count + 1];					\
			struct list list;					\
			int result;						\
										\
			list_make(&list);					\
			env = memcpy(copy, given, sizeof(copy));		\
			copy[at] = list.text;					\
			result = IO_NEXT(function)(__VA_ARGS__);		\
			if ((too_big) != E2BIG)				\
				return result;					\
			env = given;						\
		}								\
		return IO_NEXT(function)(__VA_ARGS__);				\
	}

/* libktau comes first, and turns the other forms into these. */

IO_DEFINE(int, execve, "", (const char *path, char *const *argv, char *const *env))
WITH_NAMES(execve, errno, path, argv, env)

IO_DEFINE(int, execvpe, "", (const char *file, char *const *argv, char *const *env))
WITH_NAMES(execvpe, errno, file, argv, env)

IO_DEFINE(int, fexecve, "", (int fd, char *const *argv, char *const *env))
WITH_NAMES(fexecve, errno, fd, argv, env)

IO_DEFINE(int, execveat, "",
	  (int fd, const char *path, char *const *argv, char *const *env, int flags),
	  .substitute = libc_execveat)
WITH_NAMES(execveat, errno, fd, path, argv, env, flags)

/* @child gets a process id or a pidfd. */
#define SPAWN_PARAMETERS							\
	(int *child, const char *path, const void *actions, const void *attributes, \
	 char *const *argv, char *const *env)
#define SPAWN_BODY(function) \
	WITH_NAMES(function, result, child, path, actions, attributes, argv, env)

IO_DEFINE(int, posix_spawn, "", SPAWN_PARAMETERS)
SPAWN_BODY(posix_spawn)

IO_DEFINE(int, posix_spawnp, "", SPAWN_PARAMETERS)
SPAWN_BODY(posix_spawnp)

LIBC_EXPORT_LATE(pidfd_spawn, "2.39");
IO_DEFINE_LATE(int, pidfd_spawn, "", SPAWN_PARAMETERS)
SPAWN_BODY(pidfd_spawn)

LIBC_EXPORT_LATE(pidfd_spawnp, "2.39");
IO_DEFINE_LATE(int, pidfd_spawnp, "", SPAWN_PARAMETERS)
SPAWN_BODY(pidfd_spawnp)
