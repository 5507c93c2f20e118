// SPDX-License-Identifier: GPL-2.0
/* The library's reader of ELF files. It is apart because the unwinder has types of the same names. */
#include "fuzz.h"
#include "wrap/functions/elf_file.h"
#include "wrap/functions/functions.h"

static void read_symbols(const struct elf_file *file, GArray *values, unsigned int most)
{
	struct symbol_index index;

	ktau_fn_index_make(&index, file);
	for (uint32_t i = 1; i < elf_nr_symbols(file); i++) {
		const Elf64_Sym *symbol = elf_symbol(file, i);
		struct fn_symbol found = { .offset = symbol->st_value };
		uint64_t middle = symbol->st_value + symbol->st_size / 2;

		ktau_fn_index_find(&index, &found);
		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_value &&
		    *elf_symbol_name(file, i))
			g_assert(found.name && *found.name);
		if (symbol->st_size && values->len < most)
			g_array_append_val(values, middle);
	}
	ktau_fn_index_free(&index);
}

GArray *symbol_values(const char *path, unsigned int most)
{
	GArray *values = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct elf_file file, debug;

	if (!ktau_fn_file_open(&file, path))
		return values;
	if (ktau_fn_debug_open(&debug, &file, path))
		ktau_fn_file_close(&debug);
	if (ktau_fn_file_detach(&file))
		read_symbols(&file, values, most);
	ktau_fn_file_close(&file);
	return values;
}
