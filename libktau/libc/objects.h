/* SPDX-License-Identifier: MIT */
/* Reads and changes the dynamic tables of the objects that dl_iterate_phdr() lists. */
#ifndef KTAU_OBJECTS_H
#define KTAU_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* The value of the dynamic entry @tag, or 0. */
uintptr_t object_value(const struct dl_phdr_info *object, long tag);
/* The table that the entry @tag points to, or NULL. */
void *object_table(const struct dl_phdr_info *object, long tag);
/* All dynamic entries, which end with DT_NULL. Never NULL. */
const Elf64_Dyn *object_entries(const struct dl_phdr_info *object);

/* Its soname, or "". */
const char *object_soname(const struct dl_phdr_info *object);
/* The object's own default version of @name, or NULL. Unlike dlopen(), this runs no constructor. */
Elf64_Sym *object_symbol(const struct dl_phdr_info *object, const char *name);
/* Where that is in memory, or 0. */
uintptr_t object_address(const struct dl_phdr_info *object, const char *name);

/* Whether the loader binds any word of the object to @name. @visit, unless NULL, sees each. */
bool object_visit_uses(const struct dl_phdr_info *object, const char *name,
		       void (*visit)(const struct dl_phdr_info *object, uint64_t *word, void *data),
		       void *data);

/* The first segment of a @type that holds @address, or with NULL any; or NULL. */
const Elf64_Phdr *object_segment(const struct dl_phdr_info *object, uint32_t type, const void *address);
bool object_holds(const struct dl_phdr_info *object, const void *address);
/* Find the @object that holds @address. */
bool object_at(const void *address, struct dl_phdr_info *object);

/* Set a word of the object, even if it is read-only. It fails for a page of code. */
bool object_store(const struct dl_phdr_info *object, uint64_t *word, uint64_t value);

#endif /* KTAU_OBJECTS_H */
