// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <glib.h>

#include "ended.h"

/* The run, the path, the program and the rows of losses follow it. */
struct entry {
	pid_t pid;
	uint32_t bytes[4];
};

static int open_unnamed(const char *directory)
{
	g_autofree char *path = g_build_filename(directory, "ended-XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

	if (fd >= 0)
		unlink(path);
	return fd;
}

static size_t lost_bytes(const struct listing *listing)
{
	size_t count = 0;

	while (count < REC_WRITER_CAUSES && listing->lost[count].count)
		count++;
	return count * sizeof(*listing->lost);
}

bool ended_add(struct ended *ended, const struct listing *listing)
{
	struct entry entry = { .pid = listing->pid };
	const struct iovec parts[] = {
		{ &entry, sizeof(entry) },
		{ listing->run, strlen(listing->run) },
		{ listing->path, strlen(listing->path) },
		{ listing->program, strlen(listing->program) },
		{ (void *)listing->lost, lost_bytes(listing) },
	};
	ssize_t bytes = sizeof(entry);

	for (size_t i = 0; i < G_N_ELEMENTS(entry.bytes); i++) {
		entry.bytes[i] = parts[1 + i].iov_len;
		bytes += entry.bytes[i];
	}
	if (ended->fd < 0)
		ended->fd = open_unnamed(ended->directory);
	if (pwritev(ended->fd, parts, G_N_ELEMENTS(parts), ended->size) != bytes)
		return false;
	ended->size += bytes;
	return true;
}

/* Returns the bytes of the entry at @offset, or 0 if it cannot be read. */
static size_t visit_entry(int fd, off_t offset, const struct entry *entry, ended_visitor *visit,
			  void *context)
{
	g_autofree char *run = g_malloc0(entry->bytes[0] + 1);
	g_autofree char *path = g_malloc0(entry->bytes[1] + 1);
	g_autofree char *program = g_malloc0(entry->bytes[2] + 1);
	struct listing listing = { .run = run, .path = path, .program = program, .pid = entry->pid };
	const struct iovec parts[] = {
		{ run, entry->bytes[0] },
		{ path, entry->bytes[1] },
		{ program, entry->bytes[2] },
		{ listing.lost, MIN(entry->bytes[3], sizeof(listing.lost)) },
	};
	ssize_t bytes = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		bytes += parts[i].iov_len;
	if (preadv(fd, parts, G_N_ELEMENTS(parts), offset + sizeof(*entry)) != bytes)
		return 0;
	visit(&listing, context);
	return sizeof(*entry) + bytes;
}

void ended_for_each(const struct ended *ended, ended_visitor *visit, void *context)
{
	struct entry entry;
	size_t bytes = 1;

	for (off_t at = 0; bytes && at < ended->size &&
	     pread(ended->fd, &entry, sizeof(entry), at) == sizeof(entry); at += bytes)
		bytes = visit_entry(ended->fd, at, &entry, visit, context);
}

struct recount {
	uint64_t bytes;
	bool some_are_gone;
	struct ended kept;
	bool failed;
};

/* Any other error may pass, as when a file server comes back. */
static bool is_gone(const struct listing *listing, struct stat *file)
{
	return stat(listing->path, file) && (errno == ENOENT || errno == ENOTDIR);
}

static void count(const struct listing *listing, void *context)
{
	struct recount *recount = context;
	struct stat file = {};

	recount->some_are_gone |= is_gone(listing, &file);
	recount->bytes += file.st_size;
}

static void keep_if_there(const struct listing *listing, void *context)
{
	struct recount *recount = context;
	struct stat file;

	recount->failed |= !is_gone(listing, &file) && !ended_add(&recount->kept, listing);
}

uint64_t ended_recount(struct ended *ended)
{
	struct recount recount = { .kept = { .directory = ended->directory, .fd = -1 } };

	ended_for_each(ended, count, &recount);
	if (!recount.some_are_gone)
		return recount.bytes;
	ended_for_each(ended, keep_if_there, &recount);
	ended_clear(recount.failed ? &recount.kept : ended);
	if (!recount.failed)
		*ended = recount.kept;
	return recount.bytes;
}

void ended_clear(struct ended *ended)
{
	if (ended->fd >= 0)
		close(ended->fd);
	ended->fd = -1;
	ended->size = 0;
}
