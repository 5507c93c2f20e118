/* SPDX-License-Identifier: MIT */
/*
 * Keeps what the noise analysis needs to know of one rank: see struct rec_arrivals.
 *
 * The data belongs to the thread that called arrivals_start(), and calls from other threads are
 * ignored. Only arrivals_rank_set() is an exception.
 */
#ifndef KTAU_MPI_ARRIVALS_H
#define KTAU_MPI_ARRIVALS_H

#include <stdbool.h>

#include <ktau.h>

/* A set of ranks, and the collectives that they have had on any communicator. */
struct rank_set;

void arrivals_start(int world_size);

/*
 * The set of these @ranks of the world, or with NULL of the first @count. It is NULL if they are
 * too few to wait for each other. Any thread may call this, under the lock of groups.c.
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
