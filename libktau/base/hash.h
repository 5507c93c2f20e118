/* SPDX-License-Identifier: MIT */
/*
 * Hash functions. They may change between releases, so a hash whose values users keep lives beside
 * its use instead: see events/token.h.
 */
#ifndef KTAU_HASH_H
#define KTAU_HASH_H

#include <stdint.h>
#include <string.h>

#define HASH_GOLDEN_RATIO	0x9e3779b97f4a7c15ULL

/* One multiplication, for hot paths. The high bits of the result are the best mixed. */
static inline uint32_t hash_word(uint64_t word)
{
	return word * HASH_GOLDEN_RATIO >> 32;
}

/* One step of SplitMix64: a permutation in which each bit of the result depends on all of @x. */
static inline uint64_t hash_mix(uint64_t x)
{
	x += HASH_GOLDEN_RATIO;
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

static inline uint64_t hash_bytes(uint64_t seed, const char *text, size_t length)
{
	uint64_t hash = seed + length, word;

	for (; length >= sizeof(word); length -= sizeof(word), text += sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		hash = (hash ^ word) * HASH_GOLDEN_RATIO;
		hash ^= hash >> 32;
	}
	for (word = 0; length; length--)
		word = word << 8 | (unsigned char)*text++;
	hash = (hash ^ word) * HASH_GOLDEN_RATIO;
	return hash ^ hash >> 32;
}

static inline uint64_t hash_string(const char *text)
{
	return hash_bytes(0, text, strlen(text));
}

#endif /* KTAU_HASH_H */
