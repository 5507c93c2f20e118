// SPDX-License-Identifier: GPL-2.0
/* Ways in which a name must follow a descriptor. "io_names put FD N" writes N bytes to FD. */
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "libc/libc.h"

#define SELF	"/proc/self/exe"

static char data[256];

static void put(int fd, int bytes)
{
	CHECK(write(fd, data, bytes) == bytes);
}

static int create(const char *name)
{
	return open(name, O_WRONLY | O_CREAT, 0600);
}

static void reap(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && !status);
}

static void dups(void)
{
	int fd = create("a"), other = create("b");

	put(dup(fd), 1);
	put(dup2(fd, 100), 2);
	put(dup3(fd, 101, O_CLOEXEC), 4);
	put(fcntl(fd, F_DUPFD, 200), 8);
	put(fcntl(fd, F_DUPFD_CLOEXEC, 200), 16);
	put(dup2(other, fd), 32);
	put(1, 3);
	put(2, 5);
}

/* The descriptor that takes the number is made by a call that has no wrapper. */
static void reuse(int fd)
{
	CHECK(eventfd(0, 0) == fd);
	put(fd, 8);
	close(fd);
}

static void closes(void)
{
	int fd = create("closed");

	close(fd);
	reuse(fd);
	close_range(create("closed"), ~0U, 0);
	reuse(fd);
	closefrom(create("closed"));
	reuse(fd);
	syscall(SYS_close, create("closed"));
	reuse(fd);
	fclose(fopen("closed", "w"));
	reuse(fd);
	closedir(fdopendir(open(".", O_RDONLY)));
	reuse(fd);
	pclose(popen(":", "r"));
	reuse(fd);
	close_range(create("kept"), ~0U, CLOSE_RANGE_CLOEXEC);
	put(fd, 1);
}

static void directories(void)
{
	CHECK(!mkdir("d", 0700) && !mkdir("e", 0700));
	put(openat(open("d", O_RDONLY), "f", O_WRONLY | O_CREAT, 0600), 1);
	put(openat(dirfd(opendir("e/")), "f", O_WRONLY | O_CREAT, 0600), 2);
	put(openat(open(".", O_RDONLY), "f", O_WRONLY | O_CREAT, 0600), 4);
	put(create("\033[2J \"odd\">\n"), 8);
}

static void talk(const void *address, socklen_t size, int listener)
{
	int client = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);

	CHECK(!listen(listener, 1) && !connect(client, address, size));
	put(client, 9);
	CHECK(read(accept(listener, NULL, NULL), data, 9) == 9);
}

/* Prints the port. */
static void sockets(void)
{
	struct sockaddr_in in = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_un un = { AF_UNIX, "sock" };
	socklen_t size = sizeof(in);
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	CHECK(!bind(fd, (void *)&un, sizeof(un)));
	talk(&un, sizeof(un), fd);
	fd = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!bind(fd, (void *)&in, size) && !getsockname(fd, (void *)&in, &size));
	talk(&in, size, fd);
	printf("%05d", ntohs(in.sin_port));
}

static void forks(void)
{
	int fd = create("shared");
	pid_t child;

	put(fd, 100);
	for (int raw = 0; raw < 2; raw++) {
		child = raw ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
		if (!child) {
			put(dup2(fd, 50), 7);
			exit(0);
		}
		reap(child);
	}
}

static void execs(void)
{
	char *argv[5] = { SELF, "put", "1", "2" };
	posix_spawn_file_actions_t actions;
	int fd = create("handed");
	pid_t child;

	/* What this child does to its descriptors is not the parent's business. */
	child = vfork();
	if (!child) {
		// NOLINTNEXTLINE(clang-analyzer-unix.Vfork): shells and Python do this.
		dup2(fd, 1);
		close(fd);
		execl(SELF, SELF, "put", "1", "1", NULL);
		_exit(1);
	}
	reap(child);
	put(1, 50);

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, 1);
	CHECK(!posix_spawn(&child, SELF, &actions, NULL, argv, environ));
	reap(child);
	CHECK(!system("printf 123 >&2"));

	put(dup2(fd, 77), 4);
	CHECK(!rename("handed", "renamed"));
	argv[2] = "77";
	argv[3] = "8";
	execv(SELF, argv);
	CHECK(!"exec");
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		MODE(dups), MODE(closes), MODE(directories), MODE(sockets), MODE(forks), MODE(execs),
	};

	if (argc == 4)
		put(atoi(argv[2]), atoi(argv[3]));
	else
		find_mode(modes, ARRAY_SIZE(modes), argv[1])->run();
	return 0;
}
