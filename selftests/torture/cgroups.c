// SPDX-License-Identifier: GPL-2.0
/* Moves between cgroups, which are removed and made anew meanwhile. Watches follow some of them. */

#include <sys/stat.h>
#include <unistd.h>

#include "storm.h"

#define ROOT "/sys/fs/cgroup"

/* The last is threaded. */
static const char *const cgroups[] = { "storm", "storm/a", "storm/b", "storm/b/threads" };

int follow_any_cgroup(struct raw_watch *watch)
{
	return raw_follow(watch, ROOT, one_of(cgroups), below(2) * KTAU_CGROUP_NO_CHILDREN);
}

/* Only root's workers succeed. The id may be stale, as in move_kill(). */
void move_between_cgroups(void)
{
	g_autofree char *path = g_build_filename(ROOT, one_in(4) ? "" : one_of(cgroups),
						 one_in(3) ? "cgroup.threads" : "cgroup.procs", NULL);
	pid_t pid = one_in(3) ? 0 : one_of(board->victims);

	if (getpgid(pid) == getpgrp() && !AT_RISK(write_number(path, pid)))
		tally(CGROUP_MOVES);
}

void move_remake_cgroups(void)
{
	for (size_t i = COUNT_OF(cgroups); i--;) {
		g_autofree char *path = g_build_filename(ROOT, cgroups[i], NULL);

		rmdir(path);
	}
	for (size_t i = 0; i < COUNT_OF(cgroups); i++) {
		g_autofree char *path = g_build_filename(ROOT, cgroups[i], NULL);

		mkdir(path, 0755);
	}
	write_text(ROOT "/storm/b/threads/cgroup.type", "threaded");
}
