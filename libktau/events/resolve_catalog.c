// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "kernel/device.h"
#include "resolve_catalog.h"

#define SYSCALL_PREFIX	"sys_"

int ktau_catalog_query(struct ktau_catalog *catalog, int fd, enum ktau_events_query query,
		       uint64_t key)
{
	int err = ktau_device_events(fd, query, key, catalog);

	return err ? ktau_fail(err, "cannot get the names of events: %s", ktau_strerror(err)) : 0;
}

static size_t literal_length(const char *pattern)
{
	return strcspn(pattern, "*?[");
}

int ktau_catalog_candidates(struct ktau_catalog *catalog, int fd, const struct ktau_item *item)
{
	char prefix[KTAU_NAME_MAX];

	snprintf(prefix, sizeof(prefix), "%.*s", (int)literal_length(item->name), item->name);
	return ktau_catalog_query(catalog, fd, KTAU_QUERY_PREFIX, (uintptr_t)prefix);
}

static bool has_syscall_prefix(const char *name)
{
	return !strncmp(name, SYSCALL_PREFIX, strlen(SYSCALL_PREFIX));
}

/* On its own, @name would be taken for a built-in event. */
static bool is_reserved(const char *name)
{
	static const char words[][sizeof("preempted")] = KTAU_EV_NAMES;
	static const char extras[][sizeof("throttled")] = KTAU_EXTRA_NAMES;

	for (size_t i = 0; i < KTAU_EV_FIRST_SYSCALL; i++) {
		if (*name == *words[i] && !strcmp(name, words[i]))
			return true;
	}
	for (size_t i = 0; i < KTAU_NR_EXTRA; i++) {
		if (*name == *extras[i] && !strcmp(name, extras[i]))
			return true;
	}
	return has_syscall_prefix(name);
}

void ktau_event_name(const struct ktau_event_desc *event, char name[KTAU_ITEM_MAX])
{
	const char *module = ktau_event_module(event);

	if (*module && ((event->flags & KTAU_EVENT_NAMESAKE) || is_reserved(event->text)))
		name += sprintf(name, "%.64s:", module);
	name = mempcpy(name, event->text, strnlen(event->text, KTAU_NAME_MAX));
	*name = '\0';
	if (event->copy)
		sprintf(name, "~%u", event->copy);
}

bool ktau_event_is_entry(const struct ktau_event_desc *event)
{
	const char *suffix = strchr(event->text, '.');

	return !(event->flags & KTAU_EVENT_GONE) && !(suffix && strstr(suffix, ".cold"));
}

bool ktau_item_is_syscall_glob(const struct ktau_item *item)
{
	return item->glob && !item->module && has_syscall_prefix(item->name);
}

/* A pattern that ends in its only * is common, and is tried on tens of thousands of names. */
static bool matches(const char *pattern, const char *name)
{
	size_t literal = literal_length(pattern);

	if (strncmp(pattern, name, literal))
		return false;
	return !strcmp(pattern + literal, "*") || !fnmatch(pattern + literal, name + literal, 0);
}

/* The compiler calls its variants of a function name.isra.0, name.part.0 and so on. */
static bool matches_origin(const char *pattern, const char *name)
{
	const char *suffix = strchr(name, '.');
	char origin[KTAU_NAME_MAX];

	if (!suffix)
		return false;
	snprintf(origin, sizeof(origin), "%.*s", (int)(suffix - name), name);
	return matches(pattern, origin);
}

bool ktau_item_matches(const struct ktau_item *item, const struct ktau_event_desc *event)
{
	if (event->id < KTAU_EV_FIRST_FUNCTION) {
		if (item->module || item->copy)
			return false;
		if (item->glob)
			return has_syscall_prefix(item->name) && matches(item->name, event->text);
		return !strcmp(item->name, event->text);
	}

	if (ktau_item_is_syscall_glob(item) || !ktau_event_is_entry(event))
		return false;
	if (item->module && !matches(item->module, ktau_event_module(event)))
		return false;
	if (item->copy)
		return item->copy == event->copy && matches(item->name, event->text);
	return matches(item->name, event->text) || matches_origin(item->name, event->text);
}
