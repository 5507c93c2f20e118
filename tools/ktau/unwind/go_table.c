// SPDX-License-Identifier: MIT
/* The layout is that of pcHeader and _func in Go's package runtime. */
#include <string.h>

#include "go_table.h"

#define MAGIC_1_18	0xfffffff0
#define MAGIC_1_20	0xfffffff1

#define FLAG_TOP_FRAME	1
#define FLAG_WRITES_SP	2
#define DATA_INLINED	2

struct header {
	uint32_t magic;
	uint8_t pad[2];
	uint8_t instruction_bytes;
	uint8_t pointer_bytes;
	uint64_t nr_functions;
	uint64_t nr_files;
	uint64_t text;
	/* Offsets of the tables. */
	uint64_t names;
	uint64_t units;
	uint64_t files;
	uint64_t values;
	uint64_t functions;
};

/* The 32-bit words of a function. From Go 1.20 on, one more comes before the flags. */
enum { ENTRY, NAME, FRAME_SIZES = 4, FILES, LINES, NR_DATA, UNIT, FLAGS };

struct go_table {
	struct header head;
	struct bytes all;
};

/* Whatever lies outside the table reads as 0. */
static uint32_t word_at(const struct go_table *table, uint64_t offset, uint64_t index)
{
	uint32_t word = 0;

	offset += index * sizeof(word);
	if (offset <= table->all.size - sizeof(word))
		memcpy(&word, table->all.at + offset, sizeof(word));
	return word;
}

static const char *string_at(const struct go_table *table, uint64_t offset)
{
	const char *text = (const char *)table->all.at;

	return offset < table->all.size && text[offset] &&
	       memchr(text + offset, 0, table->all.size - offset) ? text + offset : NULL;
}

struct go_table *go_table_load(Elf *elf)
{
	struct go_table table = { .all = elf_section_bytes(elf, ".gopclntab", NULL) };
	GElf_Shdr text;

	if (!table.all.size)
		table.all = elf_section_bytes(elf, ".data.rel.ro.gopclntab", NULL);
	if (table.all.size < sizeof(table.head))
		return NULL;
	memcpy(&table.head, table.all.at, sizeof(table.head));
	if ((table.head.magic != MAGIC_1_18 && table.head.magic != MAGIC_1_20) ||
	    table.head.pointer_bytes != 8 || table.head.nr_functions > table.all.size)
		return NULL;

	/* The start may be left to a relocation. It is that of .text if Go's code fills that. */
	if (!table.head.text && elf_section(elf, ".text", &text) &&
	    text.sh_size - word_at(&table, table.head.functions, 2 * table.head.nr_functions) <= 1)
		table.head.text = text.sh_addr;
	return table.head.text ? memcpy(g_new(struct go_table, 1), &table, sizeof(table)) : NULL;
}

static uint32_t read_varint(const struct go_table *table, uint64_t *offset)
{
	uint32_t value = 0;

	for (int shift = 0; shift < 32 && *offset < table->all.size; shift += 7) {
		uint8_t byte = table->all.at[(*offset)++];

		value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

/* A list holds pairs: the change of the value, and for how many instructions it lasts. -1 if none. */
static int32_t value_at(const struct go_table *table, uint32_t list, uint64_t position)
{
	uint64_t offset = table->head.values + list, end = 0;
	uint32_t value = -1;

	for (bool first = true; list; first = false) {
		uint32_t change = read_varint(table, &offset);

		if (!change && !first)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += (uint64_t)read_varint(table, &offset) * table->head.instruction_bytes;
		if (position < end)
			return value;
	}
	return -1;
}

/* Returns the offset of the function's words, or 0. The index ends with the end of the code. */
static uint64_t find_function(const struct go_table *table, uint64_t position)
{
	uint64_t index = table->head.functions, low = 0, high = table->head.nr_functions + 1;

	while (low < high) {
		uint64_t middle = (low + high) / 2;

		if (word_at(table, index, 2 * middle) <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low && low <= table->head.nr_functions ? index + word_at(table, index, 2 * low - 1) : 0;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_place *place)
{
	uint64_t function = table ? find_function(table, address - table->head.text) : 0, position;
	uint32_t flags_at, inlined = 0;
	int32_t frame_bytes, file, line;

	if (!function)
		return false;
	position = address - table->head.text - word_at(table, function, ENTRY);
	flags_at = FLAGS + (table->head.magic == MAGIC_1_20);
	frame_bytes = value_at(table, word_at(table, function, FRAME_SIZES), position);
	*place = (struct go_place){
		.function = string_at(table, table->head.names + word_at(table, function, NAME)),
		.frame_bytes = frame_bytes,
		.outermost = word_at(table, function, flags_at) >> 8 & (FLAG_TOP_FRAME | FLAG_WRITES_SP),
	};

	if (word_at(table, function, NR_DATA) > DATA_INLINED)
		inlined = word_at(table, function, flags_at + 1 + DATA_INLINED);
	file = value_at(table, word_at(table, function, FILES), position);
	line = value_at(table, word_at(table, function, LINES), position);
	if (file >= 0 && line > 0 && value_at(table, inlined, position) < 0) {
		uint32_t name = word_at(table, table->head.units,
					(uint64_t)word_at(table, function, UNIT) + file);

		place->file = string_at(table, table->head.files + name);
		place->line = line;
	}
	return place->function && frame_bytes >= 0;
}
