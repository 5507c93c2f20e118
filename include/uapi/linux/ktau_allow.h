/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The syntax of the allow list. The module and the ktau program both read it with this code, so
 * they agree on every text.
 *
 * Words are apart by blanks, commas or line ends, and # starts a comment. A word is
 * KTAU_ALLOW_ALL, or a pattern: NAME or MODULE:NAME, in which *, ? and [SET] are wildcards.
 */
#ifndef _UAPI_LINUX_KTAU_ALLOW_H
#define _UAPI_LINUX_KTAU_ALLOW_H

#include <linux/ktau.h>

#ifdef __KERNEL__
#include <linux/string.h>
#else
#include <stdbool.h>
#include <string.h>
#endif

/* No function has this name. */
#define KTAU_ALLOW_ALL		"all-functions"

#define KTAU_ALLOW_BOM		"\xef\xbb\xbf"
#define KTAU_ALLOW_DIGITS	"0123456789"
#define KTAU_ALLOW_ALNUM	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" KTAU_ALLOW_DIGITS
#define KTAU_ALLOW_NAME_BYTES	KTAU_ALLOW_ALNUM "_.$"

/* A position in a list. The last word that was found has @length bytes, and is on @line. */
struct ktau_allow_scan {
	const char *word;
	size_t length;
	unsigned int line;
	const char *end;
};

/* @text has @length bytes, and a NUL after them. */
static inline struct ktau_allow_scan ktau_allow_begin(const char *text, size_t length)
{
	return (struct ktau_allow_scan){ .word = text, .line = 1, .end = text + length };
}

static inline size_t ktau_allow_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? 0 : strlen(prefix);
}

/* The bytes of the separator at @text, or 0. Web pages and input methods give the wide blanks. */
static inline size_t ktau_allow_separator(const char *text)
{
	if (*text == ',' || *text == ' ' || (*text >= '\t' && *text <= '\r'))
		return 1;
	return ktau_allow_prefix(text, "\xc2\xa0") ?: ktau_allow_prefix(text, "\xe2\x80\xaf") ?:
	       ktau_allow_prefix(text, "\xe3\x80\x80");
}

/* Move to the next word. Returns false at the end. */
static inline bool ktau_allow_next(struct ktau_allow_scan *scan)
{
	const char *at = scan->word + scan->length;
	size_t skip;

	for (; at < scan->end; at += skip) {
		scan->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
		skip = *at == '#' ? strcspn(at, "\r\n") : ktau_allow_separator(at);
		skip = skip ?: ktau_allow_prefix(at, KTAU_ALLOW_BOM);
		if (!skip)
			break;
	}
	scan->word = at;
	while (at < scan->end && *at != '#' && !ktau_allow_separator(at))
		at++;
	scan->length = at - scan->word;
	return scan->length;
}

static inline bool ktau_allow_is(const struct ktau_allow_scan *scan, const char *word)
{
	return scan->length == strlen(word) && !memcmp(scan->word, word, scan->length);
}

static inline const char *ktau_allow_bad_byte(unsigned char byte)
{
	if (byte >= 0x80)
		return "it has a character outside ASCII; type the name again";
	if (byte == '/')
		return "only # starts a comment, and no name has a slash";
	if (byte == '"' || byte == '\'' || byte == '`')
		return "write names without quotes";
	if (byte == ';')
		return "put commas or blanks between names, and # before a comment";
	return "a pattern is NAME or MODULE:NAME, of letters, digits, _ and the wildcards *, ? and [SET]";
}

/* Check a module or a name, and add its letters and digits outside brackets to @letters. */
static inline const char *ktau_allow_check_part(const char *at, const char *end, bool module,
						unsigned int *letters)
{
	if (at == end)
		return "a name is missing; write MODULE:NAME with no blank inside";
	if (strchr(module ? ".$-" : ".$" KTAU_ALLOW_DIGITS, *at))
		return "no name starts like that; give a function's name, not its address or a number";
	for (; at < end; at++) {
		if (*at == '[') {
			size_t members;

			at += 1 + (at[1] == '!');
			members = strspn(at, KTAU_ALLOW_NAME_BYTES "-");
			at += members;
			if (!members || *at != ']')
				return "write a set as [abc], [a-z] or [!abc]";
		} else if (strchr(KTAU_ALLOW_ALNUM, *at)) {
			++*letters;
		} else if (!strchr(module ? "_-*?" : "_.$*?", *at)) {
			return ktau_allow_bad_byte(*at);
		}
	}
	return NULL;
}

static inline const char *ktau_allow_check_word(const struct ktau_allow_scan *scan)
{
	const char *word = scan->word, *end = word + scan->length, *why = NULL;
	const char *colon = memchr(word, ':', scan->length);
	unsigned int letters = 0;

	if (memchr(word, '\0', scan->length) || ktau_allow_prefix(word, "\xff\xfe") ||
	    ktau_allow_prefix(word, "\xfe\xff"))
		return "the file is UTF-16 or binary; save it as plain UTF-8 text";
	if (ktau_allow_is(scan, KTAU_ALLOW_ALL))
		return NULL;
	if (colon)
		why = ktau_allow_check_part(word, colon, true, &letters);
	why = why ?: ktau_allow_check_part(colon ? colon + 1 : word, end, false, &letters);
	if (!why && letters < 2)
		return "a pattern needs two letters or digits outside brackets; to allow every function, write "
		       KTAU_ALLOW_ALL;
	return why;
}

/* Returns NULL if the whole list fits the syntax. Else returns why not, with @scan at that word. */
static inline const char *ktau_allow_check(struct ktau_allow_scan *scan)
{
	const char *why = NULL;

	while (!why && ktau_allow_next(scan))
		why = ktau_allow_check_word(scan);
	return why;
}

/* Reduce @text to its words, with a newline between them. Returns the new length. */
static inline size_t ktau_allow_strip(char *text, size_t length)
{
	struct ktau_allow_scan scan = ktau_allow_begin(text, length);
	size_t kept = 0;

	while (ktau_allow_next(&scan)) {
		if (kept)
			text[kept++] = '\n';
		memmove(text + kept, scan.word, scan.length);
		kept += scan.length;
	}
	text[kept] = '\0';
	return kept;
}

#endif /* _UAPI_LINUX_KTAU_ALLOW_H */
