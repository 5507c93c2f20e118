/* SPDX-License-Identifier: MIT */
/*
 * What is known of one executable or library, for all processes that map it. Addresses are those of
 * the ELF file. A pointer to a binary, or into one, lasts until binaries_trim().
 */
#ifndef KTAU_UNWIND_BINARY_H
#define KTAU_UNWIND_BINARY_H

#include <elfutils/libdw.h>

#include "elf_file.h"
#include "protocol.h"

struct frame {
	const char *function;
	const char *file;	/* or NULL */
	const char *module;
	uint32_t line;
	bool library;
};

struct binary {
	struct file_id id;		/* as the kernel gave it */
	char *path;
	char *module;
	bool library;			/* all of its code is */
	uint64_t used;			/* the number of the last request that did */
	uint32_t pid;			/* of that request */

	struct elf_file file;		/* no file if it was not found, or has been replaced */
	struct elf_file debug;
	struct elf_file shared;		/* of dwz */
	GArray *segments;		/* GElf_Phdr: those that are loaded */

	unsigned int tried;		/* a bit for each enum file_part that has been loaded */
	Dwarf_CFI *cfi;			/* each of these four may be NULL */
	struct symbols *symbols;
	struct go_table *go;
	struct debug_info *debug_info;

	/* By address. */
	GHashTable *steps;		/* struct step */
	GHashTable *frames;		/* a GArray of struct frame */
	GHashTable *variables;		/* a name, or NULL */
	GStringChunk *texts;
};

/* Never NULL. @path is that of @map. */
struct binary *binary_find(const struct ktau_map_row *map, const char *path,
			   const struct search *search);

/* What to subtract from an address of the process that has @map. False if that is not known. */
bool binary_bias(const struct binary *binary, const struct ktau_map_row *map, uint64_t *bias);
/* Whether the file has these bytes at @address. */
bool binary_has_code(const struct binary *binary, uint64_t address, struct bytes code);

/* Each loads its table if need be, and may return NULL. Use it within its part of the guard. */
Dwarf_CFI *binary_cfi(struct binary *binary);
struct symbols *binary_symbols(struct binary *binary);
struct go_table *binary_go_table(struct binary *binary);
struct debug_info *binary_debug_info(struct binary *binary);

/* Call it after each request. It keeps the cache within its bounds. */
void binaries_trim(void);
/* Whether the cache could keep a file system from being unmounted. */
bool binaries_hold_mounts(void);
/* Drop such binaries, unless their process still runs. */
void binaries_release_mounts(void);

/* frames.c: the struct frame at @address, innermost first; at least one. */
const GArray *binary_frames(struct binary *binary, uint64_t address);

/* That of the function which starts at @address, without what is inlined there. */
struct frame binary_opening_frame(struct binary *binary, uint64_t address);

/* variables.c: the variable that holds @address, such as "pool.lock" or "pool+0x28"; or NULL. */
const char *binary_variable(struct binary *binary, uint64_t address);

#endif /* KTAU_UNWIND_BINARY_H */
