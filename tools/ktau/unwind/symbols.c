// SPDX-License-Identifier: MIT
#include <dwarf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <elfutils/libdwelf.h>

#include "names.h"
#include "symbols.h"

/* Symbols may nest, as an entry point in a function of assembly code does. */
#define MAX_NESTED	4

#define DIGIT_BITS	11
#define DIGITS		(1U << DIGIT_BITS)

struct entry {
	uint64_t start;
	uint32_t size;
	bool local;
	const char *name;
};

struct symbols {
	GArray *functions;	/* struct entry, by start; NULL until it is needed */
	GArray *variables;	/* likewise */
	struct Elf *tables[3];	/* the binary, its debug file and its MiniDebugInfo; or NULL */
	struct bytes frame_index;	/* .eh_frame_hdr */
	uint64_t frame_index_address;
	struct symbol found;
};

/* Red Hat's binaries keep their local symbols in an ELF file within, compressed with xz. */
static void open_mini_debug_info(struct symbols *symbols)
{
	struct bytes packed = elf_section_bytes(symbols->tables[0], ".gnu_debugdata", NULL);
	int fd = packed.size ? memfd_create("symbols", 0) : -1;

	if (fd >= 0 && write(fd, packed.at, packed.size) == (ssize_t)packed.size)
		symbols->tables[2] = dwelf_elf_begin(fd);
	if (symbols->tables[2])
		elf_cntl(symbols->tables[2], ELF_C_FDREAD);
	if (fd >= 0)
		close(fd);
}

struct symbols *symbols_load(Elf *elf, Elf *debug)
{
	struct symbols *symbols = g_new0(struct symbols, 1);

	symbols->tables[0] = elf;
	symbols->tables[1] = debug;
	if (!debug)
		open_mini_debug_info(symbols);
	symbols->frame_index = elf_section_bytes(elf, ".eh_frame_hdr", &symbols->frame_index_address);
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	g_clear_pointer(&symbols->functions, g_array_unref);
	g_clear_pointer(&symbols->variables, g_array_unref);
	elf_end(symbols->tables[2]);
	g_free(symbols);
}

static void add_table(GArray *entries, Elf *elf, Elf_Scn *section, size_t names, bool functions)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		struct entry entry = { symbol.st_value, MIN(symbol.st_size, UINT32_MAX),
				       GELF_ST_BIND(symbol.st_info) == STB_LOCAL, NULL };

		if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS ||
		    type != (functions ? STT_FUNC : STT_OBJECT) || !entry.size)
			continue;
		entry.name = elf_strptr(elf, names, symbol.st_name);
		if (entry.name && *entry.name)
			g_array_append_val(entries, entry);
	}
}

/* A radix sort, since comparing took two fifths of all that the unwinder does for a short run. */
static GArray *sort_by_start(GArray *from)
{
	GArray *to = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(struct entry)), from->len), *spare;
	uint64_t differing = 0;

	for (unsigned int i = 0; i < from->len; i++)
		differing |= g_array_index(from, struct entry, i).start ^
			     g_array_index(from, struct entry, 0).start;
	for (unsigned int shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
		const struct entry *entries = (const void *)from->data;
		unsigned int places[DIGITS + 1] = {};

		for (unsigned int i = 0; i < from->len; i++)
			places[(entries[i].start >> shift) % DIGITS + 1]++;
		for (unsigned int digit = 1; digit < DIGITS; digit++)
			places[digit] += places[digit - 1];
		for (unsigned int i = 0; i < from->len; i++)
			g_array_index(to, struct entry, places[(entries[i].start >> shift) % DIGITS]++) = entries[i];
		spare = from;
		from = to;
		to = spare;
	}
	g_array_unref(to);
	return from;
}

static GArray *read_entries(const struct symbols *symbols, bool functions)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	GElf_Shdr header;

	for (size_t i = 0; i < G_N_ELEMENTS(symbols->tables); i++) {
		Elf *elf = symbols->tables[i];

		for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)); ) {
			if (gelf_getshdr(section, &header) &&
			    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
				add_table(entries, elf, section, header.sh_link, functions);
		}
	}
	return sort_by_start(entries);
}

/* The lowest is best: read before __read, which is before a local __GI___read. */
static uint64_t rank(const struct entry *entry)
{
	return (uint64_t)entry->local << 48 | (uint64_t)strspn(entry->name, "_") << 32 |
	       strcspn(entry->name, "@");
}

static const struct symbol *find(struct symbols *symbols, const GArray *table, uint64_t address)
{
	const struct entry *entries = (const void *)table->data, *best = NULL;
	size_t low = 0, high = table->len;
	bool reserved = false;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (entries[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (int passed = 0; low-- && passed < MAX_NESTED; ) {
		const struct entry *entry = &entries[low];

		if (best && entry->start != best->start)
			break;
		if (address - entry->start >= entry->size) {
			passed += !low || entry[-1].start != entry->start;
			continue;
		}
		reserved |= is_reserved_symbol(entry->name);
		if (!best || rank(entry) < rank(best))
			best = entry;
	}
	if (!best)
		return NULL;
	symbols->found = (struct symbol){ best->start, best->name, reserved };
	return &symbols->found;
}

const struct symbol *symbols_function(struct symbols *symbols, uint64_t address)
{
	symbols->functions = symbols->functions ?: read_entries(symbols, true);
	return find(symbols, symbols->functions, address);
}

const struct symbol *symbols_variable(struct symbols *symbols, uint64_t address)
{
	symbols->variables = symbols->variables ?: read_entries(symbols, false);
	return find(symbols, symbols->variables, address);
}

/* Linkers write the index in one form: this header, a count, and pairs of relative addresses. */
uint64_t symbols_function_start(const struct symbols *symbols, uint64_t address)
{
	static const uint8_t form[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const size_t head_bytes = 12, row_bytes = 8;
	struct bytes index = symbols->frame_index;
	uint64_t best = address;

	if (index.size < head_bytes || memcmp(index.at, form, sizeof(form)))
		return address;
	for (size_t low = 0, high = (index.size - head_bytes) / row_bytes; low < high; ) {
		size_t middle = (low + high) / 2;
		int32_t start;

		memcpy(&start, index.at + head_bytes + middle * row_bytes, sizeof(start));
		if (symbols->frame_index_address + start <= address) {
			best = symbols->frame_index_address + start;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return best;
}
