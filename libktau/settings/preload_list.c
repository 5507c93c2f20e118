// SPDX-License-Identifier: MIT
/* KTAU's entries in LD_PRELOAD. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/sys.h"
#include "preload.h"

#define SEPARATORS	": "

struct item {
	const char *start;
	size_t length;
};

static bool next_item(struct item *item)
{
	if (!item->start)
		return false;
	item->start += item->length;
	item->start += strspn(item->start, SEPARATORS);
	item->length = strcspn(item->start, SEPARATORS);
	return item->length;
}

#define for_each_item(item, list)	for (struct item item = { list, 0 }; next_item(&(item));)

static bool is_named(const struct item *item, const char *prefix)
{
	const char *slash = memrchr(item->start, '/', item->length);

	return !strncmp(slash ? slash + 1 : item->start, prefix, strlen(prefix));
}

static bool is_ours(const struct item *item)
{
	return is_named(item, "libktau.") || is_named(item, "libktau-");
}

bool ktau_preload_has_ours(const char *list)
{
	for_each_item(item, list) {
		if (is_ours(&item))
			return true;
	}
	return false;
}

/* Like the new program, access() has no capabilities unless the user is root. */
static __attribute__((noinline)) bool is_readable(const struct item *item)
{
	char path[item->length + 1];
	long err;

	*(char *)mempcpy(path, item->start, item->length) = '\0';
	/* Only the loader knows what a bare name or a token stands for. */
	if (!strchr(path, '/') || strchr(path, '$'))
		return true;
	err = ktau_sys(faccessat, AT_FDCWD, path, R_OK);
	return !err || err == -EPERM;
}

bool ktau_preload_is_readable(const char *list)
{
	for_each_item(item, list) {
		if (is_ours(&item) && !is_readable(&item))
			return false;
	}
	return true;
}

/* What does no harm stays, since the program's children may be able to load it. */
static bool may_stay(const struct item *item, enum rec_program_reason reason)
{
	if (reason == REC_PROGRAM_OTHER_LIBC && is_named(item, KTAU_STUB_PREFIX))
		return true;
	return !is_ours(item) || reason == REC_PROGRAM_WRAPPED || reason == REC_PROGRAM_STATIC ||
	       reason == REC_PROGRAM_SET_ID || reason == REC_PROGRAM_ENVIRONMENT;
}

bool ktau_preload_strip(char *out, const char *list, enum rec_program_reason reason)
{
	bool stripped = false;
	char *end = out;

	for_each_item(item, list) {
		if (!may_stay(&item, reason)) {
			stripped = true;
			continue;
		}
		if (end != out)
			*end++ = ':';
		end = mempcpy(end, item.start, item.length);
	}
	*end = '\0';
	return stripped;
}

struct rec_program ktau_preload_note(const char *list, const char *path,
				     enum rec_program_reason reason)
{
	struct rec_program note = { .reason = reason, .flags = REC_PROGRAM_ONLY_LIBKTAU };
	const char *name = basename(path);

	for_each_item(item, list) {
		if (is_named(&item, "libktau-") && !is_named(&item, KTAU_STUB_PREFIX "functions"))
			note.flags = 0;
	}
	memcpy(note.name, name, strnlen(name, sizeof(note.name) - 1));
	return note;
}
