// SPDX-License-Identifier: MIT
/* KTAU_INCLUDE, KTAU_EXCLUDE and KTAU_DEPTH: which functions get a region. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "format/functions.h"
#include "wrap/functions/functions.h"
#include "wrap/functions/patterns.h"

unsigned int ktau_fn_max_depth = INT_MAX;

/* As ktau_patterns_read() gives them. */
static char *include, *exclude;
static bool any_asked, any_included;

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
		if (ktau_pattern_matches(list, all->plain, all->fortran) ||
		    ktau_pattern_matches(list, all->symbol, false) ||
		    ktau_pattern_matches(list, all->name, false) ||
		    (all->fortran && ktau_pattern_matches(list, all->fortran, true)))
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

__attribute__((constructor(101))) static void filter_start(void)
{
	int saved_errno = errno;
	unsigned int depth = ktau_patterns_depth();

	include = ktau_patterns_read("KTAU_INCLUDE", "(<[", ")>]");
	exclude = ktau_patterns_read("KTAU_EXCLUDE", "(<[", ")>]");
	if (depth)
		ktau_fn_max_depth = depth;
	else
		fputs("ktau: KTAU_DEPTH must be a whole number from 1 up; ignoring it\n", stderr);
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
