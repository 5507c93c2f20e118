/* SPDX-License-Identifier: MIT */
/*
 * Writing a file that takes the place of an older one only once it is whole. In all else the result
 * is that of the shell's >: links are followed, a device or a pipe is written to, a write-protected
 * file is refused, and the file keeps its owner, group, mode, ACL and other names.
 *
 * Functions that return an int return 0 or an errno value, and print nothing.
 */
#ifndef KTAU_REPLACE_H
#define KTAU_REPLACE_H

#include <stdbool.h>
#include <sys/types.h>

struct replacement {
	int fd;			/* to write to */
	int error;		/* the first; the caller may set it too */
	bool durable;		/* the caller sets it if a new file, too, must reach the disk */
	char *temporary;	/* NULL if the file is written in place */
	char *target;		/* the path after its links */
	int old_fd;		/* of the file that is replaced, or -1 */
};

/* A new file gets @mode, less the umask. After a success, call replace_end(). */
int replace_begin(struct replacement *file, const char *path, mode_t mode);
void replace_write(struct replacement *file, const void *data, size_t bytes);
/* Unless @keep is true and nothing has failed, the older file stays. */
int replace_end(struct replacement *file, bool keep);

/*
 * For a file that is replaced again and again while others read it. replace_resolve() follows its
 * links once, and sets *@target to an absolute path for g_free(); it fails with EINVAL unless that is
 * a regular file or none. replace_begin_atomic() then never writes in place, and never waits for the
 * disk. The new file has mode 0600, and inherits nothing.
 */
int replace_resolve(const char *path, char **target);
int replace_begin_atomic(struct replacement *file, const char *target);

/* Replace @to by a copy of @from. */
int replace_with_copy(const char *from, const char *to);

/*
 * Give the open file @fd the owner, group, ACL and mode of @model. Returns whether it got them all.
 * If not, nobody but its owner has more access than to @model.
 */
bool replace_inherit(int fd, const char *model);

#endif /* KTAU_REPLACE_H */
