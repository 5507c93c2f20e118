// SPDX-License-Identifier: GPL-2.0
/* Watches and the names of events. */

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "raw.h"

int raw_open(void)
{
	return MUST(open(KTAU_DEVICE, O_RDWR | O_CLOEXEC));
}

int raw_ioctl(int fd, unsigned long command, void *request)
{
	return or_errno(ioctl(fd, command, request));
}

struct ktau_info raw_info(void)
{
	struct ktau_info info = { .size = sizeof(info) };
	int fd = raw_open();

	MUST(raw_ioctl(fd, KTAU_IOC_INFO, &info));
	close(fd);
	return info;
}

bool on_kretprobes(void)
{
	return raw_info().engine == KTAU_ENGINE_KRETPROBE;
}

GPtrArray *raw_query(int fd, enum ktau_events_query query, const void *key)
{
	GPtrArray *events = g_ptr_array_new_with_free_func(g_free);
	struct ktau_events request = {
		.size = sizeof(request), .query = query, .key = (uintptr_t)key, .len = 32 << 10,
	};
	const struct ktau_event_desc *event;
	char *answer = NULL;
	int err;

	do {
		answer = g_realloc(answer, request.len);
		request.buf = (uintptr_t)answer;
		request.count = 0;
		err = raw_ioctl(fd, KTAU_IOC_EVENTS, &request);
	} while (err == -ENOSPC);
	MUST(err);

	for (uint32_t at = 0; at < request.len; at += event->size) {
		event = (const void *)(answer + at);
		REQUIRE(event->size > sizeof(*event) && event->size % 4 == 0);
		REQUIRE(at + event->size <= request.len);
		g_ptr_array_add(events, g_memdup(event, event->size));
	}
	REQUIRE(events->len == request.count);
	g_free(answer);
	return events;
}

const char *raw_module_of(const struct ktau_event_desc *event)
{
	return event->text + strlen(event->text) + 1;
}

static const char *without_module(const char *pattern)
{
	const char *colon = strchr(pattern, ':');

	return colon ? colon + 1 : pattern;
}

static bool matches(const struct ktau_event_desc *event, const char *pattern)
{
	const char *glob = without_module(pattern), *module = raw_module_of(event);

	if (glob != pattern &&
	    (strlen(module) != (size_t)(glob - pattern - 1) || !g_str_has_prefix(pattern, module)))
		return false;
	return !strcmp(glob, "*") || !fnmatch(glob, event->text, 0);
}

static void add_matches(int fd, const char *pattern, GArray *ids)
{
	const char *glob = without_module(pattern);
	char *prefix = g_strndup(glob, strcspn(glob, "*?["));
	GPtrArray *events = raw_query(fd, KTAU_QUERY_PREFIX, prefix);
	unsigned int before = ids->len;

	for (unsigned int i = 0; i < events->len; i++) {
		const struct ktau_event_desc *event = events->pdata[i];

		if (!(event->flags & (KTAU_EVENT_UNSAFE | KTAU_EVENT_GONE)) &&
		    matches(event, pattern))
			g_array_append_val(ids, event->id);
	}
	g_ptr_array_unref(events);
	g_free(prefix);
	if (ids->len == before)
		give_up("no function matches %s", pattern);
}

GArray *raw_functions(const char *patterns)
{
	g_auto(GStrv) words = g_strsplit(patterns ?: "", " ", 0);
	GArray *ids = g_array_new(false, false, sizeof(uint32_t));
	int fd = raw_open();

	for (char **word = words; *word; word++)
		add_matches(fd, *word, ids);
	close(fd);
	return ids;
}

static void free_history(void *pointer)
{
	struct raw_history *history = pointer;

	g_array_unref(history->slices);
	g_free(history->thread);
	g_free(history);
}

/* Give a new file its watch by @command. */
static int open_watch(unsigned long command, void *request, struct raw_watch **out)
{
	struct raw_watch *watch;
	int fd = raw_open();
	int err = raw_ioctl(fd, command, request);

	if (err || !out) {
		close(fd);
		return err;
	}
	watch = g_new0(struct raw_watch, 1);
	watch->fd = fd;
	watch->samples = g_ptr_array_new_with_free_func(g_free);
	watch->histories = g_ptr_array_new_with_free_func(free_history);
	watch->history_by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	raw_describe(watch);
	*out = watch;
	return 0;
}

int raw_try_create(struct ktau_create create, const char *patterns, struct raw_watch **out)
{
	g_autoptr(GArray) ids = patterns ? raw_functions(patterns) : NULL;

	create.size = sizeof(create);
	if (ids) {
		create.functions = (uintptr_t)ids->data;
		create.nr_functions = ids->len;
	}
	return open_watch(KTAU_IOC_CREATE, &create, out);
}

struct raw_watch *raw_create_ring(uint32_t flags, const char *patterns, uint32_t ring_bytes)
{
	struct ktau_create create = { .flags = flags, .ring_bytes = ring_bytes };
	struct raw_watch *watch;
	int err = raw_try_create(create, patterns, &watch);

	if (err)
		give_up("cannot create a watch of %s: %s", patterns ?: "no function", strerror(-err));
	return watch;
}

struct raw_watch *raw_create(uint32_t flags, const char *patterns)
{
	return raw_create_ring(flags, patterns, 0);
}

struct raw_watch *raw_watch_self(uint32_t flags, const char *patterns)
{
	struct raw_watch *watch = raw_create(flags, patterns);

	MUST(raw_attach(watch, KTAU_TARGET_THREAD, 0));
	return watch;
}

int raw_join(uint64_t id, struct raw_watch **out)
{
	struct ktau_join join = { .size = sizeof(join), .watch = id };

	return open_watch(KTAU_IOC_JOIN, &join, out);
}

void raw_close(struct raw_watch *watch)
{
	close(watch->fd);
	if (watch->events)
		g_ptr_array_unref(watch->events);
	g_hash_table_unref(watch->history_by_id);
	g_ptr_array_unref(watch->samples);
	g_ptr_array_unref(watch->histories);
	g_free(watch);
}

const struct ktau_watch_info *raw_describe(struct raw_watch *watch)
{
	struct ktau_watch_info info = { .size = sizeof(info) };

	MUST(raw_ioctl(watch->fd, KTAU_IOC_WATCH, &info));
	watch->info = info;
	return &watch->info;
}

int raw_attach(struct raw_watch *watch, enum ktau_target_scope scope, pid_t pid)
{
	struct ktau_target target = { .size = sizeof(target), .scope = scope, .pid = pid };

	return raw_ioctl(watch->fd, KTAU_IOC_ATTACH, &target);
}

int raw_renew(struct raw_watch *watch, pid_t tid)
{
	struct ktau_target target = { .size = sizeof(target), .flags = KTAU_ATTACH_RENEW, .pid = tid };

	return raw_ioctl(watch->fd, KTAU_IOC_ATTACH, &target);
}

int raw_follow(struct raw_watch *watch, const char *directory, const char *path, uint32_t flags)
{
	struct ktau_cgroup request = {
		.size = sizeof(request), .flags = flags, .fd = open(directory, O_PATH | O_CLOEXEC),
		.path = (uintptr_t)path,
	};
	int err = raw_ioctl(watch->fd, KTAU_IOC_CGROUP, &request);

	close(request.fd);
	return err;
}

int raw_detach(struct raw_watch *watch, enum ktau_target_scope scope, pid_t pid)
{
	struct ktau_target target = { .size = sizeof(target), .scope = scope, .pid = pid };

	return raw_ioctl(watch->fd, KTAU_IOC_DETACH, &target);
}

static const struct ktau_event_desc *event_at(struct raw_watch *watch, uint32_t cell)
{
	if (!watch->events)
		watch->events = raw_query(watch->fd, KTAU_QUERY_WATCH, NULL);
	REQUIRE(cell < watch->events->len);
	return watch->events->pdata[cell];
}

uint32_t raw_cell(struct raw_watch *watch, const char *name)
{
	const char *plain = without_module(name);

	for (uint32_t cell = 0; cell < watch->info.nr_events; cell++) {
		const struct ktau_event_desc *event = event_at(watch, cell);

		if (!strcmp(event->text, plain) && matches(event, name))
			return cell;
	}
	give_up("the watch has no event %s", name);
}

const char *raw_name(struct raw_watch *watch, uint32_t cell)
{
	return event_at(watch, cell)->text;
}
