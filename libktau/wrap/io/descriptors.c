// SPDX-License-Identifier: MIT
/* Which file each descriptor stands for. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "wrap/io/call.h"

#define MAX_FDS		(1 << 20)	/* the kernel's default for fs.nr_open */
#define VFORK_FDS	16

/* There is no lock. Any thread releases a slot with one store, and @table_end only rises. */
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
	struct io_file *low[VFORK_FDS];
} vfork_child;

static void fds_set_owner(void)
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
	fds_set_owner();
}

/* A forked child may call vfork() before it touches any descriptor. */
static void fds_forked(void)
{
	if (owner) {
		int saved_errno = io_own_begin();

		fds_set_owner();
		io_own_end(saved_errno);
	}
}

__attribute__((constructor)) static void fds_follow_forks(void)
{
	pthread_atfork(NULL, NULL, fds_forked);
}

/* Whether this is a child of vfork(); if so, @vfork_child is now its own. */
static bool fds_in_vfork_child(void)
{
	int saved_errno = io_own_begin();
	pid_t pid = getpid();

	if (!*owner)
		*owner = pid;
	io_own_end(saved_errno);
	if (*owner == pid)
		return false;

	if (vfork_child.pid != pid) {
		vfork_child.pid = pid;
		vfork_child.high_changed = false;
		memcpy(vfork_child.low, table, sizeof(vfork_child.low));
	}
	return true;
}

struct io_file *io_fd_peek(int fd)
{
	return (unsigned int)fd < MAX_FDS ? load_acquire(&table[fd]) : NULL;
}

static struct io_file *fd_load(bool in_vfork, int fd)
{
	if (in_vfork && (unsigned int)fd < VFORK_FDS)
		return vfork_child.low[fd];
	return in_vfork && vfork_child.high_changed ? NULL : io_fd_peek(fd);
}

static void fd_store(bool in_vfork, unsigned int fd, struct io_file *file)
{
	unsigned int end = uatomic_read(&table_end);

	if (in_vfork) {
		if (fd < VFORK_FDS)
			vfork_child.low[fd] = file;
		else
			vfork_child.high_changed = true;
	} else if (fd < MAX_FDS && file != io_fd_peek(fd)) {
		while (end <= fd && uatomic_cmpxchg(&table_end, end, fd + 1) != end)
			end = uatomic_read(&table_end);
		store_release(&table[fd], file);
	}
}

struct io_file *io_fd_set(int fd, struct io_file *file)
{
	if (fd >= 0)
		fd_store(fds_in_vfork_child(), fd, file);
	return file;
}

void io_fd_copy(int from, int to)
{
	bool in_vfork;

	if (to < 0)
		return;
	in_vfork = fds_in_vfork_child();
	fd_store(in_vfork, to, fd_load(in_vfork, from));
}

void io_fds_forget(unsigned int first, unsigned int last)
{
	unsigned int end = uatomic_read(&table_end);
	bool in_vfork = first < end && fds_in_vfork_child();

	for (unsigned int fd = first; fd < end && fd <= last; fd++)
		fd_store(in_vfork, fd, NULL);
}

void io_fd_forget_if(int fd, struct io_file *file)
{
	if (file && io_fd_peek(fd) == file)
		io_fd_set(fd, NULL);
}

void io_fds_visit(void (*visit)(void *context, int fd, const struct io_file *file), void *context)
{
	unsigned int end = uatomic_read(&table_end);
	bool in_vfork = fds_in_vfork_child();

	for (unsigned int fd = 0; fd < end || fd < VFORK_FDS; fd++) {
		const struct io_file *file = fd_load(in_vfork, fd);

		if (file)
			visit(context, fd, file);
	}
}

struct io_file *io_fd_file(int fd)
{
	struct io_file *file = io_fd_peek(fd);

	if (file)
		return file;
	/* The descriptor may not be open, and its number may be given out later. */
	file = io_identify(fd, AT_FDCWD, NULL);
	return strcmp(file->name, "unknown") ? io_fd_set(fd, file) : file;
}
