// SPDX-License-Identifier: GPL-2.0
/*
 * Moves between cgroups that all workers share, and that watches follow. Meanwhile they are removed
 * and made anew, and their quotas come and go. Only root's workers succeed.
 */

#include <sys/stat.h>
#include <unistd.h>

#include "storm.h"

/* The last is threaded. */
static const char *const cgroups[] = { "storm", "storm/a", "storm/b", "storm/b/threads" };

int follow_any_cgroup(struct raw_watch *watch)
{
	return raw_follow(watch, CGROUP_ROOT, one_of(cgroups), below(2) * KTAU_CGROUP_NO_CHILDREN);
}

/* The id may be stale, as in move_kill(). */
bool move_between_cgroups(void)
{
	g_autofree char *path = g_build_filename(CGROUP_ROOT, one_in(4) ? "" : one_of(cgroups),
						 one_in(3) ? "cgroup.threads" : "cgroup.procs", NULL);
	pid_t pid = one_in(3) ? 0 : one_of(board->victims);

	return getpgid(pid) == getpgrp() && !AT_RISK(write_number(path, pid));
}

bool move_remake_cgroups(void)
{
	bool removed = false;

	for (size_t i = COUNT_OF(cgroups); i--;) {
		g_autofree char *path = g_build_filename(CGROUP_ROOT, cgroups[i], NULL);

		removed |= !rmdir(path);
	}
	for (size_t i = 0; i < COUNT_OF(cgroups); i++) {
		g_autofree char *path = g_build_filename(CGROUP_ROOT, cgroups[i], NULL);

		mkdir(path, 0755);
	}
	write_text(CGROUP_ROOT "/storm/b/threads/cgroup.type", "threaded");
	return removed;
}

/* To switch the controller off frees the groups of the scheduler, even those that are throttled. */
bool move_quota(void)
{
	static const char *const quotas[] = { "max", "max", "10000 20000", "20000 50000", "5000 10000" };
	g_autofree char *path = g_build_filename(CGROUP_ROOT, one_of(cgroups), "cpu.max", NULL);

	write_text(CGROUP_ROOT "/storm/cgroup.subtree_control", one_in(3) ? "-cpu" : "+cpu");
	return !write_text(path, one_of(quotas));
}
