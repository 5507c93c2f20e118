/* SPDX-License-Identifier: MIT */
/* The ELF symbols of a binary, by address. */
#ifndef KTAU_UNWIND_SYMBOLS_H
#define KTAU_UNWIND_SYMBOLS_H

#include "elf_file.h"

struct symbol {
	uint64_t start;
	const char *name;	/* of its aliases, the one that a programmer would write */
	bool reserved;		/* one of them has a name that only the C library may use */
};

/* @debug may be NULL. Both files must outlast the result. */
struct symbols *symbols_load(Elf *elf, Elf *debug);
void symbols_free(struct symbols *symbols);

/* The function or the variable that holds @address, until the next call; or NULL. */
const struct symbol *symbols_function(struct symbols *symbols, uint64_t address);
const struct symbol *symbols_variable(struct symbols *symbols, uint64_t address);

/* For code that has no symbol but is in .eh_frame: where its function starts, else @address. */
uint64_t symbols_function_start(const struct symbols *symbols, uint64_t address);

#endif /* KTAU_UNWIND_SYMBOLS_H */
