/* SPDX-License-Identifier: MIT */
/* Opening the files of a process that may have another root, and may be gone. */
#ifndef KTAU_UNWIND_ELF_FILE_H
#define KTAU_UNWIND_ELF_FILE_H

#include <sys/stat.h>

#include <gelf.h>

#include "guard.h"

/* Where a process's files may be. */
struct search {
	uint32_t pid;
	GPtrArray *roots;	/* /proc/PID/root, then "/", then any others */
};

/* An @elf of NULL means that there is no file. */
struct elf_file {
	Elf *elf;
	struct file_id id;
	void *copy;		/* of the whole file, or NULL if that is mapped */
	int fd;			/* of a mapped file, while descriptors are plenty; else -1 */
	bool holds_mount;	/* it is mapped, and not of the file system of / or /usr */
};

struct bytes {
	const uint8_t *at;
	size_t size;
};

/*
 * Open @path for reading if it is a regular file; nothing else is opened. Its links stay within
 * @root. Without a @root, @path may be a link of /proc. Returns a descriptor or -1.
 */
int open_regular(const char *root, const char *path, struct stat *status);

struct file_id file_id_of(const struct stat *status);

/* Takes over @fd. Returns false unless it is an ELF file of 64 bits. */
bool elf_file_load(struct elf_file *file, int fd, const struct stat *status);
/* Likewise from memory, which it takes over. */
bool elf_file_from_copy(struct elf_file *file, void *copy, size_t size);
/* Whether a mapped file has been written to since. */
bool elf_file_has_changed(const struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* The section of that name if it has contents, or NULL. */
Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header);
/* Its bytes as they are stored; none if there is no such section. */
struct bytes elf_section_bytes(Elf *elf, const char *name, uint64_t *address);

/* debug_file.c: in the places where debuggers look, but never on the network. */

/* The separate debug file of @binary, which the process knows as @path. */
bool debug_file_open(struct elf_file *debug, Elf *binary, const char *path,
		     const struct search *search);
/* The file in which dwz put what @user, at @path, shares with others. */
bool debug_file_open_shared(struct elf_file *shared, Elf *user, const char *path,
			    const struct search *search);

#endif /* KTAU_UNWIND_ELF_FILE_H */
