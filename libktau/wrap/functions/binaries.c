// SPDX-License-Identifier: MIT
/* The program and its libraries: finding the file that each was loaded from, and its symbols. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "format/functions.h"
#include "libc/dso.h"
#include "wrap/functions/elf_file.h"
#include "wrap/functions/functions.h"

#define DELETED		" (deleted)"

struct binary {
	struct binary *next;
	bool is_library;
	bool is_described;		/* in the recording */
	bool by_clang;
	const void *start;		/* of its memory */
	char head[ELF_HEAD_BYTES];	/* of its memory */
	char id[FN_BINARY_DIGITS + 1];
	struct elf_file file;		/* its own or its debug file; zero if neither was found */
	struct symbol_index index;
	char name[NAME_MAX + 1];
	char path[PATH_MAX];		/* where its file is or was */
};

/*
 * The lock of addresses.c guards this list. It is singly linked, so that one store adds or removes
 * a binary, and the list is valid in a child that another thread forks meanwhile.
 */
static struct binary *binaries;

/* The segment that starts with the file's headers, or NULL. */
static const Elf64_Phdr *first_segment(const Elf64_Phdr *segments, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (segments[i].p_type == PT_LOAD)
			return segments[i].p_offset ? NULL : &segments[i];
	return NULL;
}

/* The dynamic loader makes AT_PHDR the program's, also if it was itself run as the command. */
static const void *program_start(uintptr_t bias)
{
	const Elf64_Phdr *first = first_segment((void *)getauxval(AT_PHDR), getauxval(AT_PHNUM));

	return first ? (const void *)(bias + first->p_vaddr) : NULL;
}

/* The link in /proc for the binary's first mapping. */
static bool mapping_link(const struct binary *binary, char *link, size_t size)
{
	const Elf64_Ehdr *header = binary->start;
	uintptr_t start = (uintptr_t)header, page_mask = getpagesize() - 1;
	const Elf64_Phdr *first;

	if (!header || header->e_phoff > ELF_HEAD_BYTES)
		return false;
	first = first_segment((const void *)(start + header->e_phoff), header->e_phnum);
	if (first)
		snprintf(link, size, "/proc/self/map_files/%jx-%jx", (uintmax_t)start,
			 (uintmax_t)((start + first->p_filesz + page_mask) & ~page_mask));
	return first;
}

/* Take the path from a @link of /proc. False if that fails, and *@is_gone if the file has. */
static bool read_path(struct binary *binary, const char *link, bool *is_gone)
{
	ssize_t length = readlink(link, binary->path, sizeof(binary->path) - 1);
	ssize_t mark = length - strlen(DELETED);

	if (length <= 0)
		return false;
	binary->path[length] = '\0';
	*is_gone = mark > 0 && !strcmp(binary->path + mark, DELETED);
	if (*is_gone)
		binary->path[mark] = '\0';
	return true;
}

static bool try_file(struct binary *binary, const char *path)
{
	ktau_fn_file_open(&binary->file, path);
	if (binary->file.all.at && binary->start &&
	    memcmp(binary->file.all.at, binary->head, ELF_HEAD_BYTES))
		ktau_fn_file_close(&binary->file);
	return binary->file.all.at;
}

/*
 * The name that the loader was @given may be relative, or lead to a newer file by now, so the
 * kernel is asked. Only a privileged process can open the link of a mapping.
 */
static void open_file(struct binary *binary, const char *given)
{
	static const char program[] = "/proc/thread-self/exe";
	bool is_gone = false;
	char link[64];

	if (!binary->is_library && try_file(binary, program) && read_path(binary, program, &is_gone))
		return;
	if (!mapping_link(binary, link, sizeof(link)) || !read_path(binary, link, &is_gone))
		snprintf(binary->path, sizeof(binary->path), "%s", given);
	if (binary->file.all.at || try_file(binary, is_gone ? link : binary->path))
		return;

	/* A file that has no name of its own, such as a memfd, is loaded through its descriptor. */
	if (!is_gone || !strncmp(given, "/proc/", strlen("/proc/")))
		try_file(binary, given);
}

static void prefer_debug_file(struct binary *binary, const char *given)
{
	struct elf_file debug;

	if (binary->file.is_stripped &&
	    (ktau_fn_debug_open(&debug, &binary->file, binary->path) ||
	     (strcmp(given, binary->path) && ktau_fn_debug_open(&debug, &binary->file, given)))) {
		ktau_fn_file_close(&binary->file);
		binary->file = debug;
		binary->by_clang |= debug.by_clang;
	}
}

static const char *given_path(const struct ktau_dso *dso)
{
	return *dso->path ? dso->path : (const char *)getauxval(AT_EXECFN) ?: "";
}

/* With its own file open, if that can be found. */
static struct binary *binary_new(const struct ktau_dso *dso)
{
	struct binary *binary = ktau_fn_map(sizeof(*binary));

	if (!binary)
		return NULL;
	binary->is_library = *dso->path;
	binary->start = binary->is_library ? dso->start : program_start(dso->bias);
	if (binary->start)
		memcpy(binary->head, binary->start, ELF_HEAD_BYTES);
	open_file(binary, given_path(dso));
	return binary;
}

static void binary_free(struct binary *binary)
{
	ktau_fn_index_free(&binary->index);
	ktau_fn_file_close(&binary->file);
	munmap(binary, sizeof(*binary));
}

static struct binary *binary_load(const struct ktau_dso *dso)
{
	struct binary *binary = binary_new(dso);
	struct elf_bytes id;

	if (!binary)
		return NULL;
	snprintf(binary->name, sizeof(binary->name), "%s", basename(binary->path));
	id = binary->file.build_id;
	snprintf(binary->id, sizeof(binary->id), "%0*" PRIx64, FN_BINARY_DIGITS,
		 hash_mix(id.size ? hash_bytes(0, id.at, id.size) : hash_string(binary->path)) >>
		 (64 - 4 * FN_BINARY_DIGITS));
	binary->by_clang = binary->file.by_clang;
	prefer_debug_file(binary, given_path(dso));
	ktau_fn_index_make(&binary->index, &binary->file);

	binary->next = binaries;
	cmm_barrier();
	binaries = binary;
	return binary;
}

void ktau_fn_drop_unloaded(void)
{
	struct binary **link = &binaries, *binary;

	while ((binary = *link)) {
		if (!binary->is_library || ktau_dso_is_loaded((void *)binary->start)) {
			link = &binary->next;
		} else {
			*link = binary->next;
			binary_free(binary);
		}
	}
}

/* A library that libc unloaded by itself may have left its place to another. */
static bool binary_is(const struct binary *binary, const struct ktau_dso *dso)
{
	if (!binary->is_library)
		return !*dso->path;
	return binary->start == dso->start && !memcmp(binary->head, dso->start, ELF_HEAD_BYTES);
}

static struct binary *binary_at(uintptr_t address, struct ktau_dso *dso)
{
	struct binary *binary = binaries;

	if (!ktau_dso_find((void *)address, dso))
		return NULL;
	while (binary && !binary_is(binary, dso))
		binary = binary->next;
	return binary ?: binary_load(dso);
}

void ktau_fn_binary_load(uintptr_t address)
{
	struct ktau_dso dso;

	binary_at(address, &dso);
}

uintptr_t ktau_fn_binary_defines(uintptr_t address, const char *name)
{
	struct binary *binary;
	struct ktau_dso dso;
	uintptr_t found = 0;

	binary = ktau_dso_find((void *)address, &dso) ? binary_new(&dso) : NULL;
	if (!binary)
		return 0;
	for (uint32_t i = 1; i < elf_nr_symbols(&binary->file) && !found; i++) {
		const Elf64_Sym *symbol = elf_symbol(&binary->file, i);

		if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
		    !strcmp(elf_symbol_name(&binary->file, i), name))
			found = dso.bias + symbol->st_value;
	}
	binary_free(binary);
	return found;
}

static void describe(struct binary *binary)
{
	char key[sizeof(FN_BINARY_KEY) + FN_BINARY_DIGITS];

	snprintf(key, sizeof(key), FN_BINARY_KEY "%s", binary->id);
	binary->is_described = !ktau_metadata(key, binary->path);
}

void ktau_fn_symbol(uintptr_t address, struct fn_symbol *symbol)
{
	struct ktau_dso dso;
	struct binary *binary = binary_at(address, &dso);

	*symbol = (struct fn_symbol){ .source = "", .binary = "unknown", .offset = address };
	if (!binary)
		return;
	if (!binary->is_described)
		describe(binary);
	symbol->binary = binary->name;
	symbol->binary_id = binary->id;
	symbol->offset = address - dso.bias;
	symbol->by_clang = binary->by_clang;
	ktau_fn_index_find(&binary->index, symbol);
}
