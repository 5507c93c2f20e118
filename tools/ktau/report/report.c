// SPDX-License-Identifier: MIT
/* The options that all forms of the report obey. */
#include <fnmatch.h>
#include <string.h>

#include "report.h"

unsigned int report_limit(const struct report *r, unsigned int count, unsigned int usual)
{
	usual = MIN(usual, r->rows ?: usual);
	/* A line that says "1 more" might as well show it. */
	return r->all || count <= usual + 1 ? count : usual;
}

bool report_wants(const struct report *r, const char *region_name)
{
	return !r->region_glob || !strcmp(r->region_glob, region_name) ||
	       !fnmatch(r->region_glob, region_name, 0);
}
