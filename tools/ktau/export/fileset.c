// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fileset.h"
#include "output.h"
#include "reader/reader.h"
#include "util/replace.h"
#include "util/util.h"

#define LOCK_TRIES	200
#define LOCK_RETRY_US	50000
#define THREAD_TRACES	"^(tautrace(\\.\\d+){3}\\.trc|events\\.\\d+\\.edf)$"

const struct fileset fileset_profiles = {
	"profiles", "^(MULTI__[^/]*/)?profile(\\.\\d+){3}$", "MULTI__*"
};

const struct fileset fileset_traces = { "traces", THREAD_TRACES "|^tau\\.(trc|edf)$", NULL };
const struct fileset fileset_thread_traces = { "traces", THREAD_TRACES, NULL };
const struct fileset fileset_named_trace = { "traces", "/\\d+\\.(evt|def)$", NULL };

/* One call of fileset_publish(). The lists have paths relative to @from and @directory. */
struct publication {
	const struct fileset *set;
	const char *from;
	const char *directory;
	GRegex *files;
	GPtrArray *staged;
	GPtrArray *earlier;
	char *aside;		/* where the earlier files go, or NULL if they are not kept */
};

static bool failed_to(const char *verb, const char *path, int err)
{
	return !tool_error("cannot %s %s: %s", verb, path, strerror(err));
}

char *fileset_stage(const char *directory)
{
	g_autofree char *stage = g_build_filename(directory, ".ktau-new-XXXXXX", NULL);

	if (!output_directory(directory))
		return NULL;
	if (!g_mkdtemp(stage)) {
		failed_to("write in", directory, errno);
		return NULL;
	}
	cleanup_register(stage);
	return g_steal_pointer(&stage);
}

void fileset_unstage(char *stage)
{
	progress_end();
	cleanup_unregister(stage, false);
	g_free(stage);
}

static bool has(const char *directory, const char *name, GFileTest test)
{
	g_autofree char *path = directory ? g_build_filename(directory, name, NULL) : NULL;

	return path && g_file_test(path, test);
}

static bool is_staged(const struct publication *p, const char *name)
{
	return has(p->from, name, G_FILE_TEST_IS_REGULAR);
}

/* Add the files of the set that are in @top, or unless that is NULL in its @subdirectory. */
static void list(const struct publication *p, const char *top, const char *subdirectory,
		 GPtrArray *names)
{
	g_autofree char *path = g_build_filename(top, subdirectory, NULL);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	const char *entry;

	while (dir && (entry = g_dir_read_name(dir))) {
		g_autofree char *name = g_build_filename(subdirectory ?: "", entry, NULL);

		if (!g_regex_match(p->files, name, 0, NULL) && !is_staged(p, name)) {
			if (!subdirectory &&
			    (has(p->from, name, G_FILE_TEST_IS_DIR) ||
			     (p->set->subdirectories &&
			      g_pattern_match_simple(p->set->subdirectories, name))))
				list(p, top, name, names);
		} else if (!has(top, name, G_FILE_TEST_IS_DIR)) {
			g_ptr_array_add(names, g_steal_pointer(&name));
		}
	}
}

static void publication_begin(struct publication *p, const struct fileset *set, const char *from,
			      const char *directory)
{
	*p = (struct publication){
		.set = set, .from = from, .directory = directory,
		.files = g_regex_new(set->files, G_REGEX_RAW, 0, NULL),
		.staged = g_ptr_array_new_with_free_func(g_free),
		.earlier = g_ptr_array_new_with_free_func(g_free),
	};
	if (from)
		list(p, from, NULL, p->staged);
	list(p, directory, NULL, p->earlier);
}

static void publication_end(struct publication *p)
{
	g_regex_unref(p->files);
	g_ptr_array_unref(p->staged);
	g_ptr_array_unref(p->earlier);
	g_free(p->aside);
}

static uint64_t fingerprint(const char *directory, const GPtrArray *names)
{
	uint64_t sum = 0;
	const char *name;

	rd_for_each(name, names) {
		g_autofree char *path = g_build_filename(directory, name, NULL);
		struct stat file;

		if (!stat(path, &file))
			sum += (file.st_mtim.tv_sec * 1000000000ULL + file.st_mtim.tv_nsec) ^
			       file.st_ino ^ (uint64_t)file.st_size << 32;
	}
	return sum;
}

uint64_t fileset_fingerprint(const struct fileset *set, const char *directory)
{
	struct publication p;
	uint64_t sum;

	publication_begin(&p, set, NULL, directory);
	sum = fingerprint(directory, p.earlier);
	publication_end(&p);
	return sum;
}

static void inherit(const char *path, const char *model)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0) {
		replace_inherit(fd, model);
		close(fd);
	}
}

/* Find what would stop the new files before anything has moved, and give them the old modes. */
static bool prepare(const struct publication *p, const char *name)
{
	g_autofree char *from = g_build_filename(p->from, name, NULL);
	g_autofree char *to = g_build_filename(p->directory, name, NULL);
	g_autofree char *parent = g_path_get_dirname(to);
	struct stat old;

	if (!access(parent, F_OK) && access(parent, W_OK))
		return failed_to("write in", parent, errno);
	if (stat(to, &old))
		return errno == ENOENT || failed_to("write", to, errno);
	if (S_ISDIR(old.st_mode))
		return failed_to("write", to, EISDIR);
	if (S_ISREG(old.st_mode))
		inherit(from, to);
	return true;
}

static bool make_aside(struct publication *p)
{
	for (unsigned int number = 1;; number++) {
		g_autofree char *name = g_strdup_printf("earlier-%s.%u", p->set->name, number);

		g_free(p->aside);
		p->aside = g_build_filename(p->directory, name, NULL);
		if (!mkdir(p->aside, 0777))
			return true;
		if (errno != EEXIST)
			return failed_to("make", p->aside, errno);
	}
}

static int remove_file(const char *path)
{
	return unlink(path) ? errno : 0;
}

/* A subdirectory may be a link to another file system. */
static int move_file(const char *from, const char *to)
{
	int err = rename(from, to) ? errno : 0;

	if (err != EXDEV)
		return err;
	return replace_with_copy(from, to) ?: remove_file(from);
}

/* The new file is written to a link, a device or a pipe, which therefore stays. */
static bool is_written_through(const char *path)
{
	struct stat file;

	return !lstat(path, &file) && !S_ISREG(file.st_mode);
}

static bool put_aside(const struct publication *p, const char *name)
{
	g_autofree char *from = g_build_filename(p->directory, name, NULL);
	g_autofree char *to = p->aside ? g_build_filename(p->aside, name, NULL) : NULL;
	g_autofree char *from_parent = g_path_get_dirname(from);
	g_autofree char *to_parent = to ? g_path_get_dirname(to) : NULL;
	bool replaced = is_staged(p, name);
	int err = 0;

	if (to && !mkdir(to_parent, 0700))
		inherit(to_parent, from_parent);
	if (!replaced || !is_written_through(from))
		err = to ? move_file(from, to) : remove_file(from);
	else if (to && g_file_test(from, G_FILE_TEST_IS_REGULAR))
		err = replace_with_copy(from, to);
	return !err || failed_to("move aside", from, err);
}

/* ParaProf takes each MULTI__ directory for a metric, even an empty one. */
static void remove_if_empty(const struct publication *p, const char *name)
{
	g_autofree char *subdirectory = g_path_get_dirname(name);
	g_autofree char *path = g_build_filename(p->directory, subdirectory, NULL);

	if (strchr(name, '/') && !has(p->from, subdirectory, G_FILE_TEST_IS_DIR))
		rmdir(path);
}

static bool move_in(const struct publication *p, const char *name)
{
	g_autofree char *from = g_build_filename(p->from, name, NULL);
	g_autofree char *to = g_build_filename(p->directory, name, NULL);
	g_autofree char *parent = g_path_get_dirname(to);
	int err;

	mkdir(parent, 0777);
	err = is_written_through(to) ? replace_with_copy(from, to) : move_file(from, to);
	return !err || failed_to("write", to, err);
}

static bool publish(struct publication *p, bool keep_earlier)
{
	const char *name;
	bool ok = true;

	rd_for_each(name, p->staged)
		ok = ok && prepare(p, name);
	if (ok && keep_earlier && p->earlier->len) {
		ok = make_aside(p);
		if (ok)
			tool_note("moving the earlier %s to %s", p->set->name, p->aside);
	}
	rd_for_each(name, p->earlier) {
		ok = ok && put_aside(p, name);
		if (ok)
			remove_if_empty(p, name);
	}
	rd_for_each(name, p->staged)
		ok = ok && move_in(p, name);
	return ok;
}

/*
 * Two runs that end at once take turns, where the file system has locks. The wait has a limit,
 * because anyone who can read the directory can lock it.
 */
static int lock_directory(const char *directory)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (int i = 0; i < LOCK_TRIES && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; i++)
		g_usleep(LOCK_RETRY_US);
	return fd;
}

bool fileset_publish(const struct fileset *set, const char *from, const char *directory,
		     uint64_t *own)
{
	int lock = lock_directory(directory);
	struct publication p;
	bool ok;

	progress_end();
	publication_begin(&p, set, from, directory);
	ok = publish(&p, !own || !*own || *own != fingerprint(directory, p.earlier));
	if (own)
		*own = fingerprint(directory, p.staged);
	publication_end(&p);
	if (lock >= 0)
		close(lock);
	return ok;
}
