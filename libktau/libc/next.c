// SPDX-License-Identifier: MIT
/*
 * Before glibc 2.34 a thread's first dlsym() calls calloc(). An allocator that opens a file under
 * its own lock would then wait for itself, so the loader's tables are read here instead.
 */
#include "libc/libc.h"
#include "libc/objects.h"

/* NULL leaves anything unusual to dlsym(). */
static void *find_next(const char *name)
{
	const struct link_map *object = _r_debug.r_map;

	while (object && object->l_ld != _DYNAMIC)
		object = object->l_next;
	while (object && (object = object->l_next)) {
		/* A lookup needs no other segment. */
		const Elf64_Phdr dynamic = {
			.p_type = PT_DYNAMIC, .p_vaddr = (uintptr_t)object->l_ld - object->l_addr,
		};
		const struct dl_phdr_info info = {
			.dlpi_addr = object->l_addr, .dlpi_phdr = &dynamic, .dlpi_phnum = 1,
		};
		const Elf64_Sym *symbol = object_symbol(&info, name);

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
