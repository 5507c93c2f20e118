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
#include "live/allow_file.h"
#include "live/netlink.h"
#include "util/replace.h"
#include "util/text.h"
#include "util/util.h"

static const char *find_pattern(const GString *text, const char *pattern)
{
	struct ktau_allow_scan scan = ktau_allow_begin(text->str, text->len);

	while (ktau_allow_next(&scan)) {
		if (ktau_allow_is(&scan, pattern))
			return scan.word;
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

static int find_function(void *device, const struct ktau_item *item)
{
	struct ktau_catalog functions = {};
	struct ktau_item as_function = *item;
	bool found = false;

	as_function.module = item->module ?: "*";
	ktau_catalog_candidates(&functions, *(int *)device, item);
	ktau_catalog_for_each(event, &functions)
		found |= ktau_item_matches(&as_function, event);
	ktau_catalog_free(&functions);
	return found ? 0 : -ENOENT;
}

/* This is only a note, since the function may come with a module or the next kernel. */
static void note_unmatched(const char *path, const GString *text, const GPtrArray *only)
{
	struct ktau_allow_scan scan = ktau_allow_begin(text->str, text->len);
	int fd = ktau_device_open(NULL);

	while (fd >= 0 && ktau_allow_next(&scan)) {
		g_autofree char *word = g_strndup(scan.word, scan.length);
		/* With a module before it, a prefix such as KTAU_ stays a part of the name. */
		g_autofree char *item = g_strconcat(strchr(word, ':') ? "" : "*:", word, NULL);

		if (ktau_allow_is(&scan, KTAU_ALLOW_ALL) ||
		    (only &&
		     !g_ptr_array_find_with_equal_func((GPtrArray *)only, word, g_str_equal, NULL)))
			continue;
		if (ktau_list_parse(item, find_function, &fd))
			tool_note("'%s' matches no traceable function now (%s: line %u); built-in events need no allowing",
				  word, path, scan.line);
	}
	ktau_device_close(fd);
}

static int add(GString *text, const char *pattern)
{
	struct ktau_allow_scan scan = ktau_allow_begin(pattern, strlen(pattern));
	const char *why = ktau_allow_check(&scan);

	if (why)
		return tool_error("cannot allow '%s': %s", pattern, why);
	if (find_pattern(text, pattern))
		return 0;
	if (text->len && text->str[text->len - 1] != '\n')
		g_string_append_c(text, '\n');
	g_string_append_printf(text, "%s\n", pattern);
	return 0;
}

/* Comments and the order of the rest stay as the administrator wrote them. */
static int remove_all(GString *text, const char *pattern)
{
	const char *at = find_pattern(text, pattern);

	if (!at)
		return tool_error("'%s' is not on the list, so nothing was changed; name it as ktau allow list does",
				  pattern);
	for (; at; at = find_pattern(text, pattern)) {
		size_t length = strlen(pattern) + strspn(at + strlen(pattern), ", \t\r");

		length += at[length] == '\n' && (at == text->str || at[-1] == '\n');
		g_string_erase(text, at - text->str, length);
	}
	return 0;
}

static int load_into_module(const char *path, const GString *text)
{
	g_autofree char *list = allow_file_patterns(text->str);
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

/* Returns NULL after saying why. */
static GString *read_file(const char *path)
{
	g_autofree char *problem = NULL;
	GString *text = allow_file_read(path, &problem);

	if (!text)
		tool_error("%s: %s", path, problem);
	return text;
}

static bool fits_syntax(const char *path, const GString *text, const char *outcome)
{
	g_autofree char *problem = allow_file_check(text);

	if (problem)
		tool_error("%s: %s%s", path, problem, outcome);
	return !problem;
}

static int write_file(const char *path, const GString *text)
{
	struct replacement file;
	int err = replace_begin(&file, path, 0644);

	if (!err) {
		file.durable = true;
		replace_write(&file, text->str, text->len);
		err = replace_end(&file, true);
	}
	return err ? tool_error("cannot write %s: %s", path, strerror(err)) : 0;
}

/* With no @patterns this only applies the file. A bad pattern in the file can be removed. */
static int change(const char *path, int (*edit)(GString *, const char *), const GPtrArray *patterns)
{
	g_autoptr(GString) text = NULL;

	if (patterns->len && lock_directory(path))
		return EXIT_FAILURE;
	text = read_file(path);
	if (!text)
		return EXIT_FAILURE;
	for (unsigned int i = 0; i < patterns->len && text->len <= KTAU_ALLOW_MAX; i++) {
		if (edit(text, patterns->pdata[i]))
			return EXIT_FAILURE;
	}
	if (text->len > KTAU_ALLOW_MAX)
		return tool_error("%s would be past its limit of %d bytes, so nothing was changed; use globs",
				  path, KTAU_ALLOW_MAX);
	if (!fits_syntax(path, text, ". Nothing was changed."))
		return EXIT_FAILURE;
	if (edit == add)
		note_unmatched(path, text, patterns->len ? patterns : NULL);
	if (patterns->len && write_file(path, text))
		return EXIT_FAILURE;
	return load_into_module(path, text);
}

static void print_list(const char *list)
{
	g_auto(GStrv) lines = g_strsplit(list, "\n", -1);

	for (char **line = lines; *line && **line; line++) {
		g_autofree char *safe = text_safe(*line);

		puts(safe);
	}
}

/* Print what @path would allow. */
static int check(const char *path)
{
	g_autoptr(GString) text = read_file(path);
	g_autofree char *list = NULL;

	if (!text || !fits_syntax(path, text, ""))
		return EXIT_FAILURE;
	list = allow_file_patterns(text->str);
	print_list(list);
	note_unmatched(path, text, NULL);
	return 0;
}

static int show(const char *path)
{
	g_autofree char *loaded = NULL, *saved = NULL;
	g_autoptr(GString) text = NULL;
	int err = allow_in_force(&loaded);

	if (err == -ENOENT) {
		tool_note("the module is not loaded; this is what %s has", path);
		return check(path);
	}
	if (err)
		return netlink_error(err);
	print_list(loaded);
	text = read_file(path);
	if (!text || !fits_syntax(path, text, ". The file is not in force."))
		return 0;
	saved = allow_file_patterns(text->str);
	if (strcmp(saved, loaded))
		tool_note("%s differs from this list, which is in force; run: sudo ktau allow apply", path);
	return 0;
}

int cmd_allow(int argc, char **argv)
{
	static const struct tool_syntax syntax = {
		.operands = "[list | add PATTERN... | remove PATTERN... | apply | check [FILE]]",
		.summary = "Shows or changes the kernel functions that members of the group ktau may measure.\n"
			   "A pattern is a name, a glob or MODULE:GLOB; " KTAU_ALLOW_ALL " stands for every function.\n"
			   "The list is kept in " KTAU_ALLOW_FILE ", which the module reads when it is loaded.\n"
			   "apply puts an edited file in force, and check only prints what a file would allow.",
		.example = "  sudo ktau allow add 'vfs_*' 'ext4:*'\n  ktau allow list",
	};
	g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(g_free);
	int count = tool_parse(&syntax, argc, argv);
	const char *verb = count ? argv[1] : "list";
	g_autofree char *words = count ? g_strjoinv("\n", argv + 2) : NULL;
	g_autofree char *path = allow_file_path();
	bool adding = !strcmp(verb, "add");

	if (!strcmp(verb, "check")) {
		if (count > 2)
			return tool_usage("unexpected argument '%s'", argv[3]);
		if (count == 2 && access(argv[2], F_OK))
			return tool_error("%s: %s", argv[2], strerror(errno));
		return check(count == 2 ? argv[2] : path);
	}
	if (!strcmp(verb, "list") || !strcmp(verb, "apply")) {
		if (count > 1)
			return tool_usage("unexpected argument '%s'", argv[2]);
		return strcmp(verb, "list") ? change(path, add, patterns) : show(path);
	}
	if (!adding && strcmp(verb, "remove"))
		return tool_usage("'%s' is none of list, add, remove, apply and check", verb);
	if (ktau_list_parse(words, collect, patterns))
		return tool_error("%s", ktau_last_error());
	if (!patterns->len)
		return tool_usage("%s needs a pattern", verb);
	return change(path, adding ? add : remove_all, patterns);
}
