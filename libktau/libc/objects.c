// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libc/objects.h"

#define VERSION_HIDDEN	0x8000

/* What DT_GNU_HASH points to. The filter is followed by the buckets, and those by the chains. */
struct gnu_hash {
	uint32_t nr_buckets;
	uint32_t first_symbol;
	uint32_t nr_filter_words;
	uint32_t shift;
	uint64_t filter[];
};

const Elf64_Phdr *object_segment(const struct dl_phdr_info *object, uint32_t type,
				 const void *address)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];
		uintptr_t offset = (uintptr_t)address - object->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == type && (!address || offset < segment->p_memsz))
			return segment;
	}
	return NULL;
}

const Elf64_Dyn *object_entries(const struct dl_phdr_info *object)
{
	static const Elf64_Dyn none = { .d_tag = DT_NULL };
	const Elf64_Phdr *segment = object_segment(object, PT_DYNAMIC, NULL);

	return segment ? (const void *)(object->dlpi_addr + segment->p_vaddr) : &none;
}

uintptr_t object_value(const struct dl_phdr_info *object, long tag)
{
	for (const Elf64_Dyn *entry = object_entries(object); entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* The loader has relocated the entry, unless it is read-only as in the vDSO. */
void *object_table(const struct dl_phdr_info *object, long tag)
{
	uintptr_t value = object_value(object, tag);

	return (void *)(value && value < object->dlpi_addr ? object->dlpi_addr + value : value);
}

const char *object_soname(const struct dl_phdr_info *object)
{
	const char *strings = object_table(object, DT_STRTAB);

	return strings ? strings + object_value(object, DT_SONAME) : "";
}

/* Find the indices from @first to before @end, among which the definition of @name must be. */
static void candidates(const struct dl_phdr_info *object, const char *name, uint32_t *first,
		       uint32_t *end)
{
	const struct gnu_hash *gnu = object_table(object, DT_GNU_HASH);
	const uint32_t *classic = object_table(object, DT_HASH), *buckets, *chains;
	uint32_t hash = 5381;

	*first = 0;
	*end = classic && !gnu ? classic[1] : 0;
	if (!gnu || !gnu->nr_buckets)
		return;

	while (*name)
		hash = hash * 33 + (unsigned char)*name++;
	buckets = (const uint32_t *)(gnu->filter + gnu->nr_filter_words);
	chains = buckets + gnu->nr_buckets;
	*first = buckets[hash % gnu->nr_buckets];
	*end = *first;
	while (*first && !(chains[(*end)++ - gnu->first_symbol] & 1))
		;
}

Elf64_Sym *object_symbol(const struct dl_phdr_info *object, const char *name)
{
	Elf64_Sym *symbols = object_table(object, DT_SYMTAB);
	const char *strings = object_table(object, DT_STRTAB);
	const uint16_t *versions = object_table(object, DT_VERSYM);
	uint32_t i, end;

	for (candidates(object, name, &i, &end); i < end; i++)
		if (symbols[i].st_shndx != SHN_UNDEF && !strcmp(strings + symbols[i].st_name, name) &&
		    !(versions && (versions[i] & VERSION_HIDDEN)))
			return &symbols[i];
	return NULL;
}

uintptr_t object_address(const struct dl_phdr_info *object, const char *name)
{
	const Elf64_Sym *symbol = object_symbol(object, name);

	return symbol ? object->dlpi_addr + symbol->st_value : 0;
}

bool object_visit_uses(const struct dl_phdr_info *object, const char *name,
		       void (*visit)(const struct dl_phdr_info *object, uint64_t *word, void *data),
		       void *data)
{
	static const long tags[][2] = { { DT_JMPREL, DT_PLTRELSZ }, { DT_RELA, DT_RELASZ } };
	const Elf64_Sym *symbols = object_table(object, DT_SYMTAB);
	const char *strings = object_table(object, DT_STRTAB);
	bool found = false;

	for (int table = 0; table < 2; table++) {
		const Elf64_Rela *all = object_table(object, tags[table][0]);
		size_t count = object_value(object, tags[table][1]) / sizeof(*all);

		for (size_t i = table ? object_value(object, DT_RELACOUNT) : 0; i < count; i++) {
			if (strcmp(strings + symbols[ELF64_R_SYM(all[i].r_info)].st_name, name))
				continue;
			found = true;
			if (visit && !(all[i].r_offset % sizeof(uint64_t)))
				visit(object, (uint64_t *)(object->dlpi_addr + all[i].r_offset), data);
		}
	}
	return found;
}

bool object_holds(const struct dl_phdr_info *object, const void *address)
{
	return address && object_segment(object, PT_LOAD, address);
}

struct search {
	const void *address;
	struct dl_phdr_info *found;
};

static int take_if_holds(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;

	if (!object_holds(object, search->address))
		return 0;
	*search->found = *object;
	return 1;
}

bool object_at(const void *address, struct dl_phdr_info *object)
{
	return dl_iterate_phdr(take_if_holds, &(struct search){ address, object });
}

bool object_store(const struct dl_phdr_info *object, uint64_t *word, uint64_t value)
{
	const Elf64_Phdr *load = object_segment(object, PT_LOAD, word);
	const Elf64_Phdr *relro = object_segment(object, PT_GNU_RELRO, word);
	uintptr_t size = getpagesize(), page = (uintptr_t)word & -size;
	bool read_only;

	if (!load || load->p_flags & PF_X)
		return false;
	/* The loader does not protect a last page that RELRO covers only in part. */
	read_only = !(load->p_flags & PF_W) ||
		    (relro && page + size <= object->dlpi_addr + relro->p_vaddr + relro->p_memsz);
	if (read_only && mprotect((void *)page, size, PROT_READ | PROT_WRITE))
		return false;
	__atomic_store_n(word, value, __ATOMIC_RELAXED);
	if (read_only)
		mprotect((void *)page, size, PROT_READ);
	return true;
}
