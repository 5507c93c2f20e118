/* SPDX-License-Identifier: GPL-2.0 */
/* What all the accounts of one watch have in common. */
#ifndef KTAU_PLAN_H
#define KTAU_PLAN_H

#include "port.h"

/* The shape of each account. Cells are events, then culprits, then waits, then paths. */
struct ktau_layout {
	u32 nr_events;
	u32 first_wait;
	u32 first_path;
	u32 nr_cells;
	u32 path_bits;
	u32 shared_bytes;
	u32 account_bytes;
	u32 waits_bytes;	/* of its struct ktau_waits; 0 if it has none */
};

/**
 * struct ktau_plan - the part of a watch that the accounting needs
 * @table: the functions that it probes. It is replaced under ktau_mutex, and
 *	hooks read it with interrupts off.
 * @layout: of each account
 * @flags: KTAU_WATCH_*
 * @nr_fixed: the events that are always measured; the cells of functions follow theirs
 * @first_extra: the cell of the first of the extra events, which end the fixed ones
 * @sample_ns: the time in user between two samples, or 0
 * @uid: its creator's effective id; tasks of that user may be named as culprits
 * @privileged: any task may be named, and any function selected
 *
 * The watch owns it, and outlives its accounts. Only @table ever changes.
 */
struct ktau_plan {
	struct ktau_probe_table __rcu *table;
	struct ktau_layout layout;
	u32 flags;
	u32 nr_fixed;
	u32 first_extra;
	u32 sample_ns;
	u32 uid;
	bool privileged;
};

#endif /* KTAU_PLAN_H */
