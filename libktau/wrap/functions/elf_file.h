/* SPDX-License-Identifier: MIT */
/*
 * Programs, libraries and their debug files. They are read inside any function, be it malloc() or
 * a signal handler, so libelf cannot serve. Callers hold the lock of addresses.c.
 */
#ifndef KTAU_FN_ELF_FILE_H
#define KTAU_FN_ELF_FILE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The start of a file holds its headers and its build id, and is loaded as it is. */
#define ELF_HEAD_BYTES	1024

struct elf_bytes {
	const char *at;
	size_t size;
};

/* A mapped file. What it lacks is zero. */
struct elf_file {
	struct elf_bytes all;
	struct elf_bytes symbols;
	struct elf_bytes strings;	/* ends with a NUL */
	struct elf_bytes build_id;
	const char *debug_name;		/* from .gnu_debuglink */
	uint32_t debug_crc;
	bool is_stripped;		/* it has only the symbols that it exports */
	bool by_clang;
};

/* elf_file.c */

bool ktau_fn_file_open(struct elf_file *file, const char *path);
void ktau_fn_file_close(struct elf_file *file);

/* Replace the mapping by a copy of its symbols, which the file's next writer cannot take away. */
bool ktau_fn_file_detach(struct elf_file *file);

static inline uint32_t elf_nr_symbols(const struct elf_file *file)
{
	return file->symbols.size / sizeof(Elf64_Sym);
}

static inline const Elf64_Sym *elf_symbol(const struct elf_file *file, uint32_t number)
{
	return (const Elf64_Sym *)file->symbols.at + number;
}

static inline const char *elf_symbol_name(const struct elf_file *file, uint32_t number)
{
	size_t at = elf_symbol(file, number)->st_name;

	return at < file->strings.size ? file->strings.at + at : "";
}

/* debug_file.c: open the @debug file that belongs to @file, which is or was at @path. */
bool ktau_fn_debug_open(struct elf_file *debug, const struct elf_file *file, const char *path);

/* symbols.c: the functions of a file, by address. */

struct symbol_index {
	const struct elf_file *file;
	struct symbol_note *notes;	/* by symbol; it starts the one mapping, or is NULL */
	uint32_t *by_address;		/* hash tables of symbol numbers */
	uint32_t *by_name;
	uint32_t *by_origin;
	size_t nr_slots;		/* in each; a power of two */
};

struct fn_symbol;

void ktau_fn_index_make(struct symbol_index *index, const struct elf_file *file);
void ktau_fn_index_free(struct symbol_index *index);

/* Fill in the name and origin of the @symbol whose offset is set, if it has them. */
void ktau_fn_index_find(const struct symbol_index *index, struct fn_symbol *symbol);

#endif /* KTAU_FN_ELF_FILE_H */
