// SPDX-License-Identifier: MIT
/* What compilers add to the name of a function, each part after a dot. */
#include <string.h>

#include "wrap/functions/functions.h"

/* These mark a copy or a piece of a function. */
static const char *const clone_words[] = {
	"constprop", "isra", "part", "cold", "localalias", "specialized", "argprom", "argelim", NULL
};

/* These make the name of a local function unique, as a number alone does. */
static const char *const unique_words[] = { "lto_priv", "llvm", "__uniq", NULL };

/* Where the last part of @symbol starts, with its dot; or @length if it has only one. */
static size_t last_part(const char *symbol, size_t length)
{
	const char *dot = memrchr(symbol, '.', length);

	return dot && dot > symbol ? (size_t)(dot - symbol) : length;
}

static size_t without_number(const char *symbol, size_t length)
{
	size_t dot = last_part(symbol, length);

	return dot + 1 < length && dot + 1 + strspn(symbol + dot + 1, "0123456789") == length ?
	       dot : length;
}

/* The length without a last ".WORD" or ".WORD.NUMBER", for one of the @words. */
static size_t without_word(const char *symbol, size_t length, const char *const *words)
{
	size_t end = without_number(symbol, length), dot = last_part(symbol, end);

	for (; dot < end && *words; words++)
		if (strlen(*words) == end - dot - 1 && !strncmp(symbol + dot + 1, *words, end - dot - 1))
			return dot;
	return length;
}

/* The symbol table of a program has what it imports as NAME@VERSION. */
size_t ktau_fn_original_length(const char *symbol)
{
	size_t length = strcspn(symbol, "@"), shorter;

	while ((shorter = without_word(symbol, length, clone_words)) < length)
		length = shorter;
	return length;
}

size_t ktau_fn_name_length(const char *symbol)
{
	size_t length = strcspn(symbol, "@"), before;

	do {
		before = length;
		length = without_word(symbol, length, clone_words);
		length = without_word(symbol, length, unique_words);
	} while (length < before);

	/* A number after another word, as in "main._omp_fn.1", belongs to that word. */
	for (size_t stem = length; (before = without_number(symbol, stem)) < stem;) {
		stem = before;
		if (last_part(symbol, stem) == stem)
			return stem;
	}
	return length;
}
