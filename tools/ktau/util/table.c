// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <string.h>

#include "shorten.h"
#include "table.h"
#include "text.h"

#define MAX_COLUMNS	12
#define GAP		2	/* before each column */
#define MIN_NAME	10
#define MIN_SENTENCE	34

struct table {
	char kinds[MAX_COLUMNS];
	unsigned int widths[MAX_COLUMNS];	/* 0 while all of its cells are empty */
	unsigned int nr_columns;
	GPtrArray *cells;			/* the headings first; safe, but for those of names */
	GStringChunk *strings;			/* of the cells; many may hold one long name */
};

static bool is_unit(const char *word)
{
	size_t length = strcspn(word, " ,;)");

	return (length == 1 && *word == 's') ||
	       (length == 2 && strchr("num", *word) && word[1] == 's');
}

/* Where to end a line that starts at @text: after a word, or in a table after a late clause. */
static const char *find_break(const char *text, unsigned int columns, bool in_table)
{
	const char *end = text, *word = NULL, *clause = NULL;

	for (unsigned int used = 0; *end; end = g_utf8_next_char(end)) {
		char one[8] = "";

		if (*end == ' ' && end > text && !is_unit(end + 1) && (in_table || end[1] != '('))
			word = end;
		if (word == end && used > columns / 3 && (strchr(",;", end[-1]) || end[1] == '('))
			clause = end;
		used += text_width(g_utf8_strncpy(one, end, 1));
		if (used > columns && end > text)
			return (in_table ? clause : NULL) ?: word ?: end;
	}
	return end;
}

static void pad(GString *line, unsigned int columns)
{
	while (columns--)
		g_string_append_c(line, ' ');
}

/* Print what @line holds and then @safe, with further lines indented by @indent. */
static void wrap(FILE *out, GString *line, const char *safe, unsigned int indent, bool in_table)
{
	do {
		unsigned int used = text_width(line->str);
		const char *end = find_break(safe, PAGE_COLUMNS - MIN(used, PAGE_COLUMNS), in_table);

		g_string_append_len(line, safe, end - safe);
		fprintf(out, "%s\n", g_strchomp(line->str));
		pad(g_string_truncate(line, 0), indent);
		safe = end + (*end == ' ');
	} while (*safe);
}

void paragraph(FILE *out, unsigned int first, unsigned int rest, const char *format, ...)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree char *safe = NULL;
	va_list args;

	va_start(args, format);
	g_string_vprintf(line, format, args);
	va_end(args);
	safe = text_safe(line->str);
	pad(g_string_truncate(line, 0), first);
	wrap(out, line, safe, rest, false);
}

struct table *table_new(const char *headings)
{
	g_auto(GStrv) parts = g_strsplit(headings, "|", MAX_COLUMNS);
	struct table *table = g_new0(struct table, 1);

	table->cells = g_ptr_array_new();
	table->strings = g_string_chunk_new(1024);
	for (char **part = parts; *part; part++) {
		g_autofree char *safe = text_safe(*part + 1);

		table->kinds[table->nr_columns++] = **part;
		g_ptr_array_add(table->cells, g_string_chunk_insert(table->strings, safe));
	}
	return table;
}

void table_row(struct table *table, ...)
{
	va_list args;

	va_start(args, table);
	for (unsigned int i = 0; i < table->nr_columns; i++) {
		const char *bytes = va_arg(args, const char *) ?: "";
		bool is_name = table->kinds[i] == '<';
		g_autofree char *cell = is_name ? text_cut(bytes, PAGE_COLUMNS) : text_safe(bytes);
		unsigned int width = text_width(cell);

		if (width)
			table->widths[i] = MAX(MAX(table->widths[i], width),
					       text_width(table->cells->pdata[i]));
		g_ptr_array_add(table->cells, is_name ? g_string_chunk_insert_const(table->strings, bytes) :
							g_string_chunk_insert(table->strings, cell));
	}
	va_end(args);
}

/* Narrow the widest column of names until the table fits the page. */
static void fit_page(struct table *table)
{
	for (;;) {
		unsigned int total = 0, *widest = NULL;

		for (unsigned int i = 0; i < table->nr_columns; i++) {
			unsigned int *width = &table->widths[i];

			*width = MIN(*width, table->kinds[i] == '~' ? MIN_SENTENCE : PAGE_COLUMNS);
			total += *width ? GAP + *width : 0;
			if (table->kinds[i] == '<' && *width > (widest ? *widest : MIN_NAME))
				widest = width;
		}
		if (total <= PAGE_COLUMNS || !widest)
			return;
		(*widest)--;
	}
}

static void shorten_column(struct table *table, unsigned int column)
{
	size_t count = table->cells->len / table->nr_columns;
	struct short_name *names = g_new(struct short_name, count);
	void **cells = table->cells->pdata + column;

	for (size_t i = 0; i < count; i++)
		names[i] = (struct short_name){ cells[i * table->nr_columns], table->widths[column], NULL };
	shorten_apart(names, count);
	for (size_t i = 0; i < count; i++) {
		cells[i * table->nr_columns] = g_string_chunk_insert(table->strings, names[i].text);
		g_free(names[i].text);
	}
	g_free(names);
}

static void print_row(const struct table *table, FILE *out, char **cells)
{
	g_autoptr(GString) line = g_string_new(NULL);
	const char *sentence = "";

	for (unsigned int i = 0; i < table->nr_columns; i++) {
		g_autofree char *name = NULL;

		if (!table->widths[i])
			continue;
		pad(line, GAP);
		if (table->kinds[i] == '~') {
			sentence = cells[i];
		} else if (table->kinds[i] != '>') {
			name = text_fit(cells[i], table->widths[i]);
			g_string_append(line, name);
		} else {
			pad(line, table->widths[i] - MIN(text_width(cells[i]), table->widths[i]));
			g_string_append(line, cells[i]);
		}
	}
	wrap(out, line, sentence, text_width(line->str) + GAP, true);
}

void table_print(struct table *table, FILE *out)
{
	if (table->cells->len > table->nr_columns) {
		fit_page(table);
		for (unsigned int i = 0; i < table->nr_columns; i++)
			if (table->kinds[i] == '<' && table->widths[i])
				shorten_column(table, i);
		fputc('\n', out);
		for (unsigned int i = 0; i < table->cells->len; i += table->nr_columns)
			print_row(table, out, (char **)&table->cells->pdata[i]);
	}
	g_ptr_array_unref(table->cells);
	g_string_chunk_free(table->strings);
	g_free(table);
}
