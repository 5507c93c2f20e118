/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_READER_DAMAGE_H
#define SELFTESTS_READER_DAMAGE_H

#include <stdint.h>

#include <glib.h>

/* Change one of the @count words, as a count, an offset, an index or a time might go wrong. */
static inline void damage(uint32_t *words, size_t count, GRand *rng)
{
	static const uint32_t extremes[] = { UINT32_MAX, INT32_MAX, 0x20000000, 0x7ff80000 };
	uint32_t *word = &words[g_rand_int(rng) % count], roll = g_rand_int(rng);

	switch (g_rand_int(rng) % 6) {
	case 0:
		*word ^= 1U << roll % 32;
		break;
	case 1:
		*word = roll % 24;
		break;
	case 2:
		*word = extremes[roll % G_N_ELEMENTS(extremes)] - (roll >> 8) % 16;
		break;
	case 3:
		*word += 8;
		break;
	case 4:
		*word = 0;
		break;
	default:
		*word = words[roll % count];
	}
}

#endif /* SELFTESTS_READER_DAMAGE_H */
