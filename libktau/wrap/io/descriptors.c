// SPDX-License-Identifier: MIT
/* Which file each descriptor stands for. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "wrap/io/call.h"

#define MAX_FDS		(1 << 20)	/* the kernel's default for fs.nr_open */
#define BORROWED_FDS	16

static struct io_file *table[MAX_FDS];
static unsigned int table_end;		/* no descriptor from here on ever had a file */

/* The process whose descriptors @table describes. Any kind of fork wipes it to 0. */
static pid_t *owner;

/*
 * A child of vfork() has descriptors of its own, but its parent's memory. It
 * keeps its changes here, in the thread that waits for it, until it execs.
 */
static WRAP_TLS struct {
	pid_t pid;
	bool high_changed;	/* one of those that @low has no room for */
	struct io_file *low[BORROWED_FDS];
} borrowed;

static void fds_adopt(void)
{
	*owner = getpid();
}

void io_fds_start(void)
{
	static pid_t unwiped;
	pid_t *page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	owner = page == MAP_FAILED ? &unwiped : page;
	if (owner == page)
		madvise(page, sizeof(*page), MADV_WIPEONFORK);
	fds_adopt();
}

/* A forked child may call vfork() before it touches any descriptor. */
static void fds_forked(void)
{
	if (owner) {
		int saved_errno = io_own_begin();

		fds_adopt();
		io_own_end(saved_errno);
	}
}

__attribute__((constructor)) static void fds_follow_forks(void)
{
	pthread_atfork(NULL, NULL, fds_forked);
}

/* Whether this is a child of vfork(); if so, @borrowed is now its own. */
static bool fds_borrowed(void)
{
	int saved_errno = io_own_begin();
	pid_t pid = getpid();

	if (!*owner)
		*owner = pid;
	io_own_end(saved_errno);
	if (*owner == pid)
		return false;

	if (borrowed.pid != pid) {
		borrowed.pid = pid;
		borrowed.high_changed = false;
		memcpy(borrowed.low, table, sizeof(borrowed.low));
	}
	return true;
}

struct io_file *io_fd_peek(int fd)
{
	return (unsigned int)fd < MAX_FDS ? load_acquire(&table[fd]) : NULL;
}

static struct io_file *fd_load(bool is_borrowed, int fd)
{
	if (is_borrowed && (unsigned int)fd < BORROWED_FDS)
		return borrowed.low[fd];
	return is_borrowed && borrowed.high_changed ? NULL : io_fd_peek(fd);
}

static void fd_store(bool is_borrowed, unsigned int fd, struct io_file *file)
{
	unsigned int end = uatomic_read(&table_end);

	if (is_borrowed) {
		if (fd < BORROWED_FDS)
			borrowed.low[fd] = file;
		else
			borrowed.high_changed = true;
	} else if (fd < MAX_FDS && file != io_fd_peek(fd)) {
		while (end <= fd && uatomic_cmpxchg(&table_end, end, fd + 1) != end)
			end = uatomic_read(&table_end);
		store_release(&table[fd], file);
	}
}

struct io_file *io_fd_set(int fd, struct io_file *file)
{
	if (fd >= 0)
		fd_store(fds_borrowed(), fd, file);
	return file;
}

void io_fd_copy(int from, int to)
{
	bool is_borrowed;

	if (to < 0)
		return;
	is_borrowed = fds_borrowed();
	fd_store(is_borrowed, to, fd_load(is_borrowed, from));
}

void io_fds_forget(unsigned int first, unsigned int last)
{
	unsigned int end = uatomic_read(&table_end);
	bool is_borrowed = first < end && fds_borrowed();

	for (unsigned int fd = first; fd < end && fd <= last; fd++)
		fd_store(is_borrowed, fd, NULL);
}

void io_fd_forget_if(int fd, struct io_file *file)
{
	if (file && io_fd_peek(fd) == file)
		io_fd_set(fd, NULL);
}

void io_fds_visit(void (*visit)(void *context, int fd, const struct io_file *file), void *context)
{
	unsigned int end = uatomic_read(&table_end);
	bool is_borrowed = fds_borrowed();

	for (unsigned int fd = 0; fd < end || fd < BORROWED_FDS; fd++) {
		const struct io_file *file = fd_load(is_borrowed, fd);

		if (file)
			visit(context, fd, file);
	}
}

/* Apart from its caller, so that the common case does not pay for these buffers. */
static __attribute__((noinline)) struct io_file *fd_look_up(int fd)
{
	char link[48], name[1024];
	int saved_errno = io_own_begin();
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	length = readlink(link, name, sizeof(name) - sizeof("..."));
	io_own_end(saved_errno);
	if (length <= 0)
		return io_file("unknown");

	strcpy(name + length, length == sizeof(name) - sizeof("...") ? "..." : "");
	if (!strncmp(name, "pipe:[", 6) || !strncmp(name, "socket:[", 8))
		*strchrnul(name, ':') = '\0';
	return io_fd_set(fd, io_file(name));
}

struct io_file *io_fd_file(int fd)
{
	return io_fd_peek(fd) ?: fd_look_up(fd);
}
