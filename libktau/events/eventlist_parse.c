// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <urcu/compiler.h>

#include "base/error.h"
#include "base/sys.h"
#include "eventlist_parse.h"

#define DIGITS		"0123456789"
#define NAME_BYTES	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.$-" DIGITS
#define GLOB_BYTES	"*?[]!^"

struct parser {
	ktau_item_visitor *visit;
	void *context;
	size_t bytes;		/* read from files so far */
	unsigned int files;
	unsigned int depth;
	bool located;		/* the error names its file already */
};

static int parse_text(struct parser *p, const char *text, const char *path);

static bool skip_prefix(char **text, const char *prefix)
{
	if (strncmp(*text, prefix, strlen(prefix)))
		return false;
	*text += strlen(prefix);
	return true;
}

static enum rec_value take_value(char **text)
{
	skip_prefix(text, "KTAU_");
	if (skip_prefix(text, "INCL_"))
		return REC_VALUE_INCL;
	if (skip_prefix(text, "NUM_"))
		return REC_VALUE_NUM;
	skip_prefix(text, "EXCL_");
	return REC_VALUE_EXCL;
}

static int malformed(const struct ktau_item *item, const char *why)
{
	return ktau_fail(-EINVAL, "bad event '%.200s': %s", item->word, why);
}

static int take_address(struct ktau_item *item, const char *digits)
{
	size_t count = strspn(digits, DIGITS "abcdefABCDEF");

	if (!count || count > 16 || digits[count])
		return malformed(item, "an address is 0x and up to 16 hexadecimal digits");
	item->address = strtoull(digits, NULL, 16);
	return 0;
}

static int take_copy(struct ktau_item *item, char *tilde)
{
	size_t count = strspn(tilde + 1, DIGITS);

	if (count <= 9 && !tilde[1 + count])
		item->copy = strtoul(tilde + 1, NULL, 10);
	*tilde = '\0';
	return item->copy ? 0 : malformed(item, "~ takes the number of a copy, from 1");
}

static int check_name(struct ktau_item *item, const char *name)
{
	unsigned char odd = name[strspn(name, NAME_BYTES GLOB_BYTES)];

	if (!*name)
		return malformed(item,
				 "a name is missing; write NAME or MODULE:NAME, with no blank inside");
	if (odd >= 0x80)
		return malformed(item, "it has a character outside ASCII, which no name has");
	if (odd)
		return ktau_fail(-EINVAL,
				 "bad event '%.200s': unexpected '%c'; write bare names, apart by commas or blanks",
				 item->word, odd);
	item->glob |= !!strpbrk(name, "*?[");
	return 0;
}

/* Cut @text, a copy of the item's word, into its parts. */
static int split(struct ktau_item *item, char *text)
{
	char *colon, *tilde;
	int err;

	item->value = take_value(&text);
	if (skip_prefix(&text, "0x") || skip_prefix(&text, "0X"))
		return take_address(item, text);

	colon = strchr(text, ':');
	if (colon) {
		*colon = '\0';
		err = check_name(item, text);
		if (err)
			return err;
		/* As for modprobe, - and _ are the same. */
		for (char *at = text; *at && *at != '['; at++)
			*at = *at == '-' ? '_' : *at;
		item->module = text;
		text = colon + 1;
	}
	item->name = text;
	tilde = strchr(text, '~');
	err = tilde ? take_copy(item, tilde) : 0;
	return err ?: check_name(item, text);
}

static int parse_item(struct parser *p, const char *start, size_t length)
{
	char word[KTAU_ITEM_MAX], parts[KTAU_ITEM_MAX];
	struct ktau_item item = { .word = word };

	if (length >= sizeof(word))
		return ktau_fail(-EINVAL, "bad event '%.40s...': no name is %zu bytes long", start,
				 length);
	memcpy(word, start, length);
	word[length] = '\0';
	memcpy(parts, word, length + 1);
	return split(&item, parts) ?: p->visit(p->context, &item);
}

static int cannot_read(const char *path, int err)
{
	return ktau_fail(-err, "cannot read the event list '%.200s': %s%s", path,
			 ktau_strerror(err),
			 err == ENOENT ? " (within a longer list, a blank or a comma ends the name)" : "");
}

static int check_text(const char *path, const char *text, size_t size)
{
	if (size >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2)))
		return ktau_fail(-EINVAL, "the event list '%.200s' is in UTF-16: save it as UTF-8",
				 path);
	if (memchr(text, '\0', size))
		return ktau_fail(-EINVAL,
				 "the event list '%.200s' has NUL bytes, so it is binary or UTF-16: save it as plain UTF-8 text",
				 path);
	return 0;
}

/* It may be a pipe, so its size is not known. The caller frees @text, even after an error. */
static int read_all(struct parser *p, int fd, const char *path, char **text)
{
	size_t size = 0, room = 0;
	long got;

	do {
		if (size == room) {
			char *bigger;

			room = 2 * room ?: 4096;
			bigger = realloc(*text, room + 1);
			if (!bigger)
				return cannot_read(path, ENOMEM);
			*text = bigger;
		}
		got = TEMP_FAILURE_RETRY(syscall(SYS_read, fd, *text + size, room - size));
		if (got < 0)
			return cannot_read(path, errno);
		size += got;
		p->bytes += got;
	} while (got && p->bytes <= KTAU_LIST_MAX_BYTES);

	(*text)[size] = '\0';
	if (check_text(path, *text, size))
		return -EINVAL;
	if (got)
		return ktau_fail(-E2BIG, "'%.200s' takes the event list past its limit of %d MiB",
				 path, KTAU_LIST_MAX_BYTES >> 20);
	return 0;
}

/* System calls are made directly, so that no I/O wrapper takes them for the program's. */
static int parse_file(struct parser *p, const char *path)
{
	char *text = NULL;
	int fd, err;

	if (p->depth == KTAU_LIST_MAX_DEPTH)
		return ktau_fail(-E2BIG,
				 "event lists nest more than %d deep at '%.200s': does it name itself?",
				 KTAU_LIST_MAX_DEPTH, path);
	if (++p->files > KTAU_LIST_MAX_FILES)
		return ktau_fail(-E2BIG, "an event list can read at most %d files",
				 KTAU_LIST_MAX_FILES);

	fd = TEMP_FAILURE_RETRY(syscall(SYS_openat, AT_FDCWD, path,
					O_RDONLY | O_CLOEXEC | O_NOCTTY));
	if (fd < 0)
		return cannot_read(path, errno);
	err = read_all(p, fd, path, &text);
	syscall(SYS_close, fd);

	p->depth++;
	if (!err && text)
		err = parse_text(p, text, path);
	p->depth--;
	free(text);
	return err;
}

/* A relative name within the file @parent starts from that file's directory. */
static int parse_include(struct parser *p, const char *name, size_t length, const char *parent)
{
	const char *slash = parent && *name != '/' ? strrchr(parent, '/') : NULL;
	int directory = slash ? slash + 1 - parent : 0;
	char *path;
	int err;

	if (!length)
		return ktau_fail(-EINVAL, "bad event '@': write @FILE, with no blank inside");
	if (length >= PATH_MAX)
		return cannot_read(name, ENAMETOOLONG);
	if (asprintf(&path, "%.*s%.*s", directory, slash ? parent : "", (int)length, name) < 0)
		return cannot_read(name, ENOMEM);
	err = parse_file(p, path);
	free(path);
	return err;
}

/* The bytes of the separator at @text, or 0. Editors and web pages add the invisible ones. */
static size_t separator(const char *text)
{
	static const char *const invisible[] = { "\ufeff", "\u00a0", "\u200b", "\u202f", "\u3000" };

	if (*text == ',' || *text == ' ' || (*text >= '\t' && *text <= '\r'))
		return 1;
	for (size_t i = 0; (*text & 0x80) && i < CAA_ARRAY_SIZE(invisible); i++) {
		if (!strncmp(text, invisible[i], strlen(invisible[i])))
			return strlen(invisible[i]);
	}
	return 0;
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (text[length] && !separator(text + length) && (text[length] != '#' || *text == '@'))
		length++;
	return length;
}

static int locate(struct parser *p, int err, const char *path, unsigned int line)
{
	if (!path || p->located)
		return err;
	p->located = true;
	return ktau_fail(err, "%.120s:%u: %s", path, line, ktau_last_error());
}

static int parse_text(struct parser *p, const char *text, const char *path)
{
	unsigned int line = 1;
	size_t length;
	int err;

	for (; *text; text += length) {
		line += *text == '\n' || (*text == '\r' && text[1] != '\n');
		length = *text == '#' ? strcspn(text, "\r\n") : separator(text);
		if (length)
			continue;

		length = word_length(text);
		if (*text == '@')
			err = parse_include(p, text + 1, length - 1, path);
		else
			err = parse_item(p, text, length);
		if (err)
			return locate(p, err, path, line);
	}
	return 0;
}

int ktau_list_parse(const char *text, ktau_item_visitor *visit, void *context)
{
	struct parser p = { .visit = visit, .context = context };

	/*
	 * Try the whole text as one path, so that "@$HOME/list" works even if it has blanks or
	 * commas.
	 */
	if (*text == '@' && !ktau_sys(faccessat, AT_FDCWD, text + 1, F_OK))
		return parse_file(&p, text + 1);
	return parse_text(&p, text, NULL);
}
