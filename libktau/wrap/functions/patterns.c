// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "wrap/functions/patterns.h"

#define BOM	"\xef\xbb\xbf"

char *ktau_patterns_read(const char *variable, const char *opening, const char *closing)
{
	const char *text = secure_getenv(variable);
	char *list = text ? calloc(strlen(text) + 2, 1) : NULL, *end = list;
	int depth = 0;

	if (!list)
		return NULL;
	if (!strncmp(text, BOM, strlen(BOM)))
		text += strlen(BOM);
	for (; *text; text++) {
		if (strchr(opening, *text))
			depth++;
		else if (depth)
			depth -= !!strchr(closing, *text);
		else if (*text != ',' && !isspace((unsigned char)*text))
			*end++ = *text;
		else if (end > list && end[-1])
			end++;
	}
	if (*list)
		return list;
	free(list);
	return NULL;
}

/* Not fnmatch(), which may allocate. */
bool ktau_pattern_matches(const char *glob, const char *text, bool any_case)
{
	const char *after_star = NULL, *retry = NULL;

	while (*text) {
		if (*glob == '*') {
			after_star = ++glob;
			retry = text;
		} else if (*glob == '?' || *glob == *text ||
			   (any_case && *glob >= 'A' && *glob <= 'Z' && *glob - 'A' + 'a' == *text)) {
			glob++;
			text++;
		} else if (after_star) {
			glob = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return !glob[strspn(glob, "*")];
}

unsigned int ktau_patterns_depth(void)
{
	const char *text = secure_getenv("KTAU_DEPTH") ?: "";
	char *end;
	long depth = strtol(text, &end, 10);

	if (end[strspn(end, " \t\r\n")])
		return 0;
	if (end == text || depth > INT_MAX)
		return INT_MAX;
	return depth > 0 ? depth : 0;
}
