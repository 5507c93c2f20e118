// SPDX-License-Identifier: MIT
/*
 * Whether the process's memory cgroups can spare memory for trace rings. At its limit a cgroup
 * refuses no page, but kills a process, so the library has to ask beforehand.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sys.h"
#include "tracer/ring.h"

/* The rings of one process take at most this share of a limit. */
#define RINGS_SHARE	8
/* And they leave a quarter of it free, or this much. */
#define AMPLE_BYTES	(256UL << 20)

/* Version 1 gives a number near 2^63 where there is no limit. */
#define NO_LIMIT	(1ULL << 62)

#define GROUP_MAX	512

/* Versions 2 and 1 of cgroups. */
static const struct hierarchy {
	const char *line;	/* in /proc/self/cgroup, before the path */
	const char *mount;
	const char *limits[2];
	const char *usage;
	const char *caches[2];	/* in memory.stat: what the kernel can reclaim */
} hierarchies[] = {
	{ "\n0::", "/sys/fs/cgroup", { "memory.max", "memory.high" }, "memory.current",
	  { "\ninactive_file ", "\nactive_file " } },
	{ ":memory:", "/sys/fs/cgroup/memory", { "memory.limit_in_bytes" }, "memory.usage_in_bytes",
	  { "\ntotal_inactive_file ", "\ntotal_active_file " } },
};

/* The number after @key in a @file of the @group, or @absent. */
static uint64_t read_number(const char *group, const char *file, const char *key, uint64_t absent)
{
	char text[1536];
	const char *at;
	long length;

	if (!file)
		return absent;
	snprintf(text, sizeof(text), "%s/%s", group, file);
	length = ktau_read_file(text, text, sizeof(text) - 1);
	text[length > 0 ? length : 0] = '\0';
	at = strstr(text, key);
	at = at ? at + strlen(key) : "";
	return *at >= '0' && *at <= '9' ? strtoull(at, NULL, 10) : absent;
}

static uint64_t group_limit(const struct hierarchy *h, const char *group)
{
	uint64_t limit = read_number(group, h->limits[0], "", NO_LIMIT);
	uint64_t high = read_number(group, h->limits[1], "", NO_LIMIT);

	return LESSER(limit, high);
}

static bool group_can_spare(const struct hierarchy *h, const char *group, uint64_t limit,
			    uint64_t rings_bytes)
{
	uint64_t most, usage;

	if (rings_bytes > limit / RINGS_SHARE)
		return false;
	most = limit - LESSER(limit / 4, AMPLE_BYTES);
	usage = read_number(group, h->usage, "", 0);
	return usage <= most || usage <= most + read_number(group, "memory.stat", h->caches[0], 0) +
					 read_number(group, "memory.stat", h->caches[1], 0);
}

/* @groups is the text of /proc/self/cgroup, after a newline. */
static bool find_group(const struct hierarchy *h, const char *groups, char group[GROUP_MAX])
{
	const char *path = strstr(groups, h->line);

	if (!path)
		return false;
	path += strlen(h->line);
	snprintf(group, GROUP_MAX, "%s%.*s", h->mount, (int)strcspn(path, "\n"), path);
	return true;
}

bool ktau_memory_can_spare(uint64_t rings_bytes)
{
	char group[GROUP_MAX], groups[1536] = "\n";

	ktau_read_file("/proc/self/cgroup", groups + 1, sizeof(groups) - 2);
	for (size_t i = 0; i < CAA_ARRAY_SIZE(hierarchies); i++) {
		const struct hierarchy *h = &hierarchies[i];

		if (!find_group(h, groups, group))
			continue;
		for (; strlen(group) >= strlen(h->mount); *strrchr(group, '/') = '\0') {
			uint64_t limit = group_limit(h, group);

			if (limit < NO_LIMIT && !group_can_spare(h, group, limit, rings_bytes))
				return false;
		}
	}
	return true;
}
