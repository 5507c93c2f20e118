/* SPDX-License-Identifier: MIT */
/* One screen of ktau top: what changed in an interval. */
#ifndef KTAU_TOP_H
#define KTAU_TOP_H

#include "inspect.h"

struct top_view {
	const struct ktau_eventlist *events;
	GArray *threads;			/* private rows */
	struct ktau_event_row *totals;		/* of all threads, by cell */
	uint64_t thread_ns;			/* that all threads were measured for */
	unsigned int nr_ended;
};

void top_view_init(struct top_view *view, const struct ktau_eventlist *events);
void top_view_clear(struct top_view *view);

/* Add what a thread gained since @before, which is NULL for a new one. @now must outlive @view. */
void top_view_add(struct top_view *view, const struct ktau_thread *before,
		  const struct ktau_thread *now);

/* Print in about @lines lines, or with 0 in full. @lost is by enum ktau_loss. */
void top_view_print(struct top_view *view, uint64_t interval_ns, const uint64_t *lost,
		    unsigned int lines);

#endif /* KTAU_TOP_H */
