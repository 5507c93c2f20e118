// SPDX-License-Identifier: MIT
/* The functions in a symbol table: finding one by its address, and telling namesakes apart. */
#include <string.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "wrap/functions/elf_file.h"
#include "wrap/functions/functions.h"

struct symbol_note {
	uint32_t file;		/* the symbol that names its source file, or 0 */
	uint32_t ordinal;	/* among the functions of its name and source, from 1; 0 for a clone */
};

/* In a slot of by_name: functions at different addresses have this name. */
#define AMBIGUOUS	(1U << 31)

static const char *name_of(const struct symbol_index *index, uint32_t number)
{
	return elf_symbol_name(index->file, number);
}

static uintptr_t address_of(const struct symbol_index *index, uint32_t number)
{
	return elf_symbol(index->file, number)->st_value;
}

static bool is_local(const struct symbol_index *index, uint32_t number)
{
	return ELF64_ST_BIND(elf_symbol(index->file, number)->st_info) == STB_LOCAL;
}

/* An undefined function has a value if its stub in the program serves as its address. */
static bool is_function(const struct symbol_index *index, uint32_t number)
{
	return ELF64_ST_TYPE(elf_symbol(index->file, number)->st_info) == STT_FUNC &&
	       address_of(index, number) && *name_of(index, number);
}

/* Or "". What link-time optimization gives as a file is "<artificial>", or an object file. */
static const char *source_of(const struct symbol_index *index, uint32_t number)
{
	uint32_t file = index->notes[number].file;
	const char *name = file ? name_of(index, file) : "", *dot = strrchr(name, '.');

	return *name == '<' || (dot && !strcmp(dot, ".o")) ? "" : name;
}

static bool have_one_name(const struct symbol_index *index, uint32_t a, uint32_t b,
			  size_t (*length_of)(const char *symbol))
{
	size_t length = length_of(name_of(index, a));

	return length == length_of(name_of(index, b)) &&
	       !memcmp(name_of(index, a), name_of(index, b), length);
}

static uint32_t *address_slot(const struct symbol_index *index, uintptr_t offset)
{
	for (size_t i = hash_word(offset);; i++) {
		uint32_t *slot = &index->by_address[i & (index->nr_slots - 1)];

		if (!*slot || address_of(index, *slot) == offset)
			return slot;
	}
}

/* The slot in by_name or by_origin for the functions that are named as @number is. */
static uint32_t *name_slot(const struct symbol_index *index, uint32_t *table, uint32_t number)
{
	const char *name = name_of(index, number);
	const char *source = table == index->by_origin ? source_of(index, number) : NULL;
	uint64_t hash = hash_bytes(source ? hash_string(source) : 0, name, ktau_fn_name_length(name));

	for (;; hash++) {
		uint32_t *slot = &table[hash & (index->nr_slots - 1)], other = *slot & ~AMBIGUOUS;

		if (!other || (have_one_name(index, number, other, ktau_fn_name_length) &&
			       (!source || !strcmp(source, source_of(index, other)))))
			return slot;
	}
}

static bool is_clone(const struct symbol_index *index, uint32_t number)
{
	const char *name = name_of(index, number);

	return name[ktau_fn_original_length(name)] == '.';
}

/* Of aliases a global one is best, then the first by name: a complete constructor, say. */
static bool is_better_alias(const struct symbol_index *index, uint32_t number, uint32_t other)
{
	if (is_local(index, number) != is_local(index, other))
		return is_local(index, other);
	return strcmp(name_of(index, number), name_of(index, other)) < 0;
}

static void add_function(struct symbol_index *index, uint32_t number)
{
	uintptr_t offset = address_of(index, number);
	uint32_t *slot = address_slot(index, offset);

	if (!*slot || is_better_alias(index, number, *slot))
		*slot = number;
	if (is_clone(index, number))
		return;

	slot = name_slot(index, index->by_name, number);
	if (!*slot)
		*slot = number;
	else if (address_of(index, *slot & ~AMBIGUOUS) != offset)
		*slot |= AMBIGUOUS;

	slot = name_slot(index, index->by_origin, number);
	index->notes[number].ordinal = index->notes[*slot].ordinal +
				       (!*slot || address_of(index, *slot) != offset);
	*slot = number;
}

static size_t index_bytes(const struct symbol_index *index)
{
	return elf_nr_symbols(index->file) * sizeof(*index->notes) +
	       3 * index->nr_slots * sizeof(uint32_t);
}

void ktau_fn_index_make(struct symbol_index *index, const struct elf_file *file)
{
	uint32_t count = elf_nr_symbols(file), source = 0;

	*index = (struct symbol_index){ .file = file, .nr_slots = 256 };
	while (index->nr_slots < 2 * (size_t)count)
		index->nr_slots *= 2;
	index->notes = count ? ktau_fn_map(index_bytes(index)) : NULL;
	if (!index->notes)
		return;
	index->by_address = (uint32_t *)(index->notes + count);
	index->by_name = index->by_address + index->nr_slots;
	index->by_origin = index->by_name + index->nr_slots;

	/* The local symbols of a source file follow one that names it. Hidden ones need not. */
	for (uint32_t i = 1; i < count; i++) {
		if (ELF64_ST_TYPE(elf_symbol(file, i)->st_info) == STT_FILE)
			source = i;
		if (is_local(index, i) && !ELF64_ST_VISIBILITY(elf_symbol(file, i)->st_other))
			index->notes[i].file = source;
		if (is_function(index, i))
			add_function(index, i);
	}
}

void ktau_fn_index_free(struct symbol_index *index)
{
	if (index->notes)
		munmap(index->notes, index_bytes(index));
}

/*
 * The function that @clone was made from, or else the first clone of it. *@has_namesake is set if
 * others have its name. Hooks are nearly always given the original's address, so a search will do.
 */
static uint32_t find_original(const struct symbol_index *index, uint32_t clone, bool *has_namesake)
{
	uint32_t global = 0;

	for (uint32_t i = 1; i < elf_nr_symbols(index->file); i++) {
		bool same_file = index->notes[i].file == index->notes[clone].file;

		if (!is_function(index, i) || !have_one_name(index, i, clone, ktau_fn_original_length))
			continue;
		if (!is_clone(index, i) && same_file)
			return i;
		if (!is_clone(index, i) && !index->notes[i].file)
			global = i;
		else if (!same_file)
			*has_namesake = true;
	}
	return global ?: clone;
}

void ktau_fn_index_find(const struct symbol_index *index, struct fn_symbol *symbol)
{
	uint32_t number = index->notes ? *address_slot(index, symbol->offset) : 0;
	bool has_namesake = false;

	if (!number)
		return;
	symbol->name = name_of(index, number);
	symbol->size = elf_symbol(index->file, number)->st_size;
	if (is_clone(index, number))
		number = find_original(index, number, &has_namesake);
	if (!is_clone(index, number))
		has_namesake = *name_slot(index, index->by_name, number) & AMBIGUOUS;
	if (!has_namesake)
		return;
	symbol->source = source_of(index, number);
	if (index->notes[*name_slot(index, index->by_origin, number)].ordinal > 1)
		symbol->ordinal = index->notes[number].ordinal;
}
