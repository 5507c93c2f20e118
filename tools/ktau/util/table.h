/* SPDX-License-Identifier: MIT */
/* Tables and paragraphs for 80 columns. All text may hold any bytes. */
#ifndef KTAU_TABLE_H
#define KTAU_TABLE_H

#include <stdio.h>

#include <glib.h>

#define PAGE_COLUMNS	80

/*
 * @headings are separated by "|", and each starts with its kind: "<" is a name, which may be
 * shortened as in shorten.h; "=" is a word, which is not; ">" is a number; "~" is a sentence, which
 * is wrapped and must come last. A column whose cells are all empty is left out.
 */
struct table *table_new(const char *headings);
/* One string for each column. They are copied, and NULL is empty. */
void table_row(struct table *table, ...);
/* Print it after an empty line, unless it has no rows, and free it. */
void table_print(struct table *table, FILE *out);

/* Wrapped at spaces. The first line is indented by @first, the others by @rest. */
void paragraph(FILE *out, unsigned int first, unsigned int rest, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

#endif /* KTAU_TABLE_H */
