// SPDX-License-Identifier: GPL-2.0
/*
 * Mutations for inputs that are made of chunks, and for ELF files. Bytes that are put in or taken
 * out shift all that follows, and a parser stops there. So most changes keep the size, or add and
 * drop whole chunks.
 */
#include <elf.h>
#include <string.h>

#include "format/format.h"
#include "fuzz.h"
#include "report/damage.h"

#define PATCH_BYTES	24

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

struct piece {
	size_t at, size;
};

/* One of the headers and chunks, each as likely as the others. */
static struct piece choose_chunk(const uint8_t *data, size_t size, GRand *rng)
{
	struct piece next = { FUZZ_CHOICE_BYTES, 0 }, chosen = { size, 0 };
	struct rec_chunk chunk;

	for (int count = 1; next.at + sizeof(chunk) <= size; next.at += next.size, count++) {
		memcpy(&chunk, data + next.at, sizeof(chunk));
		if (!memcmp(&chunk, REC_MAGIC, strlen(REC_MAGIC)))
			chunk.size = sizeof(struct rec_header);
		next.size = CLAMP(chunk.size & ~7U, sizeof(chunk), size - next.at);
		if (!(g_rand_int(rng) % count))
			chosen = next;
	}
	return chosen;
}

static bool is_elf(const uint8_t *data, size_t size)
{
	return size >= sizeof(Elf64_Ehdr) && !memcmp(data, ELFMAG, SELFMAG);
}

/* One of the sections, the table of sections, or the headers at the start. */
static struct piece choose_section(const uint8_t *data, size_t size, GRand *rng)
{
	const Elf64_Ehdr *header = (const void *)data;
	size_t which = g_rand_int(rng) % (header->e_shnum + 4);
	size_t at = header->e_shoff + which * sizeof(Elf64_Shdr);
	Elf64_Shdr section = { .sh_size = sizeof(*header) + header->e_phnum * sizeof(Elf64_Phdr) };

	if (which >= header->e_shnum)
		section = (Elf64_Shdr){ .sh_offset = header->e_shoff, .sh_size = size };
	else if (which && at < size - sizeof(section))
		memcpy(&section, data + at, sizeof(section));
	at = MIN(section.sh_offset, size - 4) & ~3UL;
	return (struct piece){ at, CLAMP(section.sh_size, 4, size - at) };
}

/* libFuzzer knows what the bytes were compared with. */
static void patch(uint8_t *data, size_t size, GRand *rng)
{
	size_t at = g_rand_int(rng) % size & ~3UL, length = MIN(size - at, PATCH_BYTES);
	uint8_t copy[PATCH_BYTES];

	memcpy(copy, data + at, length);
	memcpy(data + at, copy, LLVMFuzzerMutate(copy, length, length));
}

static GRand *get_rng(unsigned int seed)
{
	static GRand *rng;

	rng = rng ?: g_rand_new_with_seed(seed);
	return rng;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	GRand *rng = get_rng(seed);
	bool elf = is_elf(data, size);
	struct piece piece = (elf ? choose_section : choose_chunk)(data, size, rng);
	/* A section cannot be dropped, and an ELF file has no choices. */
	unsigned int roll = g_rand_int_range(rng, elf ? 20 : 0, 100);

	if (!piece.size || roll < 2)
		return LLVMFuzzerMutate(data, size, room);
	if (roll < 6) {
		memmove(data + piece.at, data + piece.at + piece.size,
			size - piece.at - piece.size);
		return size - piece.size;
	}
	if (roll < 20)
		*data = g_rand_int(rng);
	else if (roll < 60)
		damage((uint32_t *)(data + piece.at), piece.size / sizeof(uint32_t), rng);
	else
		patch(data + piece.at, piece.size, rng);
	return size;
}

/* A piece of the other input goes in before one of this. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
				 size_t other_size, uint8_t *out, size_t room, unsigned int seed)
{
	struct piece piece = choose_chunk(other, other_size, get_rng(seed));
	size_t at = choose_chunk(data, size, get_rng(seed)).at;

	if (is_elf(data, size) || size + piece.size > room || g_rand_int(get_rng(seed)) % 4)
		return 0;
	out = mempcpy(out, data, at);
	out = mempcpy(out, other + piece.at, piece.size);
	memcpy(out, data + at, size - at);
	return size + piece.size;
}
