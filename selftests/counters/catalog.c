// SPDX-License-Identifier: GPL-2.0
#undef NDEBUG
#include <assert.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "catalog.h"

#define COUNT(array)	(sizeof(array) / sizeof(*(array)))

struct mock mock = { .abi = KTAU_ABI_VERSION, .max_functions = KTAU_MAX_FUNCTIONS };

static const char *const fixed[] = {
	"user", "blocked", "runnable", "preempted", "irq", "softirq", "fault", "syscall", "schedule",
	"kernel", "sys_read", "sys_readv", "sys_unknown", "sys_write",
};

static const struct function {
	const char *name, *module;
	uint16_t flags;
	uint32_t copy;
} functions[] = {
	{ "__do_sys_getppid", "vmlinux", 0, 0 },
	{ "__traceiter_x", "vmlinux", KTAU_EVENT_UNSAFE, 0 },
	{ "finish.isra.0", "vmlinux", 0, 0 },
	{ "old", "gone", KTAU_EVENT_GONE, 0 },
	{ "s_next", "vmlinux", 0, 1 },
	{ "s_next", "vmlinux", 0, 2 },
	{ "schedule", "vmlinux", 0, 0 },
	{ "secret", "vmlinux", KTAU_EVENT_FORBIDDEN, 0 },
	{ "sys_fillrect", "fb", 0, 0 },
	{ "twin", "mod_a", KTAU_EVENT_NAMESAKE, 0 },
	{ "twin", "mod_b", KTAU_EVENT_NAMESAKE, 0 },
	{ "vfs_read", "vmlinux", 0, 0 },
	{ "vfs_read.cold", "vmlinux", 0, 0 },
	{ "vfs_read.part.0", "vmlinux", 0, 0 },
	{ "vfs_readv", "vmlinux", 0, 0 },
	{ "vfs_write", "vmlinux", 0, 0 },
};

static const char kallsyms[] =
	"0000000000000000 T vfs_write\n0000000000000000 t vfs_read.cold\n"
	"0000000000000000 T __schedule\n0000000000000000 D jiffies\n"
	"0000000000000000 t quiet\t[mod_a]\n";

static struct function event_of(uint32_t id)
{
	static char name[16];

	if (id < KTAU_EV_FIRST_FUNCTION)
		return (struct function){ .name = fixed[id], .module = "" };
	id -= KTAU_EV_FIRST_FUNCTION;
	if (id < COUNT(functions))
		return functions[id];
	snprintf(name, sizeof(name), "zz_%05u", id - (uint32_t)COUNT(functions));
	return (struct function){ .name = name, .module = "vmlinux" };
}

static void put(struct ktau_events *request, uint32_t room, uint32_t id)
{
	struct function f = event_of(id);
	struct ktau_event_desc event = { .flags = f.flags, .id = id, .copy = f.copy };

	event.size = (sizeof(event) + strlen(f.name) + strlen(f.module) + 2 + 3) & ~3;
	if (request->len + event.size <= room) {
		char *text = mempcpy((char *)request->buf + request->len, &event, sizeof(event));

		strcpy(stpcpy(text, f.name) + 1, f.module);
	}
	request->len += event.size;
	request->count++;
}

static bool is_wanted(const struct ktau_events *request, const char *name)
{
	const char *key = (const char *)request->key;

	if (request->query == KTAU_QUERY_PREFIX)
		return !strncmp(name, key, strlen(key));
	if (request->query == KTAU_QUERY_ALIAS)
		return !strcmp(key, "__x64_sys_getppid") && !strcmp(name, "__do_sys_getppid");
	return request->key == strtoull(MOCK_VFS_WRITE, NULL, 16) && !strcmp(name, "vfs_write");
}

static int answer(struct ktau_events *request)
{
	uint32_t room = request->len;

	request->len = 0;
	if (request->query == KTAU_QUERY_ADDRESS && mock.unprivileged)
		return EPERM;
	if (request->query == KTAU_QUERY_FIXED) {
		for (uint32_t id = 0; id < COUNT(fixed); id++)
			put(request, room, id);
	} else if (request->query == KTAU_QUERY_WATCH) {
		for (uint32_t cell = 0; cell < mock.watch->nr_events; cell++)
			put(request, room, mock.watch->ids[cell]);
	} else {
		for (uint32_t i = 0; i < COUNT(functions) + mock.nr_generated; i++) {
			if (is_wanted(request, event_of(KTAU_EV_FIRST_FUNCTION + i).name))
				put(request, room, KTAU_EV_FIRST_FUNCTION + i);
		}
	}
	return request->len > room ? ENOSPC : 0;
}

static int control(unsigned long command, void *request)
{
	struct ktau_info *info = request;

	if (command != KTAU_IOC_INFO)
		return command == KTAU_IOC_EVENTS ? answer(request) : ENOTTY;
	info->abi = mock.abi;
	info->nr_fixed = COUNT(fixed);
	info->max_functions = mock.max_functions;
	return 0;
}

long __real_syscall(long number, ...);
FILE *__real_fopen(const char *path, const char *mode);

/* Reading more arguments than were passed is harmless, but not to AddressSanitizer. */
__attribute__((no_sanitize_address)) long __wrap_syscall(long number, ...)
{
	va_list args;
	long a[6];

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(args, long);
	va_end(args);

	if (number == SYS_openat && !strcmp((const char *)a[1], KTAU_DEVICE)) {
		errno = mock.open_error;
		return errno ? -1 : MOCK_FD;
	}
	if (number == SYS_ioctl && (int)a[0] == MOCK_FD) {
		errno = control(a[1], (void *)a[2]);
		return errno ? -1 : 0;
	}
	return __real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
	if (strcmp(path, "/proc/kallsyms"))
		return __real_fopen(path, mode);
	return fmemopen((void *)kallsyms, strlen(kallsyms), "r");
}

static void check_name(const struct ktau_eventlist *list, uint32_t cell)
{
	struct ktau_eventlist alone;

	for (uint32_t other = 0; other < cell; other++)
		assert(strcmp(list->names[other], list->names[cell]) && list->ids[other] != list->ids[cell]);
	assert(!ktau_eventlist_resolve(&alone, MOCK_FD, list->names[cell], KTAU_LIST_ONE_PLACE));
	assert(alone.nr_selected == 1 && alone.ids[alone.selected->cell] == list->ids[cell]);
	ktau_eventlist_free(&alone);
}

void mock_check_list(const struct ktau_eventlist *list, unsigned int flags)
{
	struct ktau_eventlist again;

	assert(list->nr_fixed == COUNT(fixed));
	for (uint32_t cell = list->nr_fixed; cell < list->nr_events; cell++)
		check_name(list, cell);

	assert(!strchr(list->text, '@'));
	assert(!ktau_eventlist_resolve(&again, MOCK_FD, list->text, flags));
	assert(again.nr_selected == list->nr_selected && again.nr_events == list->nr_events);
	for (uint32_t i = 0; i < list->nr_selected; i++) {
		assert(list->selected[i].cell < list->nr_events);
		assert(!memcmp(&list->selected[i], &again.selected[i], sizeof(*again.selected)));
	}
	ktau_eventlist_free(&again);
}

void mock_check_error(int err)
{
	const char *sentence = ktau_last_error();

	assert(err == -EINVAL || err == -ENOENT || err == -EOPNOTSUPP || err == -EACCES ||
	       err == -E2BIG || err == -EISDIR || err == -ENAMETOOLONG);
	assert(*sentence && strlen(sentence) < KTAU_ERROR_MAX);
	for (; *sentence; sentence++)
		assert((unsigned char)*sentence >= ' ');
}
