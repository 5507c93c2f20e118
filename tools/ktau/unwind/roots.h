/* SPDX-License-Identifier: MIT */
/*
 * The root directories of measured processes, where they differ from the collector's. A process may
 * be gone before its samples are unwound, and /proc/PID/root with it.
 */
#ifndef KTAU_UNWIND_ROOTS_H
#define KTAU_UNWIND_ROOTS_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

#define MAX_ROOTS	4

struct root_id {
	uint64_t device;
	uint64_t inode;
	uint64_t mounts;	/* the inode of the mount namespace */
};

struct root {
	struct root_id id;
	uint32_t pid;		/* the first process that was seen in it; 0 if the slot is free */
	bool pid_ended;
	char *path;		/* by which the server reaches it without that process, or NULL */
	int fd;			/* that @path names, or -1 */
};

/* Start with zeros. */
struct roots {
	struct root_id own;
	struct root known[MAX_ROOTS];
	unsigned int next;	/* the slot to take if none is free */
};

/* Returns false if the process has gone. */
bool roots_note(struct roots *roots, uint32_t pid);
void roots_note_end(struct roots *roots, uint32_t pid);
/* Add the paths, each with a NUL. */
void roots_list(const struct roots *roots, GByteArray *paths);
/* Close the roots whose process has ended. No sample may still need them. */
void roots_release(struct roots *roots);
void roots_clear(struct roots *roots);

#endif /* KTAU_UNWIND_ROOTS_H */
