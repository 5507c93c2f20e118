// SPDX-License-Identifier: MIT
/* From the paths that a user gave to runs and their files. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "internal.h"

#define MAKE_ONE	"make one with: ktau run -- PROGRAM"

static int by_name(const void *a, const void *b)
{
	return strverscmp(*(char **)a, *(char **)b);
}

/* The sorted paths of the entries that end in @suffix, or NULL with errno. */
static GPtrArray *list(const char *directory, const char *suffix)
{
	DIR *stream = opendir(directory);
	struct dirent *entry;
	GPtrArray *paths;

	if (!stream)
		return NULL;
	paths = g_ptr_array_new_with_free_func(g_free);
	while ((entry = readdir(stream))) {
		const char *name = entry->d_name;

		/* Hidden files are other programs': macOS copies each as ._NAME too. */
		if (!g_str_has_suffix(name, suffix) || (*suffix && *name == '.'))
			continue;
		if (strcmp(name, ".") && strcmp(name, ".."))
			g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
	}
	closedir(stream);
	g_ptr_array_sort(paths, by_name);
	return paths;
}

static const char *real_path(struct rd_reader *r, const char *path)
{
	g_autofree char *real = realpath(path, NULL);

	return rd_intern(&r->rec, real ?: path);
}

static struct rd_run *get_run(struct rd_reader *r, const char *directory)
{
	const char *real = real_path(r, directory);
	struct rd_run *run = g_hash_table_lookup(r->seen, real);
	g_autofree char *name = g_path_get_basename(real);

	if (run)
		return run;
	run = rd_alloc(r, 1, sizeof(*run));
	run->index = r->rec.runs->len;
	run->name = rd_intern(&r->rec, name);
	run->directory = rd_intern(&r->rec, directory);
	g_ptr_array_add(r->rec.runs, run);
	g_hash_table_insert(r->seen, (void *)real, run);
	return run;
}

/* A file that is named twice counts once. */
static void add_file(struct rd_reader *r, const struct rd_run *run, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *place = g_strdup_printf("%u:%s", run->index, name);
	const char *key = rd_intern(&r->rec, place), *none = rd_intern(&r->rec, "");
	struct rd_file *file;

	if (!g_hash_table_add(r->seen, (void *)key))
		return;
	file = rd_alloc(r, 1, sizeof(*file));
	file->source = (struct rd_source){
		.run = run,
		.path = rd_intern(&r->rec, path),
		.host = none, .boot = none, .release = none, .command = none, .no_kernel = none,
	};
	g_ptr_array_add(r->rec.sources, file);
}

static struct rd_run *add_run(struct rd_reader *r, const char *directory, const GPtrArray *files)
{
	struct rd_run *run = get_run(r, directory);
	const char *path;

	rd_for_each(path, files)
		add_file(r, run, path);
	return run;
}

/* Prefer the time that is recorded in the files, because copying changes modification times. */
static uint64_t run_start(const GPtrArray *files)
{
	const char *path, *last = files->pdata[0];
	uint64_t modified = 0;
	struct stat st;

	rd_for_each(path, files) {
		uint64_t ns = stat(path, &st) ? 0 :
			      st.st_mtim.tv_sec * 1000000000ULL + st.st_mtim.tv_nsec;

		if (ns > modified) {
			modified = ns;
			last = path;
		}
	}
	return rd_peek_start(last) ?: modified;
}

static bool add_newest_run(struct rd_reader *r, const char *parent, GError **error)
{
	g_autoptr(GPtrArray) children = list(parent, "");
	g_autoptr(GPtrArray) newest_files = NULL;
	const char *child, *newest = NULL;
	unsigned int nr_runs = 0;
	uint64_t newest_start = 0;
	struct rd_run *run;

	if (!children)
		return rd_fail(error, "cannot read %s: %s", parent, strerror(errno));
	rd_for_each(child, children) {
		g_autoptr(GPtrArray) files = list(child, REC_SUFFIX);
		uint64_t start;

		if (!files || !files->len)
			continue;
		nr_runs++;
		start = run_start(files);
		if (start >= newest_start) {
			newest = child;
			newest_start = start;
			g_clear_pointer(&newest_files, g_ptr_array_unref);
			newest_files = g_steal_pointer(&files);
		}
	}
	if (!newest)
		return rd_fail(error, "%s holds no recording (no *%s files); " MAKE_ONE, parent,
			       REC_SUFFIX);

	run = add_run(r, newest, newest_files);
	run->chosen_from = rd_intern(&r->rec, parent);
	run->nr_others = nr_runs - 1;
	return true;
}

bool rd_locate(struct rd_reader *r, const char *path, GError **error)
{
	g_autoptr(GPtrArray) files = list(path, REC_SUFFIX);

	if (!files && errno == ENOTDIR) {
		g_autofree char *directory = g_path_get_dirname(path);

		add_file(r, get_run(r, directory), path);
		return true;
	}
	if (!files && errno == ENOENT)
		return rd_fail(error, "cannot read %s: %s; name a recording, or " MAKE_ONE, path,
			       strerror(errno));
	if (!files)
		return rd_fail(error, "cannot read %s: %s", path, strerror(errno));

	/* A run may have a name like a file's. */
	if (!files->len || g_file_test(files->pdata[0], G_FILE_TEST_IS_DIR))
		return add_newest_run(r, path, error);
	add_run(r, path, files);
	return true;
}
