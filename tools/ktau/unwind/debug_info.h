/* SPDX-License-Identifier: MIT */
/* The DWARF of a binary. A compilation unit is read when an address first falls into it. */
#ifndef KTAU_UNWIND_DEBUG_INFO_H
#define KTAU_UNWIND_DEBUG_INFO_H

#include <stdbool.h>
#include <stdint.h>

#include <elfutils/libdw.h>
#include <glib.h>

/* A function, or an inlined call of one. It owns its strings, and each may be NULL. */
struct scope {
	char *name;
	char *symbol;
	char *path;		/* of the source file */
	size_t directory_bytes;	/* at the start of @path, that name where the compiler ran */
	uint32_t line;
};

/* For struct scope. */
GArray *scopes_new(void);

/*
 * Returns NULL if there is none. @shared is the file of dwz, or NULL. Only a @trusted file may make
 * libdw open the paths that it names, since to open a device can have effects.
 */
struct debug_info *debug_info_load(Elf *elf, Elf *shared, bool trusted);
void debug_info_free(struct debug_info *info);
Dwarf *debug_info_dwarf(const struct debug_info *info);

/* Add the scopes around @address, innermost first. */
void debug_info_scopes(struct debug_info *info, uint64_t address, GArray *scopes);

/* An address may have several lines. Set the position of @scope to the first, if there is any. */
void debug_info_first_line(struct debug_info *info, uint64_t address, struct scope *scope);

/* Find the variable that starts at @address. */
bool debug_info_variable(struct debug_info *info, uint64_t address, Dwarf_Die *variable);

#endif /* KTAU_UNWIND_DEBUG_INFO_H */
