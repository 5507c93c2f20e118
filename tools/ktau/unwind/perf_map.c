// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "perf_map.h"
#include "protocol.h"

#define MAX_MAPS	32
#define MAX_BYTES	(64 << 20)	/* of all maps together */
#define MAX_LOOKUPS	65536
#define READ_BYTES	65536
/* Some file systems keep times in whole seconds. */
#define SLACK_S		2

struct piece {
	uint64_t start;
	uint64_t size;
	const char *name;
};

/* The answer for an address, among the first @nr_pieces. */
struct lookup {
	const char *name;
	unsigned int nr_pieces;
};

struct perf_map {
	uint32_t pid;
	uint64_t inode;
	uint64_t bytes;		/* that have been read */
	char tail[32];		/* the last of those, which show whether the file was written anew */
	GArray *pieces;		/* struct piece, as in the file */
	GStringChunk *names;
	GHashTable *lookups;	/* an address -> struct lookup */
};

static GQueue maps;	/* the last used first */

static void map_free(struct perf_map *map)
{
	g_array_unref(map->pieces);
	g_string_chunk_free(map->names);
	g_hash_table_unref(map->lookups);
	g_free(map);
}

static struct perf_map *map_new(uint32_t pid)
{
	struct perf_map *map = g_new0(struct perf_map, 1);

	map->pid = pid;
	map->pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
	map->names = g_string_chunk_new(4096);
	map->lookups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return map;
}

/* Take the map of @pid out of the list, and drop those that find no room. */
static struct perf_map *take_map(uint32_t pid)
{
	struct perf_map *found = NULL;
	uint64_t bytes = 0, count = 0;
	GList *link, *next;

	for (link = maps.head; link; link = next) {
		struct perf_map *map = link->data;

		next = link->next;
		bytes += map->bytes;
		if (map->pid == pid)
			found = map;
		else if (bytes > MAX_BYTES || ++count >= MAX_MAPS)
			map_free(map);
		else
			continue;
		g_queue_delete_link(&maps, link);
	}
	return found ?: map_new(pid);
}

/* The user of a process, and its start in Unix time. Returns false if it has gone. */
static bool describe_process(uint32_t pid, uid_t *user, time_t *start)
{
	g_autofree char *directory = g_strdup_printf("/proc/%u", pid);
	g_autofree char *path = g_strconcat(directory, "/stat", NULL), *text = NULL;
	g_auto(GStrv) fields = NULL;
	struct timespec uptime;
	struct stat status;

	if (stat(directory, &status) || !g_file_get_contents(path, &text, NULL, NULL) ||
	    !strrchr(text, ')'))
		return false;
	/* The name is the second field, and the start the 22nd. */
	fields = g_strsplit(strrchr(text, ')'), " ", 22);
	if (g_strv_length(fields) < 22 || *fields[1] == 'Z')
		return false;
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	*start = time(NULL) - uptime.tv_sec + g_ascii_strtoll(fields[20], NULL, 10) / sysconf(_SC_CLK_TCK);
	*user = status.st_uid;
	return true;
}

/*
 * Anyone can write to /tmp, and an earlier process may have had the same pid. Of a process that has
 * gone it is only known that it ran while the collector did, and unless that is root, as its user.
 */
static int open_map(const struct search *search, uint32_t own_pid, struct stat *status)
{
	g_autofree char *path = g_strdup_printf("/tmp/perf-%u.map", own_pid);
	uid_t user = geteuid();
	time_t start = 0;
	bool lives = describe_process(search->pid, &user, &start);

	if (!lives)
		describe_process(getppid(), &user, &start);
	for (unsigned int i = 0; i < (lives ? 1 : search->roots->len); i++) {
		int fd = open_regular(search->roots->pdata[i], path, status);

		if (fd < 0)
			continue;
		if ((status->st_uid == user || !status->st_uid || (!lives && !user)) &&
		    status->st_mtime + SLACK_S >= start)
			return fd;
		close(fd);
	}
	return -1;
}

static void add_line(struct perf_map *map, char *line)
{
	struct piece piece;
	char *size, *name;

	piece.start = g_ascii_strtoull(line, &size, 16);
	piece.size = g_ascii_strtoull(size, &name, 16);
	if (size == line || name == size || !g_ascii_isspace(*name) || !*g_strstrip(name))
		return;
	piece.name = g_string_chunk_insert_len(map->names, name, strnlen(name, UNWIND_MAX_TEXT + 1));
	g_array_append_val(map->pieces, piece);
}

static void read_tail(const struct perf_map *map, int fd, char *tail)
{
	size_t size = MIN(map->bytes, sizeof(map->tail));

	memset(tail, 0, sizeof(map->tail));
	if (pread(fd, tail, size, map->bytes - size) < 0)
		*tail = '\0';
}

/* A line without its end is still being written, unless it fills the buffer. */
static void read_lines(struct perf_map *map, int fd)
{
	g_autofree char *text = g_malloc(READ_BYTES);

	while (map->bytes < MAX_BYTES) {
		ssize_t got = pread(fd, text, READ_BYTES, map->bytes);
		char *line = text, *end;

		if (got <= 0)
			break;
		for (; (end = memchr(line, '\n', text + got - line)); line = end + 1) {
			*end = '\0';
			add_line(map, line);
		}
		if (line == text && got < READ_BYTES)
			break;
		map->bytes += line == text ? got : line - text;
	}
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not know g_autofree. */
	read_tail(map, fd, map->tail);
}

struct perf_map *perf_map_update(const struct search *search, uint32_t own_pid)
{
	struct perf_map *map = take_map(search->pid);
	const struct file_id id = { .inode = search->pid };
	char tail[sizeof(map->tail)];
	struct stat status;
	int fd;

	if (guard_enter(&id, PART_PERF_MAP)) {
		fd = open_map(search, own_pid, &status);
		if (fd >= 0) {
			read_tail(map, fd, tail);
			if (status.st_ino != map->inode || memcmp(tail, map->tail, sizeof(tail))) {
				map_free(map);
				map = map_new(search->pid);
				map->inode = status.st_ino;
			}
			read_lines(map, fd);
			close(fd);
		}
		guard_leave();
	}
	g_queue_push_head(&maps, map);
	return map;
}

const char *perf_map_name(struct perf_map *map, uint64_t address)
{
	struct lookup *lookup = g_hash_table_lookup(map->lookups, GSIZE_TO_POINTER(address));
	const struct piece *pieces = (const void *)map->pieces->data;

	if (!lookup) {
		if (g_hash_table_size(map->lookups) == MAX_LOOKUPS)
			g_hash_table_remove_all(map->lookups);
		lookup = g_new0(struct lookup, 1);
		g_hash_table_insert(map->lookups, GSIZE_TO_POINTER(address), lookup);
	}
	for (unsigned int i = map->pieces->len; i-- > lookup->nr_pieces; ) {
		if (address - pieces[i].start < pieces[i].size) {
			lookup->name = pieces[i].name;
			break;
		}
	}
	lookup->nr_pieces = map->pieces->len;
	return lookup->name;
}
