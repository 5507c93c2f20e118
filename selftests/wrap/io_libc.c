// SPDX-License-Identifier: GPL-2.0
/*
 * Calls that only some versions of glibc have, or that differ between them. They are found as the
 * loader would for a program that was built against such a version, so any glibc can build this.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define SKIP	77

static void *find(const char *name, const char *version)
{
	if (!dlvsym(dlopen("libc.so.6", RTLD_NOW), name, version))
		errx(SKIP, "it needs %s", version);
	return dlvsym(RTLD_DEFAULT, name, version);
}

static int create(const char *name, int mode, const char *text)
{
	int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, mode);

	CHECK(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
	return fd;
}

static int scan_list(FILE *stream, const char *format, ...)
{
	typeof(vfscanf) *scan = find("__isoc23_vfscanf", "GLIBC_2.38");
	va_list rest;
	int count;

	va_start(rest, format);
	count = scan(stream, format, rest);
	va_end(rest);
	return count;
}

/* Only C23's forms read binary numbers. */
static void scans(void)
{
	typeof(fscanf) *scan = find("__isoc23_fscanf", "GLIBC_2.38");
	int first, second;
	FILE *stream;

	create("numbers", 0600, "0b101 0b110\n");
	stream = fopen("numbers", "r");
	CHECK(scan(stream, "%i", &first) == 1 && scan_list(stream, "%i", &second) == 1);
	printf("%d %d", first, second);
}

/* /proc would give the file's whole path, and only the wrapper knows it as "handed". */
static void spawn_with(const char *name, char *bytes)
{
	typeof(posix_spawn) *spawn = find(name, "GLIBC_2.39");
	char *const argv[] = { "/bin/echo", "-n", bytes, NULL };
	posix_spawn_file_actions_t actions;
	int pidfd, status;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, create("handed", 0600, ""), 1);
	errno = spawn(&pidfd, argv[0], &actions, NULL, argv, environ);
	if (errno == ENOSYS)
		errx(SKIP, "it needs clone3()");
	CHECK(!errno && fcntl(pidfd, F_GETFD) == FD_CLOEXEC && wait(&status) > 0 && !status);
}

static void spawns(void)
{
	spawn_with("pidfd_spawn", "1");
}

static void searches(void)
{
	spawn_with("pidfd_spawnp", "12");
}

static void spawns_bare(void)
{
	typeof(posix_spawn) *spawn = find("pidfd_spawn", "GLIBC_2.39");
	char *const argv[] = { "/bin/true", NULL };
	int pidfd, status;

	errno = spawn(&pidfd, argv[0], NULL, NULL, argv, NULL);
	if (errno == ENOSYS)
		errx(SKIP, "it needs clone3()");
	CHECK(!errno && wait(&status) > 0 && !status);
}

static void opens(void)
{
	int (*open2)(int at, const char *path, void *how, size_t size) = find("openat2", "GLIBC_2.43");
	uint64_t how[3] = { O_WRONLY | O_CREAT, 0600 };

	CHECK(write(open2(AT_FDCWD, "plain", how, sizeof(how)), "1", 1) == 1);
	CHECK(write(open2(open("within", O_RDONLY), "file", how, sizeof(how)), "12", 2) == 2);
	CHECK(open2(AT_FDCWD, "absent/file", how, sizeof(how)) == -1 && errno == ENOENT);
}

/* Prints what a program would learn that looks before it calls. */
static void probes(void)
{
	static const char *const names[] = {
		"__isoc23_fscanf", "__isoc23_vfscanf", "pidfd_spawn", "pidfd_spawnp", "openat2",
	};

	CHECK(!dlerror());
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		printf("%d", !!dlsym(RTLD_DEFAULT, names[i]));
}

/* Before 2.15, and so in their oldest versions, these gave such a file to the shell. */
static void refuses(void)
{
	char *const argv[] = { "./text", NULL };
	pid_t child;

	close(create("text", 0700, "echo ran\n"));
	CHECK(posix_spawn(&child, argv[0], NULL, NULL, argv, environ) == ENOEXEC);
	CHECK(posix_spawnp(&child, argv[0], NULL, NULL, argv, environ) == ENOEXEC);
}

/* The wrappers of these are there even if libc lacks them, and must then work by themselves. */
static void substitutes(void)
{
	int (*close_some)(unsigned int first, unsigned int last, int flags);
	int (*exec)(int at, const char *path, char *const *argv, char **env, int flags);
	void (*close_rest)(int first) = dlsym(RTLD_DEFAULT, "closefrom");
	char *const argv[] = { "/bin/echo", "replaced", NULL };

	close_some = dlsym(RTLD_DEFAULT, "close_range");
	exec = dlsym(RTLD_DEFAULT, "execveat");
	CHECK(dup2(1, 20) == 20 && dup2(1, 21) == 21 && !close_some(20, 20, 0));
	CHECK(fcntl(20, F_GETFD) == -1 && !fcntl(21, F_GETFD));
	close_rest(21);
	CHECK(fcntl(21, F_GETFD) == -1);
	CHECK(!exec(AT_FDCWD, argv[0], argv, environ, 0));
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		MODE(scans), MODE(spawns), MODE(spawns_bare), MODE(searches), MODE(opens), MODE(probes), MODE(refuses),
		MODE(substitutes),
	};

	find_mode(modes, ARRAY_SIZE(modes), argv[1])->run();
	return 0;
}
