/* SPDX-License-Identifier: MIT */
/* Sums of the weights that are not yet written, and the pairing of sleepers with their wakers. */
#ifndef KTAU_UNWIND_WEIGHTS_H
#define KTAU_UNWIND_WEIGHTS_H

#include "frame_table.h"

struct weights {
	struct rec_writer *writer;
	struct frame_table table;	/* that the rows' numbers refer to */
	GHashTable *containers;		/* its id -> struct container_weights */
	size_t nr_rows;
	GHashTable *wakers[2];		/* ktau_sample.wake -> a stack; the recent ones, the older */
	GArray *unpaired;		/* struct unpaired */
	unsigned int ticks;
	uint64_t time_ns;		/* of the interval that the sums are of */
};

void weights_init(struct weights *w, struct rec_writer *writer);

/* @wake is ktau_weight.waker, from which the row gets its @waker. */
void weights_add(struct weights *w, uint64_t container, const struct rec_weight *row, uint64_t wake);
void weights_add_waker(struct weights *w, uint64_t wake, uint32_t stack);

/* Keep memory within its bounds. This may start a new table, so call it between samples. */
void weights_trim(struct weights *w);

/* Write all, so that what follows needs none of the frames so far. Likewise. */
void weights_start_table(struct weights *w);

/* Count a second against the weights whose waker has not come. */
void weights_tick(struct weights *w);

/* Write the sums of the containers whose ids are no keys of @except, or with NULL all. */
void weights_write(struct weights *w, GHashTable *except);

/* Wait for no more wakers, write all, and free the memory. */
void weights_finish(struct weights *w);

#endif /* KTAU_UNWIND_WEIGHTS_H */
