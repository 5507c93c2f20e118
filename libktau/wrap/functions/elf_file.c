// SPDX-License-Identifier: MIT
/* Mapping an ELF file, and finding the sections that name its functions. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wrap/functions/elf_file.h"
#include "wrap/functions/functions.h"

#define MAX_SYMBOLS	(1U << 30)

void *ktau_fn_map(size_t bytes)
{
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return pages == MAP_FAILED ? NULL : pages;
}

/* Empty unless it lies within the file. */
static struct elf_bytes part(const struct elf_file *file, size_t offset, size_t size,
			     size_t alignment)
{
	if (offset > file->all.size || size > file->all.size - offset || offset % alignment)
		return (struct elf_bytes){};
	return (struct elf_bytes){ file->all.at + offset, size };
}

static struct elf_bytes contents(const struct elf_file *file, const Elf64_Shdr *section,
				 size_t alignment)
{
	return part(file, section->sh_offset, section->sh_type == SHT_NOBITS ? 0 : section->sh_size,
		    alignment);
}

static struct elf_bytes string_table(const struct elf_file *file, const Elf64_Shdr *section)
{
	struct elf_bytes strings = contents(file, section, 1);

	return strings.size && !strings.at[strings.size - 1] ? strings : (struct elf_bytes){};
}

static void read_symbols(struct elf_file *file, const Elf64_Shdr *table, const Elf64_Shdr *names)
{
	struct elf_bytes symbols = contents(file, table, sizeof(long));
	struct elf_bytes strings = string_table(file, names);

	if (!symbols.size || !strings.size || symbols.size / sizeof(Elf64_Sym) > MAX_SYMBOLS)
		return;
	file->symbols = symbols;
	file->strings = strings;
	file->is_stripped = true;

	/* "strip --discard-all" and "strip --keep-symbol" leave a table without local functions. */
	for (uint32_t i = 1; i < elf_nr_symbols(file) && file->is_stripped; i++)
		file->is_stripped = elf_symbol(file, i)->st_info != ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
}

/* Each compiler that had a part in the file leaves its name in a small section of strings. */
static bool names_clang(const struct elf_file *file, const Elf64_Shdr *section)
{
	static const char mark[] = "clang version";
	struct elf_bytes text = contents(file, section, 1);

	return section->sh_flags == (SHF_MERGE | SHF_STRINGS) && text.size && text.size < 4096 &&
	       memmem(text.at, text.size, mark, strlen(mark));
}

static size_t pad_to_4(size_t size)
{
	return (size + 3) & ~3UL;
}

static void read_notes(struct elf_file *file, struct elf_bytes notes)
{
	for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes.size;) {
		const Elf64_Nhdr *note = (const void *)(notes.at + at);
		size_t data = at + sizeof(*note) + pad_to_4(note->n_namesz);

		at = data + pad_to_4(note->n_descsz);
		if (at <= notes.size && note->n_type == NT_GNU_BUILD_ID &&
		    note->n_namesz == sizeof("GNU") && !memcmp(note + 1, "GNU", sizeof("GNU")))
			file->build_id = (struct elf_bytes){ notes.at + data, note->n_descsz };
	}
}

/* It holds a file's name, padding, and that file's checksum. */
static void read_debug_link(struct elf_file *file, struct elf_bytes link)
{
	size_t crc_at = link.size ? pad_to_4(strnlen(link.at, link.size) + 1) : 0;

	if (crc_at + sizeof(file->debug_crc) <= link.size) {
		file->debug_name = link.at;
		memcpy(&file->debug_crc, link.at + crc_at, sizeof(file->debug_crc));
	}
}

static void read_sections(struct elf_file *file, const Elf64_Ehdr *header)
{
	struct elf_bytes table = part(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr),
				      sizeof(long));
	const Elf64_Shdr *sections = (const void *)table.at;
	size_t count = table.size / sizeof(*sections);
	struct elf_bytes names = {};

	if (header->e_shstrndx < count)
		names = string_table(file, &sections[header->e_shstrndx]);
	for (size_t i = 0; i < count; i++) {
		const Elf64_Shdr *each = &sections[i];

		if ((each->sh_type == SHT_SYMTAB ||
		     (each->sh_type == SHT_DYNSYM && !file->symbols.size)) && each->sh_link < count)
			read_symbols(file, each, &sections[each->sh_link]);
		if (each->sh_type == SHT_NOTE)
			read_notes(file, contents(file, each, 4));
		if (each->sh_name < names.size && !strcmp(names.at + each->sh_name, ".gnu_debuglink"))
			read_debug_link(file, contents(file, each, 1));
		file->by_clang |= names_clang(file, each);
	}
}

/* A file without section headers still has its build id in a segment. */
static void read_segments(struct elf_file *file, const Elf64_Ehdr *header)
{
	struct elf_bytes table = part(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr),
				      sizeof(long));
	const Elf64_Phdr *segments = (const void *)table.at;

	for (size_t i = 0; i < table.size / sizeof(*segments); i++)
		if (segments[i].p_type == PT_NOTE)
			read_notes(file, part(file, segments[i].p_offset, segments[i].p_filesz, 4));
}

bool ktau_fn_file_open(struct elf_file *file, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	const Elf64_Ehdr *header = MAP_FAILED;
	struct stat status;

	*file = (struct elf_file){};
	if (fd < 0)
		return false;
	if (!fstat(fd, &status) && status.st_size >= ELF_HEAD_BYTES)
		header = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (header == MAP_FAILED)
		return false;

	file->all = (struct elf_bytes){ (const char *)header, status.st_size };
	file->is_stripped = true;
	if (memcmp(header, ELFMAG, SELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64) {
		ktau_fn_file_close(file);
		return false;
	}
	read_sections(file, header);
	if (!file->build_id.size)
		read_segments(file, header);
	return true;
}

void ktau_fn_file_close(struct elf_file *file)
{
	if (file->all.at)
		munmap((void *)file->all.at, file->all.size);
	*file = (struct elf_file){};
}

bool ktau_fn_file_detach(struct elf_file *file)
{
	size_t size = file->symbols.size + file->strings.size;
	char *memory = ktau_fn_map(size);
	struct elf_file copy = {
		.all = { memory, size }, .symbols = file->symbols, .strings = file->strings,
		.by_clang = file->by_clang,
	};

	if (memory) {
		copy.symbols.at = memcpy(memory, file->symbols.at, file->symbols.size);
		copy.strings.at = memcpy(memory + file->symbols.size, file->strings.at,
					 file->strings.size);
	}
	ktau_fn_file_close(file);
	if (memory)
		*file = copy;
	return memory;
}
