// SPDX-License-Identifier: GPL-2.0
/* Each line of the input is a symbol, a path or any other name. The first is also a pattern. */
#include <fnmatch.h>
#include <string.h>

#include "analysis/analysis.h"
#include "export/tau/tau_names.h"
#include "fuzz.h"
#include "unwind/names.h"
#include "util/shorten.h"
#include "util/text.h"
#include "wrap/functions/functions.h"
#include "wrap/functions/patterns.h"

#define MAX_NAMES	8

/* With less room, the library gives the start of the same name. */
static void check_library_names(const char *symbol, size_t room)
{
	g_autofree char *cut = g_malloc(room);
	char whole[1024];

	g_assert(ktau_fn_name_length(symbol) <= ktau_fn_original_length(symbol));
	g_assert(ktau_fn_original_length(symbol) <= strlen(symbol));
	ktau_fn_plain_name(symbol, whole, sizeof(whole));
	ktau_fn_plain_name(symbol, cut, room);
	g_assert(g_str_has_prefix(whole, cut) && strlen(cut) == MIN(strlen(whole), room - 1));
}

static void check_tool_names(const char *symbol)
{
	g_autofree char *plain = plain_symbol(symbol), *shown = demangle(symbol);
	g_autofree char *groups = tau_groups(TAU_REGION, symbol, false);

	g_assert(g_str_has_prefix(symbol, plain) && !*symbol == !*plain);
	g_assert(*symbol == '_' || !strcmp(shown, symbol));
	g_assert(*groups && !strchr(groups, '"'));
	fuzz_check_text(groups, "");
	is_library_module(symbol);
	is_library_file(symbol);
	is_library_function(shown, symbol);
	is_go_library_function(symbol);
	is_reserved_symbol(symbol);
}

static void check_texts(const char *name, unsigned int columns)
{
	g_autofree char *valid = text_valid(name), *safe = text_safe(name), *again = text_safe(safe);
	g_autofree char *fitted = text_fit(name, columns);

	g_assert(g_utf8_validate(valid, -1, NULL));
	g_assert(!g_utf8_validate(name, -1, NULL) || !strcmp(valid, name));
	g_assert_cmpstr(again, ==, safe);
	fuzz_check_text(safe, "");
	fuzz_check_text(fitted, "");
	g_assert_cmpuint(text_width(fitted), ==, columns);
}

static void check_shortened(char **lines, unsigned int columns)
{
	struct short_name names[MAX_NAMES];
	size_t count = g_strv_length(lines);

	for (size_t i = 0; i < count; i++)
		names[i] = (struct short_name){ lines[i], columns, NULL };
	shorten_apart(names, count);
	for (size_t i = 0; i < count; i++) {
		fuzz_check_text(names[i].text, "");
		g_assert_cmpuint(text_width(names[i].text), <=, columns);
		for (size_t j = 0; j < i; j++)
			g_assert(!strcmp(lines[i], lines[j]) == !strcmp(names[i].text, names[j].text));
	}
	for (size_t i = 0; i < count; i++)
		g_free(names[i].text);
}

/* The library's patterns have no sets. */
static void check_pattern(const char *glob, const char *name)
{
	bool matches = ktau_pattern_matches(glob, name, false);

	g_assert(strchr(glob, '[') || matches == !fnmatch(glob, name, FNM_NOESCAPE));
	g_assert(ktau_pattern_matches(glob, name, true) || !matches);
}

void fuzz_one(const char *data, size_t size)
{
	g_auto(GStrv) lines = g_strsplit(data, "\n", MAX_NAMES);

	for (char **line = lines; *line; line++) {
		check_library_names(*line, 1 + size % 64);
		check_tool_names(*line);
		check_texts(*line, 1 + size % 64);
		check_pattern(*lines, *line);
	}
	check_shortened(lines, 8 + size % 64);
}
