// SPDX-License-Identifier: MIT
/*
 * The scoped name within a symbol, for filters. A demangler would allocate, and
 * gives return types, arguments and parameters that a pattern should not need.
 * The grammar is that of the Itanium C++ ABI, section 5.1.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/functions.h"
#include "wrap/functions/functions.h"

struct name {
	char *text;
	size_t size;
	size_t used;
	const char *last;	/* the innermost scope, which names its constructors */
	int last_length;
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static void add_scope(struct name *name, const char *prefix, const char *text, int length)
{
	size_t room = name->size - name->used;
	size_t wanted = snprintf(name->text + name->used, room, "%s%s%.*s",
				 name->used ? "::" : "", prefix, length, text);

	name->used += wanted < room ? wanted : room - 1;
	name->last = text;
	name->last_length = length;
}

static void add_word(struct name *name, const char *word)
{
	add_scope(name, "", word, strlen(word));
}

/* A length and that many bytes. Returns where they start, and moves *@at past them. */
static const char *take_identifier(const char **at)
{
	size_t length = 0;

	for (; is_digit(**at); ++*at)
		length = length < KTAU_REGION_NAME_MAX ? length * 10 + **at - '0' : length;
	length = strnlen(*at, length);
	*at += length;
	return *at - length;
}

static const char *skip_past(const char *at, char end)
{
	at = strchrnul(at, end);
	return at + !!*at;
}

static const char *skip_bracket(const char *at);

/* From just past its L: a type and a value, whose digits are not the length of anything. */
static const char *skip_literal(const char *at)
{
	if (*at == 'N')
		return skip_past(skip_bracket(at + 1), 'E');
	if (at[0] == 'S' && at[1] == 't')
		at += 2;
	take_identifier(&at);
	return skip_past(at, 'E');
}

/* One token within brackets. *@depth follows the brackets that it opens or closes. */
static const char *skip_token(const char *at, int *depth)
{
	if (is_digit(*at)) {
		take_identifier(&at);
		return at;
	}
	if (is_one_of(*at, "SD") && at[1] >= 'a' && at[1] <= 'z') {
		*depth += at[0] == 'D' && at[1] == 't';
		return at + 2;
	}
	if (at[0] == 'D' && at[1] == 'T') {
		++*depth;
		return at + 2;
	}
	if (is_one_of(*at, "STA"))
		return skip_past(at, '_');
	if (at[0] == 'L' && !is_one_of(at[1], "_Z"))
		return skip_literal(at + 1);
	*depth += is_one_of(*at, "IJXNFLZ") - (*at == 'E');
	return at + 1;
}

/* From within a bracket to just past its E. */
static const char *skip_bracket(const char *at)
{
	for (int depth = 1; *at && depth;)
		at = skip_token(at, &depth);
	return at;
}

static void add_standard(struct name *name, char code)
{
	static const char codes[] = "absiod";
	static const char *const classes[] = {
		"allocator", "basic_string", "basic_string", "basic_istream", "basic_ostream",
		"basic_iostream",
	};

	add_word(name, "std");
	if (is_one_of(code, codes))
		add_word(name, classes[strchr(codes, code) - codes]);
}

/* One part of a name. Returns where the next starts, or NULL if none can follow. */
static const char *add_part(struct name *name, const char *at)
{
	if (is_digit(*at)) {
		const char *text = take_identifier(&at);

		if (strncmp(text, "_GLOBAL__N", 10))
			add_scope(name, "", text, at - text);
		return at;
	}
	if (at[0] == 'S' && is_one_of(at[1], "tabsiod")) {
		add_standard(name, at[1]);
		return at + 2;
	}
	if (is_one_of(at[0], "CD") && is_one_of(at[1], "012345I"))
		add_scope(name, *at == 'D' ? "~" : "", name->last, name->last_length);
	else if (at[0] == 'U' && at[1] == 'l')
		add_word(name, "lambda");
	else if (*at >= 'a' && *at <= 'z')
		add_word(name, "operator");
	return NULL;
}

static void add_nested(struct name *name, const char *at)
{
	at += strspn(at, "rVKRO");
	while (at && *at && *at != 'E') {
		if (*at == 'I') {
			at = skip_bracket(at + 1);
		} else if (*at == 'B') {
			at++;
			take_identifier(&at);
		} else {
			at = *at == 'L' ? at + 1 : add_part(name, at);
		}
	}
}

/* What is local to a function, such as a lambda, goes by the name of that function. */
static void add_mangled(struct name *name, const char *at)
{
	at += strspn(at, "ZL");
	if (*at == 'N') {
		add_nested(name, at + 1);
		return;
	}
	if (at[0] == 'S' && at[1] == 't')
		at = add_part(name, at);
	if (at)
		add_part(name, at + (*at == 'L'));
}

void ktau_fn_plain_name(const char *symbol, char *text, size_t size)
{
	struct name name = { .text = text, .size = size, .last = "" };
	const char *infix = strstr(symbol, FN_FORTRAN_INFIX);
	size_t length = strlen(symbol), prefix = strlen(FN_FORTRAN_PREFIX);

	*text = '\0';
	if (!strncmp(symbol, "_Z", 2)) {
		add_mangled(&name, symbol + 2);
	} else if (infix && !strncmp(symbol, FN_FORTRAN_PREFIX, prefix) && infix > symbol + prefix) {
		add_scope(&name, "", symbol + prefix, infix - symbol - prefix);
		add_word(&name, infix + strlen(FN_FORTRAN_INFIX));
	} else {
		/* Fortran adds an underscore to the name of an external procedure. */
		add_scope(&name, "", symbol, length - (length && symbol[length - 1] == '_'));
	}
}
