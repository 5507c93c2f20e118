// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/stat.h>

#include "allow_file.h"
#include "netlink.h"

#define NEW_FILE	"# Kernel functions that the group ktau may measure. See: ktau allow --help\n"
#define WORD_SHOWN	60

char *allow_file_path(void)
{
	g_autofree char *path = NULL;

	if (g_file_get_contents("/sys/module/ktau/parameters/allow_file", &path, NULL, NULL) &&
	    *g_strchomp(path) == '/')
		return g_steal_pointer(&path);
	return g_strdup(KTAU_ALLOW_FILE);
}

GString *allow_file_read(const char *path, char **problem)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;
	struct stat file;
	size_t size;

	if (stat(path, &file)) {
		if (errno == ENOENT)
			return g_string_new(NEW_FILE);
		*problem = g_strdup(strerror(errno));
	} else if (!S_ISREG(file.st_mode)) {
		*problem = g_strdup("it is not a regular file");
	} else if (file.st_size > KTAU_ALLOW_MAX) {
		*problem = g_strdup_printf("it is past its limit of %d bytes; use globs",
					   KTAU_ALLOW_MAX);
	} else if (!g_file_get_contents(path, &text, &size, &error)) {
		*problem = g_strdup(error->message);
	}
	return text ? g_string_new_len(text, size) : NULL;
}

char *allow_file_check(const GString *text)
{
	struct ktau_allow_scan scan = ktau_allow_begin(text->str, text->len);
	const char *why = ktau_allow_check(&scan);

	return why ? g_strdup_printf("line %u: '%.*s': %s", scan.line,
				     (int)MIN(scan.length, WORD_SHOWN), scan.word, why) : NULL;
}

char *allow_file_patterns(const char *text)
{
	char *patterns = g_strdup(text);

	ktau_allow_strip(patterns, strlen(patterns));
	return patterns;
}

int allow_in_force(char **patterns)
{
	g_autoptr(GArray) replies = NULL;
	int err = netlink_get(KTAU_CMD_GET_ALLOW, &replies);

	if (!err) {
		const struct netlink_reply *reply = (const void *)replies->data;

		*patterns = allow_file_patterns(reply->text[KTAU_A_ALLOW] ?: "");
	}
	return err;
}
