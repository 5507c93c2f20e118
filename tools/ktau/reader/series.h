/* SPDX-License-Identifier: MIT */
/*
 * A thread's series between their readings, worked out from its kernel slices by the rules of the
 * module's accounting. Stamps never fall, and cells are numbers of events.
 */
#ifndef KTAU_READ_SERIES_H
#define KTAU_READ_SERIES_H

#include "reader.h"

struct rd_total {
	uint32_t cell;
	enum rec_value value;
	uint64_t count;
};

struct rd_replay *rd_replay_new(const struct rd_events *events, uint64_t start_ns);
void rd_replay_free(struct rd_replay *replay);

/* The time up to @now_ns was spent in @cell itself, or with KTAU_CELL_NONE nobody knows where. */
void rd_replay_advance(struct rd_replay *replay, uint32_t cell, uint64_t now_ns);
/* These happen at the time last spent up to. */
void rd_replay_enter(struct rd_replay *replay, uint32_t cell);
void rd_replay_leave(struct rd_replay *replay, uint32_t cell, bool completed);
/* A reading, which is believed. Returns false if rd_replay_next() has given it already. */
bool rd_replay_correct(struct rd_replay *replay, const struct rd_total *reading);

/* Returns whether there was a series that has changed since it was last given. */
bool rd_replay_next(struct rd_replay *replay, struct rd_total *total);

#endif /* KTAU_READ_SERIES_H */
