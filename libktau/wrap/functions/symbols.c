// SPDX-License-Identifier: MIT
/*
 * The symbol tables of the program and its libraries. This runs inside any
 * function, be it malloc() or a signal handler, so libelf cannot serve.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "libc/dso.h"
#include "wrap/functions/functions.h"

typedef ElfW(Ehdr) elf_header_t;
typedef ElfW(Phdr) elf_segment_t;
typedef ElfW(Shdr) elf_section_t;
typedef ElfW(Sym) elf_symbol_t;

/* The start of a library holds its headers and its build id, and is mapped as it is. */
#define HEAD_BYTES	1024

struct object {
	struct object *next;
	bool is_library;
	void *start;			/* of a library's memory */
	char head[HEAD_BYTES];		/* of a library's memory */
	char name[NAME_MAX + 1];
	bool by_clang;

	/* The rest is zero if the file is gone, is not the one loaded, or has no symbols. */
	const char *file;
	size_t file_bytes;
	const elf_symbol_t *symbols;
	size_t nr_symbols;
	const char *strings;		/* ends with a NUL */
	size_t strings_bytes;
	uint32_t *by_address;		/* two hash tables of symbol numbers, in one mapping */
	uint32_t *by_name;
	size_t nr_slots;		/* in each; a power of two */
};

/* In a slot of by_name: functions at different addresses have this name. */
#define AMBIGUOUS	(1U << 31)

/*
 * The lock of addresses.c guards this list. It is singly linked, so that one store adds or removes
 * an object, and the list is valid in a child that another thread forks meanwhile.
 */
static struct object *objects;

void *ktau_fn_map(size_t bytes)
{
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return pages == MAP_FAILED ? NULL : pages;
}

static const char *symbol_name(const struct object *object, uint32_t number)
{
	size_t at = object->symbols[number].st_name;

	return at < object->strings_bytes ? object->strings + at : "";
}

static uint32_t *address_slot(const struct object *object, uintptr_t offset)
{
	for (size_t i = hash_word(offset);; i++) {
		uint32_t *slot = &object->by_address[i & (object->nr_slots - 1)];

		if (!*slot || object->symbols[*slot].st_value == offset)
			return slot;
	}
}

static uint32_t *name_slot(const struct object *object, const char *name)
{
	for (size_t i = hash_string(name);; i++) {
		uint32_t *slot = &object->by_name[i & (object->nr_slots - 1)];

		if (!*slot || !strcmp(symbol_name(object, *slot & ~AMBIGUOUS), name))
			return slot;
	}
}

static bool is_local(const struct object *object, uint32_t number)
{
	return ELF64_ST_BIND(object->symbols[number].st_info) == STB_LOCAL;
}

/* Of aliases a global one is best, then the first by name: a complete constructor, say. */
static bool is_better_alias(const struct object *object, uint32_t number, uint32_t other)
{
	if (is_local(object, number) != is_local(object, other))
		return is_local(object, other);
	return strcmp(symbol_name(object, number), symbol_name(object, other)) < 0;
}

static void index_symbol(struct object *object, uint32_t number)
{
	uintptr_t offset = object->symbols[number].st_value;
	uint32_t *slot = address_slot(object, offset);

	if (!*slot || is_better_alias(object, number, *slot))
		*slot = number;

	slot = name_slot(object, symbol_name(object, number));
	if (!*slot)
		*slot = number;
	else if (object->symbols[*slot & ~AMBIGUOUS].st_value != offset)
		*slot |= AMBIGUOUS;
}

static void index_symbols(struct object *object)
{
	for (object->nr_slots = 512; object->nr_slots < 2 * object->nr_symbols;)
		object->nr_slots *= 2;
	object->by_address = ktau_fn_map(2 * object->nr_slots * sizeof(uint32_t));
	if (!object->by_address)
		return;

	/* An undefined function has a value if its stub in the program serves as its address. */
	object->by_name = object->by_address + object->nr_slots;
	for (uint32_t i = 1; i < object->nr_symbols; i++)
		if (ELF64_ST_TYPE(object->symbols[i].st_info) == STT_FUNC &&
		    object->symbols[i].st_value && *symbol_name(object, i))
			index_symbol(object, i);
}

static bool fits(const struct object *object, size_t offset, size_t bytes, size_t alignment)
{
	return offset <= object->file_bytes && bytes <= object->file_bytes - offset &&
	       offset % alignment == 0;
}

static void use_table(struct object *object, const elf_section_t *table,
		      const elf_section_t *strings)
{
	if (!fits(object, table->sh_offset, table->sh_size, sizeof(long)) ||
	    !fits(object, strings->sh_offset, strings->sh_size, 1) || !strings->sh_size ||
	    object->file[strings->sh_offset + strings->sh_size - 1] ||
	    table->sh_size / sizeof(elf_symbol_t) >= AMBIGUOUS)
		return;

	object->symbols = (const void *)(object->file + table->sh_offset);
	object->nr_symbols = table->sh_size / sizeof(elf_symbol_t);
	object->strings = object->file + strings->sh_offset;
	object->strings_bytes = strings->sh_size;
}

/* Each compiler that had a part in the file leaves its name in a small section of strings. */
static bool names_clang(const struct object *object, const elf_section_t *section)
{
	static const char mark[] = "clang version";

	return section->sh_flags == (SHF_MERGE | SHF_STRINGS) && section->sh_size < 4096 &&
	       fits(object, section->sh_offset, section->sh_size, 1) &&
	       memmem(object->file + section->sh_offset, section->sh_size, mark, strlen(mark));
}

static void read_sections(struct object *object)
{
	const elf_header_t *header = (const void *)object->file;
	const elf_section_t *sections;

	if (!fits(object, header->e_shoff, header->e_shnum * sizeof(*sections), sizeof(long)))
		return;

	sections = (const void *)(object->file + header->e_shoff);
	for (const elf_section_t *each = sections; each < sections + header->e_shnum; each++) {
		if ((each->sh_type == SHT_SYMTAB ||
		     (each->sh_type == SHT_DYNSYM && !object->symbols)) &&
		    each->sh_link < header->e_shnum)
			use_table(object, each, &sections[each->sh_link]);
		object->by_clang |= names_clang(object, each);
	}
	if (object->symbols)
		index_symbols(object);
}

/*
 * Where the kernel has the library's file: the loader's name for it may be relative. To the name of
 * one that was replaced the kernel adds a mark, so the new file is not opened.
 */
static const char *library_path(const struct ktau_dso *dso, char *path, size_t size)
{
	const elf_header_t *header = dso->start;
	const elf_segment_t *first = (const void *)((const char *)header + header->e_phoff);
	uintptr_t start = (uintptr_t)dso->start, page_mask = getpagesize() - 1;
	ssize_t length;
	char link[64];

	if (header->e_phoff > HEAD_BYTES)
		return dso->path;
	for (int i = 1; i < header->e_phnum && first->p_type != PT_LOAD; i++)
		first++;
	snprintf(link, sizeof(link), "/proc/self/map_files/%jx-%jx", (uintmax_t)start,
		 (uintmax_t)((start + first->p_filesz + page_mask) & ~page_mask));
	length = readlink(link, path, size - 1);
	if (length <= 0)
		return dso->path;
	path[length] = '\0';
	return *dso->path == '/' && strncmp(path, dso->path, strlen(dso->path)) ? dso->path : path;
}

static void map_file(struct object *object, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	void *file = MAP_FAILED;
	struct stat status;

	if (fd < 0)
		return;
	if (!fstat(fd, &status) && status.st_size >= HEAD_BYTES)
		file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (file != MAP_FAILED) {
		object->file = file;
		object->file_bytes = status.st_size;
	}
}

static struct object *object_load(const struct ktau_dso *dso)
{
	static char path[PATH_MAX];
	struct object *object = ktau_fn_map(sizeof(*object));

	if (!object)
		return NULL;
	object->is_library = *dso->path;
	object->start = dso->start;
	snprintf(object->name, sizeof(object->name), "%s",
		 object->is_library ? basename(dso->path) : program_invocation_short_name);

	if (object->is_library) {
		memcpy(object->head, object->start, HEAD_BYTES);
		map_file(object, library_path(dso, path, sizeof(path)));
	} else {
		map_file(object, "/proc/thread-self/exe");
	}
	if (object->file &&
	    (!object->is_library || !memcmp(object->file, object->head, HEAD_BYTES)))
		read_sections(object);

	object->next = objects;
	cmm_barrier();
	objects = object;
	return object;
}

static void object_free(struct object *object)
{
	if (object->by_address)
		munmap(object->by_address, 2 * object->nr_slots * sizeof(uint32_t));
	if (object->file)
		munmap((void *)object->file, object->file_bytes);
	munmap(object, sizeof(*object));
}

void ktau_fn_drop_unloaded(void)
{
	struct object **link = &objects, *object;

	while ((object = *link)) {
		if (!object->is_library || ktau_dso_is_loaded(object->start)) {
			link = &object->next;
		} else {
			*link = object->next;
			object_free(object);
		}
	}
}

/* A library that libc unloaded by itself may have left its place to another. */
static bool object_is(const struct object *object, const struct ktau_dso *dso)
{
	if (!object->is_library)
		return !*dso->path;
	return object->start == dso->start && !memcmp(object->head, dso->start, HEAD_BYTES);
}

/* The local symbols of each source file follow one that names it. */
static const char *symbol_source(const struct object *object, uint32_t number)
{
	while (--number)
		if (ELF64_ST_TYPE(object->symbols[number].st_info) == STT_FILE)
			return *symbol_name(object, number) ? symbol_name(object, number) : NULL;
	return NULL;
}

void ktau_fn_symbol(uintptr_t address, struct fn_symbol *symbol)
{
	struct object *object = objects;
	struct ktau_dso dso;
	uint32_t number;

	*symbol = (struct fn_symbol){ .object = "unknown", .offset = address };
	if (!ktau_dso_find((void *)address, &dso))
		return;
	while (object && !object_is(object, &dso))
		object = object->next;
	object = object ?: object_load(&dso);
	if (!object)
		return;

	symbol->object = object->name;
	symbol->offset = address - dso.bias;
	symbol->by_clang = object->by_clang;
	number = object->by_address ? *address_slot(object, symbol->offset) : 0;
	if (!number)
		return;
	symbol->name = symbol_name(object, number);
	if (is_local(object, number) && (*name_slot(object, symbol->name) & AMBIGUOUS))
		symbol->source = symbol_source(object, number);
}
