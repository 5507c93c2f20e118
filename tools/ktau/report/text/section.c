// SPDX-License-Identifier: MIT
/* What all sections of a report share. */
#include <fnmatch.h>
#include <string.h>

#include "print.h"
#include "util/table.h"

void report_title(const struct report *r, const char *format, ...)
{
	g_autofree char *title = NULL;
	g_autofree char *rule = g_strnfill(PAGE_COLUMNS, '-');
	va_list args;

	va_start(args, format);
	title = g_strdup_vprintf(format, args);
	va_end(args);
	fprintf(r->out, "\n%s\n", rule);
	paragraph(r->out, 0, 4, "%s", title);
}

unsigned int report_limit(const struct report *r, unsigned int count, unsigned int usual)
{
	/* A line that says "1 more" might as well show it. */
	return r->all || count <= usual + 1 ? count : usual;
}

void report_more(const struct report *r, unsigned int count, unsigned int shown, const char *what)
{
	if (count > shown)
		fprintf(r->out, "  ... and %u more %s (--all)\n", count - shown, what);
}

bool report_wants(const struct report *r, const char *region_name)
{
	return !r->region_glob || !strcmp(r->region_glob, region_name) ||
	       !fnmatch(r->region_glob, region_name, 0);
}
