/* SPDX-License-Identifier: MIT */
/* The table by which Go's runtime walks its own stacks, from Go 1.18 on. Stripping leaves it. */
#ifndef KTAU_UNWIND_GO_TABLE_H
#define KTAU_UNWIND_GO_TABLE_H

#include "elf_file.h"

struct go_place {
	const char *function;
	const char *file;	/* NULL in an inlined call, whose position is another function's */
	uint32_t line;
	uint32_t frame_bytes;	/* by which the function has moved the stack pointer */
	bool outermost;		/* it starts a stack, or switches to another */
};

/* For g_free(); NULL if there is none. @elf must outlast it. */
struct go_table *go_table_load(Elf *elf);

/* @table may be NULL. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_place *place);

#endif /* KTAU_UNWIND_GO_TABLE_H */
