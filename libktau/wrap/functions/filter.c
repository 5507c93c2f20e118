// SPDX-License-Identifier: MIT
/* KTAU_INCLUDE, KTAU_EXCLUDE and KTAU_DEPTH: which functions get a region. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/functions.h"
#include "wrap/functions/functions.h"

#define BOM	"\xef\xbb\xbf"

unsigned int ktau_fn_max_depth = INT_MAX;

/* Patterns, each with a NUL after it, up to an empty one; or NULL. */
static char *include, *exclude;
static bool any_asked, any_included;

/* Not fnmatch(), which may allocate. */
static bool glob_matches(const char *glob, const char *text, bool any_case)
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

/* The names that a function goes by. */
struct spellings {
	const char *symbol;
	const char *name;	/* without suffixes */
	const char *plain;
	const char *fortran;	/* a procedure without its module, or NULL */
};

static bool list_matches(const char *list, const struct spellings *all)
{
	for (; *list; list += strlen(list) + 1)
		if (glob_matches(list, all->plain, all->fortran) ||
		    glob_matches(list, all->symbol, false) || glob_matches(list, all->name, false) ||
		    (all->fortran && glob_matches(list, all->fortran, true)))
			return true;
	return false;
}

static const char *fortran_name(const char *name, const char *plain)
{
	const char *infix = strstr(name, FN_FORTRAN_INFIX);

	if (infix && !strncmp(name, FN_FORTRAN_PREFIX, strlen(FN_FORTRAN_PREFIX)))
		return infix + strlen(FN_FORTRAN_INFIX);
	return *name && name[strlen(name) - 1] == '_' ? plain : NULL;
}

bool ktau_fn_selected(const char *symbol, const char *name)
{
	static char plain[1024];
	struct spellings all = { symbol, name, plain, NULL };

	if (!include && !exclude)
		return true;

	ktau_fn_plain_name(name, plain, sizeof(plain));
	all.fortran = fortran_name(name, plain);
	any_asked = true;
	if (include && !list_matches(include, &all))
		return false;
	any_included = true;
	return !exclude || !list_matches(exclude, &all);
}

/* Names may be pasted from a report: what they have in brackets is left out. */
static char *list_read(const char *variable)
{
	const char *text = secure_getenv(variable);
	char *list = text ? calloc(strlen(text) + 2, 1) : NULL, *end = list;
	int depth = 0;

	if (!list)
		return NULL;
	if (!strncmp(text, BOM, strlen(BOM)))
		text += strlen(BOM);
	for (; *text; text++) {
		if (strchr("(<[", *text))
			depth++;
		else if (depth)
			depth -= !!strchr(")>]", *text);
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

static void depth_read(void)
{
	const char *text = secure_getenv("KTAU_DEPTH") ?: "";
	char *end;
	long depth = strtol(text, &end, 10);
	bool only_a_number = !end[strspn(end, " \t\r\n")];

	if (only_a_number && end == text)
		return;
	if (only_a_number && depth > 0)
		ktau_fn_max_depth = depth < INT_MAX ? depth : INT_MAX;
	else
		fputs("ktau: KTAU_DEPTH must be a whole number from 1 up; ignoring it\n", stderr);
}

__attribute__((constructor(101))) static void filter_start(void)
{
	int saved_errno = errno;

	include = list_read("KTAU_INCLUDE");
	exclude = list_read("KTAU_EXCLUDE");
	depth_read();
	errno = saved_errno;
}

__attribute__((destructor)) static void filter_end(void)
{
	if (any_asked && !any_included) {
		ktau_own_begin();
		fputs("ktau: no function that was called matches --include (KTAU_INCLUDE); run without it to see the names\n",
		      stderr);
		ktau_own_end();
	}
}
