/* SPDX-License-Identifier: MIT */
/*
 * Takes the sample that struct rec_arrival_sample describes, in fixed memory. One thread owns a
 * reservoir.
 */
#ifndef KTAU_MPI_RESERVOIR_H
#define KTAU_MPI_RESERVOIR_H

#include <stdbool.h>

#include "format/job.h"

struct reservoir {
	struct rec_arrival *arrivals;	/* in no order */
	struct reservoir_place {
		double priority;
		uint32_t index;
	} *heap;			/* the lowest priority first */
	uint32_t count;
	uint32_t room;
	uint64_t seen;
	double threshold;
};

/* How many arrivals a rank keeps: fewer in a large job, so that its report stays quick. */
uint32_t reservoir_room(enum rec_sample_kind kind, uint32_t ranks);

bool reservoir_init(struct reservoir *reservoir, uint32_t room);
void reservoir_free(struct reservoir *reservoir);

/* Where to store the arrival @id that took @length_ns from its start, or NULL if it is not kept. */
struct rec_arrival *reservoir_offer(struct reservoir *reservoir, uint64_t id, uint64_t length_ns);

#endif /* KTAU_MPI_RESERVOIR_H */
