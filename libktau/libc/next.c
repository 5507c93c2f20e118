// SPDX-License-Identifier: MIT
/* Finds the function that a wrapper stands in for, where an older glibc's dlsym() will not do. */
#include "libc/libc.h"
#include "libc/objects.h"

static const Elf64_Sym *default_version(const struct link_map *object, const char *name)
{
	/* A lookup needs no other segment. */
	const Elf64_Phdr dynamic = {
		.p_type = PT_DYNAMIC, .p_vaddr = (uintptr_t)object->l_ld - object->l_addr,
	};
	const struct dl_phdr_info info = {
		.dlpi_addr = object->l_addr, .dlpi_phdr = &dynamic, .dlpi_phnum = 1,
	};

	return object_symbol(&info, name);
}

/* NULL for anything but a plain function. Only the loader can resolve an indirect one. */
static void *function_at(const struct link_map *object, const Elf64_Sym *symbol)
{
	if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
		return NULL;
	return (void *)(object->l_addr + symbol->st_value);
}

/*
 * Before glibc 2.36 dlsym(RTLD_NEXT) gives a function's oldest version. The oldest posix_spawn()
 * gives a file that is not a program to the shell, and libgomp's oldest locks have another layout.
 *
 * dladdr1() takes the lock that dlsym() takes. That of dl_iterate_phdr() can stay held after a fork.
 */
void *libc_next(const char *name)
{
	void *next = dlsym(RTLD_NEXT, name);
	struct link_map *object;
	Dl_info info;

	/* Clear the error, so that the program's next dlerror() does not report it. */
	if (!next)
		dlerror();
	else if (libc_is_before("2.36") && dladdr1(next, &info, (void **)&object, RTLD_DL_LINKMAP))
		next = function_at(object, default_version(object, name)) ?: next;
	return next;
}

static void *find_in_tables(const char *name)
{
	const struct link_map *object = _r_debug.r_map;

	while (object && object->l_ld != _DYNAMIC)
		object = object->l_next;
	while (object && (object = object->l_next)) {
		const Elf64_Sym *symbol = default_version(object, name);

		if (symbol)
			return function_at(object, symbol);
	}
	return NULL;
}

/*
 * Before glibc 2.34 a thread's first dlsym() calls calloc(). An allocator that opens a file under
 * its own lock would then wait for itself, so the loader's tables are read instead.
 */
void *libc_next_without_malloc(const char *name)
{
	return (libc_is_before("2.34") ? find_in_tables(name) : NULL) ?: libc_next(name);
}
