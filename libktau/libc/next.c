// SPDX-License-Identifier: MIT
/*
 * Before glibc 2.34 a thread's first dlsym() calls calloc(). An allocator that opens a file under
 * its own lock would then wait for itself, so the loader's tables are read here instead.
 */
#include <link.h>

#include "libc/libc.h"

#define VERSION_HIDDEN	0x8000

typedef ElfW(Dyn) elf_dynamic_t;
typedef ElfW(Sym) elf_symbol_t;

/* What DT_GNU_HASH points to. The filter is followed by the buckets, and those by the chains. */
struct gnu_hash {
	uint32_t nr_buckets;
	uint32_t first_symbol;
	uint32_t filter_words;
	uint32_t filter_shift;
	uintptr_t filter[];
};

/* The loader has turned these into addresses. */
static const void *table(const struct link_map *object, long tag)
{
	for (const elf_dynamic_t *entry = object->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return (const void *)entry->d_un.d_ptr;
	return NULL;
}

/* The default version of @name, if @object defines it. */
static const elf_symbol_t *find(const struct link_map *object, const struct gnu_hash *hash,
				const char *name)
{
	const uint32_t *buckets = (const uint32_t *)(hash->filter + hash->filter_words);
	const elf_symbol_t *symbols = table(object, DT_SYMTAB);
	const uint16_t *versions = table(object, DT_VERSYM);
	const char *names = table(object, DT_STRTAB);
	uint32_t code = 5381;

	for (const char *c = name; *c; c++)
		code = code * 33 + (unsigned char)*c;
	for (uint32_t i = buckets[code % hash->nr_buckets]; i; i++) {
		if (symbols[i].st_shndx != SHN_UNDEF && !strcmp(names + symbols[i].st_name, name) &&
		    !(versions && (versions[i] & VERSION_HIDDEN)))
			return &symbols[i];
		if (buckets[hash->nr_buckets + i - hash->first_symbol] & 1)
			break;
	}
	return NULL;
}

/* NULL leaves anything unusual to dlsym(). */
static void *find_next(const char *name)
{
	const struct link_map *object = _r_debug.r_map;

	while (object && object->l_ld != _DYNAMIC)
		object = object->l_next;
	while (object && (object = object->l_next)) {
		const struct gnu_hash *hash = table(object, DT_GNU_HASH);
		const elf_symbol_t *symbol;

		if (!hash)
			return NULL;
		symbol = find(object, hash, name);
		if (symbol && ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
			return NULL;
		if (symbol)
			return (void *)(object->l_addr + symbol->st_value);
	}
	return NULL;
}

void *libc_next_without_malloc(const char *name)
{
	return (libc_is_before("2.34") ? find_next(name) : NULL) ?: libc_next(name);
}
