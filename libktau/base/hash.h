/* SPDX-License-Identifier: MIT */
#ifndef KTAU_MPI_HASH_H
#define KTAU_MPI_HASH_H

#include <stdint.h>

/* A permutation in which each bit depends on all: one step of SplitMix64. */
static inline uint64_t hash_mix(uint64_t x)
{
	x += 0x9e3779b97f4a7c15;
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

#endif /* KTAU_MPI_HASH_H */
