/* SPDX-License-Identifier: MIT */
/*
 * Keeps what the noise analysis needs to know of one rank: see struct rec_arrivals.
 *
 * It follows the thread that called arrivals_start(), and ignores calls from others.
 */
#ifndef KTAU_MPI_ARRIVALS_H
#define KTAU_MPI_ARRIVALS_H

#include <stdbool.h>

#include <ktau.h>

/* A set of ranks, and the collectives that they have had on any communicator. */
struct rank_set;

void arrivals_start(int world_size);

/*
 * The team of these @ranks of the world, or with NULL of the first @count. NULL if they are too few
 * to wait for each other. Any thread may call it, but one at a time.
 */
struct rank_set *arrivals_rank_set(const int *ranks, int count);

/* The innermost region is a call that may have waited for other ranks, and is about to end. */
void arrivals_waited(void);

/* arrivals_waited(), and then ktau_leave(). */
void arrivals_leave(ktau_region_t region);

/* Like arrivals_waited(), for a collective. @name must last. */
void arrivals_collective(struct rank_set *rank_set, const char *name, bool synchronizes);

/* Add all that is known by now to the recording. */
void arrivals_save(void);

#endif /* KTAU_MPI_ARRIVALS_H */
