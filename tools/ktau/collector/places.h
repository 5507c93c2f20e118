/* SPDX-License-Identifier: MIT */
/*
 * Finds the function and line of each OpenMP construct as soon as a program has reached it, while
 * the binary is still there: see format/openmp.h. It has a server of unwind/ to itself.
 */
#ifndef KTAU_COLLECTOR_PLACES_H
#define KTAU_COLLECTOR_PLACES_H

#include <sys/types.h>

#include "arena/arena.h"

struct places *places_new(struct rec_writer *writer);

/* Take the requests of process @pid from *@position on, just after its arena has been written. */
void places_take(struct places *places, const struct ktau_arena *process, pid_t pid,
		 uint64_t *position);

/* Call this once a second. */
void places_tick(struct places *places);
/* Wait for all answers, and end the server. */
void places_settle(struct places *places);
/* Only after that. */
void places_free(struct places *places);

#endif /* KTAU_COLLECTOR_PLACES_H */
