/* SPDX-License-Identifier: MIT */
/* From what a user types after --cgroup to a watch that follows that cgroup. */
#ifndef KTAU_CGROUPS_H
#define KTAU_CGROUPS_H

#include <stdbool.h>

#include <glib.h>

/* cgroups.c */

/*
 * The directory of the cgroup that @typed names, for g_free(). Exits if there is none, unless it is
 * that of a stopped unit, or @typed is a path and the user has asked to @wait for it.
 */
char *cgroups_find(const char *typed, bool wait);

/* Likewise for the values of --cgroup, of which there may be one, and no @pids. NULL if @typed is. */
char *cgroups_parse(char **typed, const GArray *pids, bool wait);

/*
 * Make the watch of @fd follow that @directory. It leaves out this process, and the children that
 * this starts from now on. Says so if threads are refused. Returns an exit status.
 */
int cgroups_attach(int fd, const char *directory);

/* cgroup_mounts.c: where cgroups are in the file system. All strings are for g_free(). */

/* The version of the hierarchy in which the file @path is, or 0 if it is in none. */
int cgroup_version_at(const char *path);

/* The mount points of the hierarchies of that @version, in an array that frees them. */
GPtrArray *cgroup_mount_points(int version);

/* The directory for a @path such as /proc/PID/cgroup gives, or NULL if no mount reaches it. */
char *cgroup_directory_of(const char *path);

/* The end of @directory, after its mount point. */
const char *cgroup_below_mount(const char *directory);

/* cgroup_units.c */

/* The cgroup that systemd has given or will give the unit @name, as such a path; or NULL. */
char *cgroup_of_unit(const char *name);

#endif /* KTAU_CGROUPS_H */
