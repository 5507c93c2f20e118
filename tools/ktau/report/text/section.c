// SPDX-License-Identifier: MIT
/* What the sections of the text report share: titles, last lines, and the base of shares. */
#include "print.h"
#include "util/table.h"

/* The overview leaves out what has less than one part in so many. */
#define MINOR_PARTS	100

void report_title(const struct report *r, const char *format, ...)
{
	g_autofree char *title = NULL;
	g_autofree char *rule = g_strnfill(PAGE_COLUMNS, '-');
	va_list args;

	va_start(args, format);
	title = g_strdup_vprintf(format, args);
	va_end(args);
	fputc('\n', r->out);
	if (!r->rows)
		fprintf(r->out, "%s\n", rule);
	paragraph(r->out, 0, 4, "%s", title);
}

void report_more(const struct report *r, unsigned int count, unsigned int shown, const char *what)
{
	if (count > shown)
		fprintf(r->out, "  ... and %u more %s (--all)\n", count - shown, what);
}

uint64_t report_whole_ns(const struct report *r, uint64_t ns, uint64_t idle_ns)
{
	return r->all ? ns : rd_minus(ns, idle_ns) ?: ns;
}

bool report_is_minor(const struct report *r, uint64_t ns, uint64_t whole_ns)
{
	return r->rows && ns < whole_ns / MINOR_PARTS;
}
