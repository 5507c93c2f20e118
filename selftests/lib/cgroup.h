/* SPDX-License-Identifier: GPL-2.0 */
/* Control groups in the guest. A @name is a path below the root, such as "outer/inner". */
#ifndef SELFTESTS_CGROUP_H
#define SELFTESTS_CGROUP_H

#include <sys/types.h>

/* Make the group, with the controllers cpu and memory. Its parent must have no process. */
void cgroup_make(const char *name);
/* It must have no process by now, or soon. */
void cgroup_remove(const char *name);
void cgroup_set(const char *name, const char *file, const char *text);
/* Move the process @pid, or the caller, to the group; "" is the root. */
void cgroup_enter(const char *name, pid_t pid);
/* The number after @key in a file such as cpu.stat, or with NULL the file's only one. */
long cgroup_get(const char *name, const char *file, const char *key);

#endif /* SELFTESTS_CGROUP_H */
