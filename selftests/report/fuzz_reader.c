// SPDX-License-Identifier: GPL-2.0
/*
 * A libFuzzer target. The input is eight bytes that choose a command, and then a recording's files.
 *
 * Bytes that are put in or taken out shift every later chunk, and the reader stops there. So most
 * changes keep the size, or add and drop whole chunks.
 */
#include <string.h>

#include "damage.h"
#include "format/format.h"
#include "read_commands.h"

#define CHOICE_BYTES	8
#define PATCH_BYTES	24

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsigned int choice;

	if (size < CHOICE_BYTES)
		return -1;
	choice = *data % (nr_commands + 3);
	set_recording(data + CHOICE_BYTES, size - CHOICE_BYTES);
	if (choice < nr_commands)
		run_command(choice);
	else
		read_recording();
	return 0;
}

struct piece {
	size_t at, size;
};

/* One of the headers and chunks, each as likely as the others. */
static struct piece choose_piece(const uint8_t *data, size_t size, GRand *rng)
{
	struct piece next = { CHOICE_BYTES }, chosen = { size };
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
	struct piece piece = choose_piece(data, size, rng);
	unsigned int roll = g_rand_int(rng) % 100;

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
	struct piece piece = choose_piece(other, other_size, get_rng(seed));
	size_t at = choose_piece(data, size, get_rng(seed)).at;

	if (size + piece.size > room || g_rand_int(get_rng(seed)) % 4)
		return 0;
	out = mempcpy(out, data, at);
	out = mempcpy(out, other + piece.at, piece.size);
	memcpy(out, data + at, size - at);
	return size + piece.size;
}
