/* SPDX-License-Identifier: MIT */
/*
 * The reader's own: the pieces of all threads. history.c walks them, grid.c makes the intervals,
 * gains.c turns pieces into rows of the recording's cells, and stretch.c into partial snapshots.
 */
#ifndef KTAU_READ_HISTORY_H
#define KTAU_READ_HISTORY_H

#include "internal.h"
#include "intervals.h"

/* What a number of a thread's own stands for. */
struct rd_meaning {
	uint32_t number;
	const struct rd_cell *cell;
	const struct rd_cell *stacked;	/* the same, but a wait has its main stacks */
};

/* What is known of a thread's history. */
struct rd_past {
	/* From a first pass over the pieces. */
	uint64_t held_ns;		/* by those that are not open sleeps */
	uint64_t until_ns;		/* where they end */
	struct rd_piece open;		/* the sleep that follows them; its length is 0 without one */
	GArray *open_rates;		/* or NULL */
	GArray *sum;			/* their rows with user, if they fall short; else NULL */
	bool extends;			/* they go beyond the snapshot, and @sum is the thread's total */

	/* From the whole profile, once that has been loaded. */
	GArray *meanings;		/* struct rd_meaning, by number; or NULL */
	uint64_t length_ns;
	uint64_t user_ns;		/* with entry */
	uint64_t entry_ns;
	uint64_t entries;
	double entry_price_ns;

	/* How much of those the current walk has met. */
	struct {
		uint64_t user_ns, entry_ns, entries;
	} met;

	/* Under a partial choice. */
	GArray *chosen;			/* rows, with user; or NULL */
	GArray *earlier;		/* likewise before the stretch, once rd_sum_earlier() has run */
	uint64_t chosen_ns;
	uint64_t chosen_entry_ns;
	uint64_t whole_start_ns, whole_end_ns;
};

/* A piece on the time line. A sleep's rows have been multiplied by its length. */
struct rd_placed {
	struct rd_thread_priv *priv;
	const struct rd_piece *piece;
	uint64_t entry_ns;		/* of the piece's user time */
	unsigned int first, last;	/* the intervals that share it */
	uint64_t from_ns, to_ns;
};

/* history.c */

struct rd_past *rd_past_of(struct rd_reader *r, struct rd_thread_priv *priv);
void rd_past_free(void *past);
/* A step of rd_open(): let the threads of a cut file go on to its last interval. */
void rd_extend_threads(struct rd_reader *r);
/* Give each thread its past, and load what that needs of its whole profile. */
void rd_history_prepare(struct rd_reader *r);
/* Call @visit for each piece. It returns whether it wants the rows, which @take then gets. */
void rd_history_walk(struct rd_reader *r, bool (*visit)(void *context, const struct rd_placed *placed),
		     void (*take)(void *context, const struct rd_placed *placed, const GArray *rows),
		     void *context);
/* The part of @total, a figure of @placed, that belongs to the intervals @first to @last. */
uint64_t rd_placed_share(struct rd_reader *r, const struct rd_placed *placed, uint64_t total,
			 unsigned int first, unsigned int last);

/* gains.c: keep what the history needs of the whole profile that @l has loaded. */
void rd_note_meanings(const struct rd_loader *l);
/* NULL for a path, and for a number that means nothing. */
const struct rd_cell *rd_meaning_of(const struct rd_thread_priv *priv, uint32_t number);

/* stretch.c */

/* Give the thread's latest snapshot the counters of its last interval, if that is later. */
void rd_extend_snapshot(const struct rd_thread_priv *priv, struct ktau_thread *c);
/* Likewise, or those of the chosen stretch. */
void rd_adjust_snapshot(const struct rd_thread_priv *priv, struct ktau_thread *c);
/* Give each thread its rows before the chosen stretch, unless it has them. */
void rd_sum_earlier(struct rd_reader *r);

#endif /* KTAU_READ_HISTORY_H */
