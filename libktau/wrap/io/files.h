/* SPDX-License-Identifier: MIT */
/*
 * Files, and the descriptors that stand for them. A file is a NAME as format/io.h has it, and is
 * never freed. Nothing here takes a lock, calls malloc() or changes errno.
 */
#ifndef KTAU_IO_FILES_H
#define KTAU_IO_FILES_H

#include "format/io.h"
#include "wrap/wrap.h"

struct io_file {
	struct io_file *below[4];	/* in a trie, by the hash of the path */
	struct io_file *next;		/* that has the same path */
	ktau_quantity_t quantities[IO_NR_QUANTITIES];	/* each is made at its first use */
	char name[];
};

/* Its quantities are those of all files together. */
extern struct io_file io_all_files;

/* Never NULL: past the limits, names share one file, and are counted as lost. */
struct io_file *io_file(const char *name);

/* Likewise, but one that differs from an earlier name only in its time is not taken for that. */
struct io_file *io_file_anew(const char *name);

/* identity.c. None of these returns NULL, but for the last. */

/*
 * The file that @fd is open on. If the kernel cannot tell, it goes by @path, which may be NULL, and
 * is relative to the descriptor @directory or to AT_FDCWD.
 */
struct io_file *io_identify(int fd, int directory, const char *path);

/* A standard stream goes by its @word, unless the program also uses its file by a path. */
struct io_file *io_standard_file(int fd, const char *word);

/* The file that @path leads to, if any. @renamed says that it has just got that name. */
struct io_file *io_file_at(int directory, const char *path, bool renamed);

/* Something has been renamed, so the names that were kept may be old. */
void io_note_rename(void);

ktau_quantity_t io_make_quantity(struct io_file *file, enum io_quantity which);

static inline ktau_quantity_t io_quantity(struct io_file *file, enum io_quantity which)
{
	return load_acquire(&file->quantities[which]) ?: io_make_quantity(file, which);
}

void io_fds_start(void);

/* The file of @fd, if it has one yet; else NULL. */
struct io_file *io_fd_peek(int fd);

/* Never NULL: it asks /proc about a descriptor that was not seen being opened. */
struct io_file *io_fd_file(int fd);

/* @file may be NULL. Returns @file. */
struct io_file *io_fd_set(int fd, struct io_file *file);

void io_fd_copy(int from, int to);
void io_fds_forget(unsigned int first, unsigned int last);

/* Forget @fd unless it has been given to another file since. */
void io_fd_forget_if(int fd, struct io_file *file);

/* Visit the descriptors that have a file, as the calling process sees them. */
void io_fds_visit(void (*visit)(void *context, int fd, const struct io_file *file), void *context);

/* Name the descriptors that the process started with. */
void io_inherit(void);

#endif /* KTAU_IO_FILES_H */
