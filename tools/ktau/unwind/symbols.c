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

/* A symbol table, and the section of its names. */
struct table {
	Elf *elf;
	const Elf64_Sym *rows;
	size_t count;
	size_t names;
};

/* Some of the tables' rows, by their addresses. A name is read only when its row is found. */
struct index {
	const Elf64_Sym **rows;		/* NULL until it is needed */
	size_t count;
};

struct symbols {
	GArray *tables;			/* struct table */
	struct index functions;
	struct index variables;
	Elf *mini_debug_info;		/* or NULL */
	struct bytes frame_index;	/* .eh_frame_hdr */
	uint64_t frame_index_address;
	struct symbol found;
};

/* Red Hat's binaries keep their local symbols in an ELF file within, compressed with xz. */
static Elf *open_mini_debug_info(Elf *elf)
{
	struct bytes packed = elf_section_bytes(elf, ".gnu_debugdata", NULL);
	int fd = packed.size ? memfd_create("symbols", 0) : -1;
	Elf *inner = NULL;

	if (fd >= 0 && write(fd, packed.at, packed.size) == (ssize_t)packed.size)
		inner = dwelf_elf_begin(fd);
	if (inner)
		elf_cntl(inner, ELF_C_FDREAD);
	if (fd >= 0)
		close(fd);
	return inner;
}

/* @elf may be NULL. */
static void add_tables(GArray *tables, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data;

	if (gelf_getclass(elf) != ELFCLASS64)
		return;
	while ((section = elf_nextscn(elf, section))) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		data = elf_getdata(section, NULL);
		if (data && data->d_buf && data->d_type == ELF_T_SYM &&
		    !((uintptr_t)data->d_buf % __alignof__(Elf64_Sym))) {
			struct table table = { elf, data->d_buf, data->d_size / sizeof(Elf64_Sym),
					       header.sh_link };

			g_array_append_val(tables, table);
		}
	}
}

struct symbols *symbols_load(Elf *elf, Elf *debug)
{
	struct symbols *symbols = g_new0(struct symbols, 1);

	if (!debug)
		symbols->mini_debug_info = open_mini_debug_info(elf);
	symbols->tables = g_array_new(FALSE, FALSE, sizeof(struct table));
	add_tables(symbols->tables, elf);
	add_tables(symbols->tables, debug ?: symbols->mini_debug_info);
	symbols->frame_index = elf_section_bytes(elf, ".eh_frame_hdr", &symbols->frame_index_address);
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	g_free(symbols->functions.rows);
	g_free(symbols->variables.rows);
	g_array_unref(symbols->tables);
	elf_end(symbols->mini_debug_info);
	g_free(symbols);
}

/* A radix sort, since comparing took two fifths of all that the unwinder does for a short run. */
static void sort_by_start(struct index *index)
{
	const Elf64_Sym **from = index->rows, **to = g_new(const Elf64_Sym *, index->count + 1), **spare;
	const size_t count = index->count;
	uint64_t differing = 0;

	for (size_t i = 0; i < count; i++)
		differing |= from[i]->st_value ^ from[0]->st_value;
	for (unsigned int shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
		unsigned int places[DIGITS + 1] = {};

		for (size_t i = 0; i < count; i++)
			places[(from[i]->st_value >> shift) % DIGITS + 1]++;
		for (unsigned int digit = 1; digit < DIGITS; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[places[(from[i]->st_value >> shift) % DIGITS]++] = from[i];
		spare = from;
		from = to;
		to = spare;
	}
	g_free(to);
	index->rows = from;
}

static struct index make_index(const GArray *tables, int type)
{
	struct index index = {};
	size_t room = 1;

	for (unsigned int i = 0; i < tables->len; i++)
		room += g_array_index(tables, struct table, i).count;
	index.rows = g_new(const Elf64_Sym *, room);
	for (unsigned int i = 0; i < tables->len; i++) {
		const struct table *table = &g_array_index(tables, struct table, i);

		for (const Elf64_Sym *row = table->rows; row < table->rows + table->count; row++) {
			if (ELF64_ST_TYPE(row->st_info) == type && row->st_size &&
			    row->st_shndx != SHN_UNDEF && row->st_shndx != SHN_ABS)
				index.rows[index.count++] = row;
		}
	}
	sort_by_start(&index);
	return index;
}

/* NULL or empty if it has none. */
static const char *name_of(const struct symbols *symbols, const Elf64_Sym *row)
{
	const struct table *table = (const void *)symbols->tables->data;

	while ((uintptr_t)row - (uintptr_t)table->rows >= table->count * sizeof(*row))
		table++;
	return elf_strptr(table->elf, table->names, row->st_name);
}

/* The lowest is best: read before __read, which is before a local __GI___read. */
static uint64_t rank(const Elf64_Sym *row, const char *name)
{
	return (uint64_t)(ELF64_ST_BIND(row->st_info) == STB_LOCAL) << 48 |
	       (uint64_t)strspn(name, "_") << 32 | strcspn(name, "@");
}

static const struct symbol *find(struct symbols *symbols, const struct index *index, uint64_t address)
{
	struct symbol *best = &symbols->found;
	size_t low = 0, high = index->count;
	uint64_t best_rank = UINT64_MAX;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (index->rows[middle]->st_value <= address)
			low = middle + 1;
		else
			high = middle;
	}
	*best = (struct symbol){};
	for (int passed = 0; low-- && passed < MAX_NESTED; ) {
		const Elf64_Sym *row = index->rows[low];
		const char *name;

		if (best->name && row->st_value != best->start)
			break;
		name = address - row->st_value < row->st_size ? name_of(symbols, row) : NULL;
		if (!name || !*name) {
			passed += !low || index->rows[low - 1]->st_value != row->st_value;
			continue;
		}
		best->reserved |= is_reserved_symbol(name);
		if (rank(row, name) < best_rank) {
			best_rank = rank(row, name);
			best->start = row->st_value;
			best->name = name;
		}
	}
	return best->name ? best : NULL;
}

const struct symbol *symbols_function(struct symbols *symbols, uint64_t address)
{
	if (!symbols->functions.rows)
		symbols->functions = make_index(symbols->tables, STT_FUNC);
	return find(symbols, &symbols->functions, address);
}

const struct symbol *symbols_variable(struct symbols *symbols, uint64_t address)
{
	if (!symbols->variables.rows)
		symbols->variables = make_index(symbols->tables, STT_OBJECT);
	return find(symbols, &symbols->variables, address);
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
