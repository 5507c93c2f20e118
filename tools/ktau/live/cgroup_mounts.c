// SPDX-License-Identifier: MIT
#include <glob.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>

#include "cgroups.h"

/* Columns of /proc/self/mountinfo. */
enum { MOUNT_ROOT = 3, MOUNT_POINT };

int cgroup_version_at(const char *path)
{
	struct statfs fs;

	if (statfs(path, &fs))
		return 0;
	return fs.f_type == CGROUP2_SUPER_MAGIC ? 2 : fs.f_type == CGROUP_SUPER_MAGIC;
}

static char **read_lines(const char *path)
{
	g_autofree char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return g_strsplit(text ?: "", "\n", -1);
}

/* One @column of each mount of that @version, unless another file system hides it. */
static GPtrArray *read_mounts(int version, int column)
{
	g_auto(GStrv) lines = read_lines("/proc/self/mountinfo");
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) columns = g_strsplit(*line, " ", -1);
		g_autofree char *point = NULL;

		if (!strstr(*line, version == 2 ? " - cgroup2 " : " - cgroup ") ||
		    g_strv_length(columns) <= MOUNT_POINT)
			continue;
		point = g_strcompress(columns[MOUNT_POINT]);
		if (cgroup_version_at(point) == version)
			g_ptr_array_add(found, g_strcompress(columns[column]));
	}
	return found;
}

GPtrArray *cgroup_mount_points(int version)
{
	return read_mounts(version, MOUNT_POINT);
}

static bool has_this_thread(const char *directory, const char *cgroup)
{
	g_autofree char *path = g_build_filename(directory, cgroup, "cgroup.threads", NULL);
	g_autofree char *id = g_strdup_printf("%d", getpid());
	g_auto(GStrv) ids = read_lines(path);

	return g_strv_contains((const char *const *)ids, id);
}

/*
 * A mount from outside the cgroup namespace has a @root such as "/../..", which tells only how deep
 * the namespace begins. Of the directories at that depth, it is the one that has this process.
 */
static char *find_namespace(const char *point, const char *root)
{
	g_auto(GStrv) own = read_lines("/proc/self/cgroup");
	g_autoptr(GString) pattern = g_string_new(point);
	char *found = NULL, **line = own;
	glob_t matches;

	for (; g_str_has_prefix(root, "/.."); root += strlen("/.."))
		g_string_append(pattern, "/*");
	while (*line && !g_str_has_prefix(*line, "0::"))
		line++;
	if (*root || !*line || glob(pattern->str, GLOB_ONLYDIR | GLOB_NOSORT, NULL, &matches))
		return NULL;
	for (size_t i = 0; i < matches.gl_pathc && !found; i++) {
		if (has_this_thread(matches.gl_pathv[i], *line + strlen("0::")))
			found = g_strdup(matches.gl_pathv[i]);
	}
	globfree(&matches);
	return found;
}

static bool is_within(const char *path, const char *top)
{
	size_t length = strcmp(top, "/") ? strlen(top) : 0;

	return !strncmp(path, top, length) && (!path[length] || path[length] == '/');
}

static char *directory_in_mount(const char *path, const char *point, const char *root)
{
	g_autofree char *start = NULL, *joined = NULL, *directory = NULL;

	if (g_str_has_prefix(root, "/..")) {
		start = find_namespace(point, root);
	} else if (is_within(path, root)) {
		start = g_strdup(point);
		path += strlen(root);
	}
	if (!start)
		return NULL;
	joined = g_build_filename(start, path, NULL);
	directory = g_canonicalize_filename(joined, NULL);
	return is_within(directory, point) ? g_steal_pointer(&directory) : NULL;
}

char *cgroup_directory_of(const char *path)
{
	g_autoptr(GPtrArray) points = read_mounts(2, MOUNT_POINT), roots = read_mounts(2, MOUNT_ROOT);
	char *directory = NULL;

	/* Of two mounts at one point, the later is on top. */
	for (unsigned int i = 0; i < MIN(points->len, roots->len) && !directory; i++) {
		bool hidden = false;

		for (unsigned int later = i + 1; later < points->len; later++)
			hidden |= !strcmp(points->pdata[i], points->pdata[later]);
		if (!hidden)
			directory = directory_in_mount(path, points->pdata[i], roots->pdata[i]);
	}
	return directory;
}

const char *cgroup_below_mount(const char *directory)
{
	g_autoptr(GPtrArray) points = cgroup_mount_points(2);
	size_t length = 0;

	for (unsigned int i = 0; i < points->len; i++) {
		if (is_within(directory, points->pdata[i]))
			length = MAX(length, strlen(points->pdata[i]));
	}
	return directory[length] ? directory + length : "/";
}
