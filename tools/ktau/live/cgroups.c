// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "cgroups.h"
#include "events/eventlist.h"
#include "kernel/device.h"
#include "settings/settings.h"
#include "util/text.h"
#include "util/util.h"

#define USUAL_MOUNT	"/sys/fs/cgroup"
#define NEAR_EDITS	2

static bool is_cgroup(const char *directory)
{
	return directory && cgroup_version_at(directory) == 2 &&
	       g_file_test(directory, G_FILE_TEST_IS_DIR);
}

/* What follows @top in @path, or NULL if that lies elsewhere. */
static const char *path_below(const char *path, const char *top)
{
	const char *rest = g_str_has_prefix(path, top) ? path + strlen(top) : NULL;

	return rest && (!*rest || *rest == '/') ? rest : NULL;
}

/* On a hybrid node, systemd keeps the same @path in the unified hierarchy too. */
static _Noreturn void refuse_version_1(const char *typed, const char *path)
{
	g_autofree char *unified = cgroup_directory_of(path);

	if (is_cgroup(unified))
		exit(tool_error("--cgroup: '%s' is in cgroup v1, and KTAU follows only v2; there, try %s",
				typed, unified));
	exit(tool_error("--cgroup: '%s' is in cgroup v1, and KTAU follows only v2; name its processes instead, or boot with systemd.unified_cgroup_hierarchy=1",
			typed));
}

/* Refuse a @path that lies in a hierarchy of version 1, or with @inside one that names a cgroup there. */
static void check_version_1(const char *typed, const char *path, bool inside)
{
	g_autoptr(GPtrArray) points = cgroup_mount_points(1);

	for (unsigned int i = 0; i < points->len; i++) {
		g_autofree char *there = g_build_filename(points->pdata[i], path, NULL);
		const char *below = path_below(path, points->pdata[i]);

		if (inside ? cgroup_version_at(there) == 1 : below != NULL)
			refuse_version_1(typed, inside ? path : *below ? below : "/");
	}
}

static char *directory_of(const char *typed, const char *path)
{
	g_autoptr(GPtrArray) points = cgroup_mount_points(2);
	char *directory = cgroup_directory_of(path);

	if (!is_cgroup(directory))
		check_version_1(typed, path, true);
	if (!points->len)
		exit(tool_error("--cgroup: no cgroup v2 is mounted here, and KTAU does not follow v1; mount it, as with: mount -t cgroup2 none DIR"));
	if (!directory)
		exit(tool_error("--cgroup: '%s' lies outside the cgroups that are mounted here; watch it from outside this container",
				typed));
	return directory;
}

/* The path in the lines of a /proc/PID/cgroup, or NULL if @text is something else. */
static char *path_in_lines(const char *text)
{
	g_autofree char *first = g_strndup(text, strcspn(text, "\r\n"));
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	if (!g_regex_match_simple("^[0-9]+:[^:/]*:/", first, G_REGEX_RAW, 0))
		return NULL;
	for (char **line = lines; *line; line++) {
		if (g_str_has_prefix(*line, "0::/"))
			return g_strchomp(g_strdup(*line + strlen("0::")));
	}
	refuse_version_1(first, strchr(first, '/'));
}

/* The directory that @text means if it is no unit's name. It may not exist. */
static char *directory_of_path(const char *text)
{
	g_autoptr(GPtrArray) points = cgroup_mount_points(2);
	g_autofree char *path = path_in_lines(text), *real = NULL;

	if (path)
		return directory_of(text, path);
	real = realpath(text, NULL);
	if (real && cgroup_version_at(real) == 2)
		return g_steal_pointer(&real);
	if (real)
		check_version_1(text, real, false);
	if (g_regex_match_simple("^\\.\\.?(/|$)", text, G_REGEX_RAW, 0))
		exit(tool_error("--cgroup: '%s', from the current directory, is no cgroup; give its whole path",
				text));

	path = g_build_filename("/", text, NULL);
	for (unsigned int i = 0; i < points->len; i++) {
		if (path_below(path, points->pdata[i]))
			return g_canonicalize_filename(path, NULL);
	}
	check_version_1(text, path, false);
	if (path_below(path, USUAL_MOUNT))
		return directory_of(text, path[strlen(USUAL_MOUNT)] ? path + strlen(USUAL_MOUNT) : "/");
	return directory_of(text, path);
}

/* Every cgroup that can be seen, the outer ones first. */
static GPtrArray *list_cgroups(void)
{
	GPtrArray *all = cgroup_mount_points(2);

	g_ptr_array_set_size(all, MIN(all->len, 1));
	for (unsigned int i = 0; i < all->len; i++) {
		g_autoptr(GDir) dir = g_dir_open(all->pdata[i], 0, NULL);
		const char *name;

		while (dir && (name = g_dir_read_name(dir))) {
			g_autofree char *path = g_build_filename(all->pdata[i], name, NULL);

			if (g_file_test(path, G_FILE_TEST_IS_DIR))
				g_ptr_array_add(all, g_steal_pointer(&path));
		}
	}
	return all;
}

/* How far @name is from the last name in @directory, with or without its ".service". */
static unsigned int edits_to(const char *name, const char *directory)
{
	const char *last = strrchr(directory, '/') + 1;
	size_t length = strlen(last);

	if (g_str_has_suffix(last, ".service") && !strchr(name, '.'))
		length -= strlen(".service");
	return ktau_edit_distance(name, strlen(name), last, length, NEAR_EDITS);
}

/* The one cgroup that is called @name, such as a unit of a user's own systemd; or NULL. */
static char *search_by_name(const char *name)
{
	g_autofree char *service = g_strconcat(name, ".service", NULL);
	g_autoptr(GPtrArray) all = list_cgroups();
	const char *found = NULL;

	for (unsigned int i = 1; i < all->len; i++) {
		const char *directory = all->pdata[i], *last = strrchr(directory, '/') + 1;

		if (strcmp(last, name) && strcmp(last, service))
			continue;
		if (found)
			exit(tool_error("--cgroup: '%s' could be %s or %s; give the whole path", name, found,
					directory));
		found = directory;
	}
	return g_strdup(found);
}

static _Noreturn void refuse_unknown(const char *typed, const char *directory)
{
	const char *name = strrchr(directory, '/') + 1, *nearest = NULL;
	g_autoptr(GPtrArray) all = list_cgroups();
	unsigned int least = MIN(NEAR_EDITS, strlen(name) / 3) + 1;

	for (unsigned int i = 1; i < all->len; i++) {
		unsigned int edits = edits_to(name, all->pdata[i]);

		if (edits < least) {
			least = edits;
			nearest = all->pdata[i];
		}
	}
	if (nearest)
		exit(tool_error("--cgroup: there is no cgroup or unit '%s'; did you mean %s?", typed,
				nearest));
	exit(tool_error("--cgroup: there is no cgroup or unit '%s'; /proc/PID/cgroup names that of a process, and systemd-cgls lists all",
			typed));
}

char *cgroups_find(const char *typed, bool wait)
{
	size_t length;
	const char *start = ktau_trim(typed, &length);
	g_autofree char *text = g_strndup(start, length), *directory = NULL, *unit = NULL, *found = NULL;
	const char *name;
	bool is_name;

	if (!length)
		exit(tool_usage("--cgroup is empty; give a cgroup's path or a unit's name"));
	while (length > 1 && text[length - 1] == '/' && text[length - 2] != ':')
		text[--length] = '\0';
	is_name = !strchr(text, '/');
	directory = directory_of_path(text);
	if (is_cgroup(directory))
		return g_steal_pointer(&directory);
	if (g_file_test(directory, G_FILE_TEST_EXISTS))
		exit(tool_error("--cgroup: '%s' is a file; give the directory that it is in", text));
	if (wait && !is_name)
		return g_steal_pointer(&directory);

	name = strrchr(directory, '/') + 1;
	unit = cgroup_of_unit(name);
	if (unit)
		found = directory_of(text, unit);
	else if (is_name)
		found = search_by_name(name);
	if (!found || (!is_name && strcmp(found, directory)))
		refuse_unknown(text, directory);
	return g_steal_pointer(&found);
}

char *cgroups_parse(char **typed, const GArray *pids, bool wait)
{
	if (!typed && wait)
		exit(tool_usage("--wait is for a cgroup; name one with --cgroup"));
	if (!typed)
		return NULL;
	if (pids->len)
		exit(tool_usage("give either --cgroup or process ids, not both"));
	if (typed[1])
		exit(tool_usage("give --cgroup once; a cgroup above both takes in both"));
	return cgroups_find(typed[0], wait);
}

/* The top of the mount stays, while the cgroups below it come and go. */
static int attach_from_mount(int fd, const char *directory)
{
	g_autofree char *top = NULL;
	size_t length = 0;
	int mount, err;

	do {
		length += 1 + strcspn(directory + length + 1, "/");
		g_free(top);
		top = g_strndup(directory, length);
	} while (directory[length] && cgroup_version_at(top) != 2);

	mount = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (mount < 0)
		return ktau_fail(-errno, "cannot open %s: %s", top, g_strerror(errno));
	err = ktau_device_attach_cgroup(fd, mount, directory + length + !!directory[length],
					KTAU_CGROUP_NO_CHILDREN);
	close(mount);
	return err;
}

int cgroups_attach(int fd, const char *directory)
{
	struct ktau_watch_info info;
	uint64_t lost;

	if (attach_from_mount(fd, directory) || ktau_device_describe(fd, &info))
		return tool_error("%s", ktau_last_error());
	lost = info.lost[KTAU_LOST_THREADS];
	if (lost)
		tool_note("%" PRIu64 " thread%s of the cgroup cannot be measured: another user's, not dumpable, or past a limit of the module%s",
			  lost, PLURAL(lost), geteuid() ? "; try sudo" : "");
	else if (!info.nr_threads)
		tool_note("%s has no thread now; waiting for some", directory);
	return 0;
}
