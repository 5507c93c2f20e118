// SPDX-License-Identifier: MIT
/* ktau allow: the functions that ordinary users may measure. The file is the master copy. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "commands.h"
#include "events/resolve_catalog.h"
#include "kernel/device.h"
#include "live/netlink.h"
#include "util/text.h"
#include "util/util.h"

#define SEPARATORS	", \t\r\n\v\f"
#define BOM		"\ufeff"
#define NEW_FILE	"# Kernel functions that the group ktau may measure. See: ktau allow --help\n"

static char *file_path(void)
{
	g_autofree char *path = NULL;

	if (g_file_get_contents("/sys/module/ktau/parameters/allow_file", &path, NULL, NULL) &&
	    *g_strchomp(path) == '/')
		return g_steal_pointer(&path);
	return g_strdup(KTAU_ALLOW_FILE);
}

/* Returns NULL after saying why. */
static GString *read_file(const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;
	size_t size;

	if (!g_file_get_contents(path, &text, &size, &error)) {
		if (error->code == G_FILE_ERROR_NOENT)
			return g_string_new(NEW_FILE);
		tool_error("%s", error->message);
		return NULL;
	}
	if (strlen(text) != size) {
		tool_error("%s has NUL bytes, so it is binary or UTF-16: save it as plain UTF-8 text", path);
		return NULL;
	}
	return g_string_new(text + (g_str_has_prefix(text, BOM) ? strlen(BOM) : 0));
}

/* The next pattern from @at, past separators and comments. Its @length is 0 at the end. */
static const char *next_pattern(const char *at, size_t *length)
{
	for (at += strspn(at, SEPARATORS); *at == '#'; at += strspn(at, SEPARATORS))
		at += strcspn(at, "\r\n");
	*length = strcspn(at, SEPARATORS "#");
	return at;
}

/* The patterns of @text, one a line. */
static char *list_patterns(const char *text)
{
	GString *list = g_string_new(NULL);
	size_t length;

	for (; (text = next_pattern(text, &length)), length; text += length)
		g_string_append_printf(list, "%.*s\n", (int)length, text);
	return g_string_free(list, FALSE);
}

static const char *find_pattern(const char *text, const char *pattern)
{
	size_t length;

	for (; (text = next_pattern(text, &length)), length; text += length) {
		if (length == strlen(pattern) && !memcmp(text, pattern, length))
			return text;
	}
	return NULL;
}

static int collect(void *patterns, const struct ktau_item *item)
{
	if (!item->name || item->copy)
		return ktau_fail(-EINVAL,
				 "cannot allow '%.200s': give a function's name or a glob, with no address or ~COPY",
				 item->word);
	g_ptr_array_add(patterns, item->module ? g_strconcat(item->module, ":", item->name, NULL) :
						 g_strdup(item->name));
	return 0;
}

/* This is only a warning, since the function may come with a module or the next kernel. */
static int warn_if_unmatched(void *device, const struct ktau_item *item)
{
	struct ktau_catalog functions = {};
	struct ktau_item as_function = *item;
	bool found = false;

	as_function.module = item->module ?: "*";
	ktau_catalog_candidates(&functions, *(int *)device, item);
	ktau_catalog_for_each(event, &functions)
		found |= ktau_item_matches(&as_function, event);
	ktau_catalog_free(&functions);
	if (!found)
		tool_note("'%s' matches no traceable function now; built-in events need no allowing",
			  item->word);
	return 0;
}

static int add(GString *text, const char *pattern)
{
	int fd;

	if (find_pattern(text->str, pattern))
		return 0;
	if (text->len && text->str[text->len - 1] != '\n')
		g_string_append_c(text, '\n');
	g_string_append_printf(text, "%s\n", pattern);

	fd = ktau_device_open(NULL);
	if (fd >= 0)
		ktau_list_parse(pattern, warn_if_unmatched, &fd);
	ktau_device_close(fd);
	return 0;
}

/* Comments and the order of the rest stay as the administrator wrote them. */
static int remove_all(GString *text, const char *pattern)
{
	const char *at = find_pattern(text->str, pattern);

	if (!at)
		return tool_error("'%s' is not on the list, so nothing was changed; name it as ktau allow list does",
				  pattern);
	for (; at; at = find_pattern(text->str, pattern)) {
		size_t length = strlen(pattern) + strspn(at + strlen(pattern), ", \t\r");

		length += at[length] == '\n' && (at == text->str || at[-1] == '\n');
		g_string_erase(text, at - text->str, length);
	}
	return 0;
}

static int load_into_module(const char *path, const char *text)
{
	g_autofree char *list = list_patterns(text);
	int err = netlink_set_allow(list);

	if (err == -ENOENT)
		tool_note("the module is not loaded; it will read %s when it is", path);
	else if (err == -EPERM)
		return tool_error("the module does not take %s from you: that needs CAP_SYS_ADMIN; run: sudo ktau allow apply",
				  path);
	else if (err)
		return netlink_error(err);
	return 0;
}

/* Lock the file's directory against another ktau allow, until this process ends. */
static int lock_directory(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	int fd = -1;

	if (!g_mkdir_with_parents(directory, 0755) && !access(directory, W_OK))
		fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || flock(fd, LOCK_EX))
		return tool_error("cannot change %s: %s%s", path, strerror(errno),
				  errno == EACCES ? "; try sudo" : "");
	return 0;
}

/* With no @patterns this only applies the file. */
static int change(const char *path, int (*edit)(GString *, const char *), const GPtrArray *patterns)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) text = NULL;

	if (patterns->len && lock_directory(path))
		return EXIT_FAILURE;
	text = read_file(path);
	if (!text)
		return EXIT_FAILURE;
	for (unsigned int i = 0; i < patterns->len && (edit != add ||
						       text->len < KTAU_ALLOW_MAX); i++) {
		if (edit(text, patterns->pdata[i]))
			return EXIT_FAILURE;
	}
	if (text->len >= KTAU_ALLOW_MAX)
		return tool_error("%s would be past its limit of %d bytes, so nothing was changed; use globs",
				  path, KTAU_ALLOW_MAX);
	if (patterns->len &&
	    !g_file_set_contents_full(path, text->str, text->len, G_FILE_SET_CONTENTS_CONSISTENT |
				      G_FILE_SET_CONTENTS_DURABLE, 0644, &error))
		return tool_error("%s", error->message);
	return load_into_module(path, text->str);
}

static void print_list(const char *list)
{
	g_auto(GStrv) lines = g_strsplit(list, "\n", -1);

	for (char **line = lines; *line && **line; line++) {
		g_autofree char *safe = text_safe(*line);

		puts(safe);
	}
}

static int show(const char *path)
{
	g_autoptr(GString) text = read_file(path);
	g_autofree char *saved = text ? list_patterns(text->str) : NULL, *loaded = NULL;
	g_autoptr(GArray) replies = NULL;
	int err = netlink_get(KTAU_CMD_GET_ALLOW, &replies);

	if (err == -ENOENT && saved) {
		tool_note("the module is not loaded; this is what %s has", path);
		print_list(saved);
		return 0;
	}
	if (err)
		return netlink_error(err);
	loaded = list_patterns(g_array_index(replies, struct netlink_reply, 0).text[KTAU_A_ALLOW] ?:
			       "");
	print_list(loaded);
	if (saved && strcmp(saved, loaded))
		tool_note("%s differs from this list, which is in force; run: sudo ktau allow apply", path);
	return 0;
}

int cmd_allow(int argc, char **argv)
{
	static const struct tool_syntax syntax = {
		.operands = "[list | add PATTERN... | remove PATTERN... | apply]",
		.summary = "Shows or changes the kernel functions that members of the group ktau may measure.\n"
			   "A pattern is a name, a glob or MODULE:GLOB. The list is kept in " KTAU_ALLOW_FILE ",\n"
			   "which the module reads when it is loaded; apply puts an edited file in force.",
		.example = "  sudo ktau allow add 'vfs_*' 'ext4:*'\n  ktau allow list",
	};
	g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(g_free);
	int count = tool_parse(&syntax, argc, argv);
	const char *verb = count ? argv[1] : "list";
	g_autofree char *words = count ? g_strjoinv("\n", argv + 2) : NULL;
	g_autofree char *path = file_path();
	bool adding = !strcmp(verb, "add");

	if (!strcmp(verb, "list") || !strcmp(verb, "apply")) {
		if (count > 1)
			return tool_usage("unexpected argument '%s'", argv[2]);
		return strcmp(verb, "list") ? change(path, add, patterns) : show(path);
	}
	if (!adding && strcmp(verb, "remove"))
		return tool_usage("'%s' is none of list, add, remove and apply", verb);
	if (ktau_list_parse(words, collect, patterns))
		return tool_error("%s", ktau_last_error());
	if (!patterns->len)
		return tool_usage("%s needs a pattern", verb);
	return change(path, adding ? add : remove_all, patterns);
}
