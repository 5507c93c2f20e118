// SPDX-License-Identifier: MIT
/* The title and the last line of a section of the text report. */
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

void report_more(const struct report *r, unsigned int count, unsigned int shown, const char *what)
{
	if (count > shown)
		fprintf(r->out, "  ... and %u more %s (--all)\n", count - shown, what);
}
