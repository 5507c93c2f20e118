// SPDX-License-Identifier: MIT
/*
 * Once a process is attached, the module covers its new children. Those that it had before are in
 * /proc by then. So each round reads /proc after the attaches of the round before, and takes the
 * descendants of the processes that were attached in it. A busy parent cannot keep this going,
 * because the children that it starts after its own round are passed over.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "kernel/device.h"
#include "processes.h"
#include "util/util.h"

/* Only a chain of processes, of which each starts the next at once, needs more than a few. */
#define MAX_ROUNDS	64
#define REFUSALS_SHOWN	3

#define AS_KEY(pid)	GUINT_TO_POINTER(pid)

struct walk {
	int fd;
	GHashTable *seen;	/* pids that need no further attach */
	GHashTable *ancestors;	/* of this process: they wait for it, so it must not wait for them */
	struct attached *attached;
};

/* Returns a GArray of pids for each parent's pid. */
static GHashTable *read_children(void)
{
	GHashTable *families = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	const char *name;

	while (proc && (name = g_dir_read_name(proc))) {
		uint32_t pid = strtoul(name, NULL, 10), parent = pid ? process_parent(pid) : 0;
		GArray *children = g_hash_table_lookup(families, AS_KEY(parent));

		if (!parent)
			continue;
		if (!children) {
			children = g_array_new(FALSE, FALSE, sizeof(pid));
			g_hash_table_insert(families, AS_KEY(parent), children);
		}
		g_array_append_val(children, pid);
	}
	return families;
}

static void attach_descendant(struct walk *walk, uint32_t pid)
{
	int err;

	if (g_hash_table_contains(walk->ancestors, AS_KEY(pid)))
		return;
	err = ktau_device_attach(walk->fd, KTAU_TARGET_PROCESS, pid, 0);
	walk->attached->descendants += !err;
	if (!err || err == -ESRCH)
		return;
	walk->attached->lost_threads += process_status_number(pid, "\nThreads:") ?: 1;
	if (walk->attached->refused++ < REFUSALS_SHOWN)
		tool_note("a descendant is left out: %s", ktau_last_error());
}

/* Replace @pids by their descendants that were not seen before, and attach those. */
static void attach_round(struct walk *walk, GArray *pids)
{
	g_autoptr(GHashTable) families = read_children();
	unsigned int nr_parents = pids->len;

	for (unsigned int i = 0; i < pids->len; i++) {
		const GArray *children =
			g_hash_table_lookup(families, AS_KEY(g_array_index(pids, uint32_t, i)));

		for (unsigned int c = 0; children && c < children->len; c++) {
			uint32_t child = g_array_index(children, uint32_t, c);

			if (!g_hash_table_add(walk->seen, AS_KEY(child)))
				continue;
			attach_descendant(walk, child);
			g_array_append_val(pids, child);
		}
	}
	g_array_remove_range(pids, 0, nr_parents);
}

static void attach_descendants(int fd, const GArray *named, struct attached *attached)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) ancestors = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct walk walk = { fd, seen, ancestors, attached };

	g_hash_table_add(seen, AS_KEY(getpid()));
	for (uint32_t pid = getppid(); pid && g_hash_table_add(ancestors, AS_KEY(pid)); )
		pid = process_parent(pid);
	for (unsigned int i = 0; i < named->len; i++) {
		/* A thread's id stands for its process. */
		uint32_t pid = process_status_number(g_array_index(named, uint32_t, i), "\nTgid:");

		if (pid && g_hash_table_add(seen, AS_KEY(pid)))
			g_array_append_val(pids, pid);
	}
	for (int round = 0; pids->len && round < MAX_ROUNDS; round++)
		attach_round(&walk, pids);
	if (attached->refused > REFUSALS_SHOWN)
		tool_note("%u descendants are left out in all", attached->refused);
}

/* The ids in another namespace's /proc would name other processes. */
static bool proc_is_ours(void)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);

	return self && atoi(self) == getpid();
}

int processes_attach(int fd, GArray *pids, struct attached *attached)
{
	*attached = (struct attached){};
	if (!proc_is_ours())
		return tool_error("cannot find the children of processes: /proc is not of this pid namespace; mount its own, as unshare --mount-proc does");
	for (unsigned int i = 0; i < pids->len; ) {
		int err = ktau_device_attach(fd, KTAU_TARGET_PROCESS, g_array_index(pids, uint32_t, i),
					     0);

		if (!err) {
			i++;
			continue;
		}
		tool_note("%s", ktau_last_error());
		if (err != -ESRCH)
			return EXIT_FAILURE;
		g_array_remove_index(pids, i);
	}
	if (!pids->len)
		return EXIT_FAILURE;
	attach_descendants(fd, pids, attached);
	return 0;
}
