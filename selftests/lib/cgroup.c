// SPDX-License-Identifier: GPL-2.0

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cgroup.h"
#include "support.h"

static char *path_of(const char *name, const char *file)
{
	return g_build_filename("/sys/fs/cgroup", name, file, NULL);
}

void cgroup_make(const char *name)
{
	g_autofree char *parent = g_path_get_dirname(name);
	g_autofree char *path = path_of(name, NULL);

	cgroup_set(parent, "cgroup.subtree_control", "+cpu +memory");
	MUST(mkdir(path, 0755));
}

void cgroup_remove(const char *name)
{
	g_autofree char *path = path_of(name, NULL);

	WAIT_UNTIL(!rmdir(path));
}

void cgroup_set(const char *name, const char *file, const char *text)
{
	g_autofree char *path = path_of(name, file);

	MUST(write_text(path, text));
}

void cgroup_enter(const char *name, pid_t pid)
{
	g_autofree char *path = path_of(name, "cgroup.procs");

	MUST(write_number(path, pid));
}

long cgroup_get(const char *name, const char *file, const char *key)
{
	g_autofree char *path = path_of(name, file);
	g_autofree char *text = read_text("%s", path);
	const char *at = text && key ? strstr(text, key) : text;

	REQUIRE(at);
	return strtol(at + (key ? strlen(key) : 0), NULL, 10);
}
