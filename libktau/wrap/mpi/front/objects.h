/* SPDX-License-Identifier: MIT */
/* Reads and changes the dynamic tables of the objects that dl_iterate_phdr() lists. */
#ifndef KTAU_MPI_OBJECTS_H
#define KTAU_MPI_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* The value of the dynamic entry @tag, or 0. */
uintptr_t object_value(const struct dl_phdr_info *object, long tag);
/* The table that the entry @tag points to, or NULL. */
void *object_table(const struct dl_phdr_info *object, long tag);

/* Its soname, or "". */
const char *object_soname(const struct dl_phdr_info *object);
/* The object's own definition of @name, or NULL. Unlike dlopen(), this runs no constructor. */
Elf64_Sym *object_symbol(const struct dl_phdr_info *object, const char *name);

bool object_holds(const struct dl_phdr_info *object, const void *address);
/* Find the @object that holds @address. */
bool object_at(const void *address, struct dl_phdr_info *object);

/* Set a word of the object to 0, even if it is read-only. A page of code is left alone. */
void object_clear(const struct dl_phdr_info *object, uint64_t *word);

#endif /* KTAU_MPI_OBJECTS_H */
