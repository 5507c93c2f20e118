// SPDX-License-Identifier: GPL-2.0
/*
 * The input is what a user types after --cgroup, and then the files of mock_files.c: those of /proc
 * and of cgroups, a perf map, the kernel's configuration and log, and what systemctl and modinfo show.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <linux/magic.h>

/* Its parser of /proc/self/maps is built only for older versions of glibc. */
#undef HAVE__dl_find_object
#include "libc/dso.c"	/* NOLINT(bugprone-suspicious-include) */

#include "fuzz.h"
#include "live/cgroups.h"
#include "live/live.h"
#include "tracer/ring.h"
#include "unwind/perf_map.h"
#include "util/util.h"

#define ADDRESSES	16
#define ADDRESS_STEP	0x100

/* systemd's slices form a tree, and those of the input may not. */
#define MAX_UNITS_SHOWN	8

static unsigned int units_shown;

/* The hierarchies of cgroups are at /v1 and /v2. */
int __wrap_statfs(const char *path, struct statfs *fs)
{
	fs->f_type = g_str_has_prefix(path, "/v2") ? CGROUP2_SUPER_MAGIC :
		     g_str_has_prefix(path, "/v1") ? CGROUP_SUPER_MAGIC : TMPFS_MAGIC;
	return 0;
}

gboolean __wrap_g_file_test(const char *path, GFileTest test)
{
	g_autofree char *file = mock_file(path, NULL);

	return file || !strcmp(path, "/run/systemd/system");
}

gboolean __wrap_g_spawn_sync(const char *directory, char **argv, char **env, GSpawnFlags flags,
			     GSpawnChildSetupFunc setup, void *context, char **out, char **err,
			     int *status, GError **error)
{
	*out = units_shown++ < MAX_UNITS_SHOWN ? mock_file(argv[g_strv_length(argv) - 1], NULL) : NULL;
	*err = g_strdup("no such unit");
	*status = !*out;
	return TRUE;
}

gboolean __wrap_g_spawn_command_line_sync(const char *command, char **out, char **err, int *status,
					  GError **error)
{
	*out = mock_file(command, NULL);
	if (status)
		*status = 0;
	return *out != NULL;
}

/* With no @buffer, the question is the log's size. */
int __wrap_klogctl(int action, char *buffer, int room)
{
	size_t size = 0;
	g_autofree char *log = mock_file("kmsg", &size);

	if (log && buffer)
		memcpy(buffer, log, MIN(size, (size_t)room));
	return size;
}

static int check_kernel(void *unused)
{
	doctor_check_options();
	doctor_check_module();
	return 0;
}

static int find_cgroup(void *context)
{
	const char *data = context;
	g_autofree char *typed = g_strndup(data, strcspn(data, "\f"));
	g_autofree char *directory = cgroups_find(typed, strlen(typed) % 2);

	g_assert(*directory == '/');
	cgroup_below_mount(directory);
	return 0;
}

static void check_mappings(void)
{
	int fd = mock_file_open("maps");
	struct mapping found, head = {};

	if (fd >= 0 && read_mappings(fd, 0x5000, &found, &head))
		g_assert(found.start <= 0x5000 && found.end > 0x5000 && !strchr(found.path, '\n'));
	close(fd);
}

/* Make the perf map @first bytes long and then whole. Returns the names at some addresses. */
static char *read_perf_map(const char *text, size_t size, size_t first)
{
	g_autoptr(GPtrArray) roots = g_ptr_array_new();
	const struct search search = { getpid(), roots };
	const size_t lengths[] = { 0, first, size };
	int fd = open("tmp/perf-1.map", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	GString *names = g_string_new(NULL);

	g_ptr_array_add(roots, ".");
	for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
		struct perf_map *map;

		g_assert(pwrite(fd, text, lengths[i], 0) == (ssize_t)lengths[i]);
		map = perf_map_update(&search, 1);
		g_string_truncate(names, 0);
		for (uint64_t address = 0; address < ADDRESSES * ADDRESS_STEP; address += ADDRESS_STEP)
			g_string_append_printf(names, "%s\n", perf_map_name(map, address) ?: "");
	}
	close(fd);
	return g_string_free(names, FALSE);
}

/* The names do not depend on how much of the file had been written when it was first read. */
static void check_perf_map(void)
{
	size_t size;
	g_autofree char *text = mock_file("perf.map", &size), *at_once = NULL, *in_steps = NULL;
	static struct guard guard;

	if (!text)
		return;
	if (!guard.page) {
		g_assert(guard_open(&guard) && !mkdir("tmp", 0700));
		guard_use(&guard);
	}
	at_once = read_perf_map(text, size, size);
	in_steps = read_perf_map(text, size, size / 2);
	g_assert_cmpstr(at_once, ==, in_steps);
}

void fuzz_one(const char *data, size_t size)
{
	mock_files_set(data, size);
	units_shown = 0;
	if (*data != '\f')
		fuzz_call_tool(find_cgroup, (void *)data);
	fuzz_call_tool(check_kernel, NULL);
	process_has_ended(getpid());
	process_parent(getpid());
	/* Less is never harder to spare. */
	g_assert(!ktau_memory_can_spare(1 << 24) || ktau_memory_can_spare(1 << 20));
	check_mappings();
	check_perf_map();
}
