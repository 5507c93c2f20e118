// SPDX-License-Identifier: MIT
#include <string.h>

#include "cgroups.h"
#include "util/util.h"

/* The value of @key among the lines that systemctl has shown; "" if it has none. */
static const char *property(char **lines, const char *key)
{
	for (; *lines; lines++) {
		if (g_str_has_prefix(*lines, key) && (*lines)[strlen(key)] == '=')
			return *lines + strlen(key) + 1;
	}
	return "";
}

static char **show_unit(const char *name)
{
	const char * const argv[] = {
		"systemctl", "show", "--property=Id,LoadState,ControlGroup,Slice", "--", name, NULL
	};
	g_autofree char *shown = NULL, *complaint = NULL;
	g_autoptr(GError) error = NULL;
	int status;

	if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &shown,
			  &complaint, &status, &error) || status)
		tool_note("cannot ask systemd about the unit '%s': %s", name,
			  error ? error->message : g_strstrip(complaint));
	return g_strsplit(shown ?: "", "\n", -1);
}

/* systemd puts "_" before a name that could be taken for a file of the kernel's. */
static bool needs_underscore(const char *id)
{
	return g_regex_match_simple("^([_.]|cgroup\\.|(cpu|cpuacct|cpuset|io|blkio|memory|devices|pids)\\.[^.]*$)",
				    id, 0, 0);
}

char *cgroup_of_unit(const char *name)
{
	g_autofree char *slice = NULL, *leaf = NULL;
	g_auto(GStrv) unit = NULL;
	const char *id;

	/* The directory is how sd_booted(3) tells. systemctl would expand a pattern. */
	if (!*name || strpbrk(name, "*?[") || !g_file_test("/run/systemd/system", G_FILE_TEST_IS_DIR))
		return NULL;
	unit = show_unit(name);
	if (*property(unit, "ControlGroup"))
		return g_strdup(property(unit, "ControlGroup"));
	if (strcmp(property(unit, "LoadState"), "loaded"))
		return NULL;

	/* The unit is stopped, and so may its slice be. */
	id = property(unit, "Id");
	slice = cgroup_of_unit(property(unit, "Slice"));
	leaf = g_strconcat(needs_underscore(id) ? "_" : "", id, NULL);
	return slice ? g_build_filename(slice, leaf, NULL) : NULL;
}
