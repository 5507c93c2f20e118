/* SPDX-License-Identifier: MIT */
/*
 * Replays a thread's kernel slices by the rules of the module's accounting, to find the values of
 * its counters between two recorded readings. Stamps must not decrease. A cell is an event's
 * number.
 */
#ifndef KTAU_READ_REPLAY_H
#define KTAU_READ_REPLAY_H

#include "reader.h"

struct rd_total {
	uint32_t cell;
	enum rec_value value;
	uint64_t count;
};

struct rd_replay *rd_replay_new(const struct rd_events *events, uint64_t start_ns);
void rd_replay_free(struct rd_replay *replay);

/* Charge the time up to @now_ns to @cell, or with KTAU_CELL_NONE to no event. */
void rd_replay_advance(struct rd_replay *replay, uint32_t cell, uint64_t now_ns);
/* These take effect at the time of the last rd_replay_advance(). */
void rd_replay_enter(struct rd_replay *replay, uint32_t cell);
void rd_replay_leave(struct rd_replay *replay, uint32_t cell, bool completed);
/*
 * Set a counter to a recorded reading. Returns false if rd_replay_next() gave that value already.
 */
bool rd_replay_correct(struct rd_replay *replay, const struct rd_total *reading);

/* Fill in @total with a series that changed since it was last returned. False if there is none. */
bool rd_replay_next(struct rd_replay *replay, struct rd_total *total);

#endif /* KTAU_READ_REPLAY_H */
