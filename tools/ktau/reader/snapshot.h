/* SPDX-License-Identifier: MIT */
/* What a thread's snapshot says, as the module sends it. The collector uses this too. */
#ifndef KTAU_READ_SNAPSHOT_H
#define KTAU_READ_SNAPSHOT_H

#include "tables.h"

/* Table @i of a snapshot, or NULL past the last. */
struct ktau_array *rd_snapshot_table(const struct ktau_thread *c, size_t i);

/* A sleep that is under way. Only @frame is never NULL. */
struct rd_open_sleep {
	const struct ktau_frame_row *frame;
	const struct ktau_frame_row *call;	/* the system call around it */
	const struct ktau_wait_row *wait;
};

/* The cell of an extra event, in a watch of the module that this tool was built with. */
static inline uint32_t rd_extra_cell(const struct ktau_watch_info *watch, enum ktau_extra_event event)
{
	return watch->nr_fixed - KTAU_NR_EXTRA + event;
}

static inline bool rd_is_syscall_cell(const struct ktau_watch_info *watch, uint32_t cell)
{
	return cell >= KTAU_EV_FIRST_SYSCALL && cell < rd_extra_cell(watch, 0);
}

/* Returns false unless the thread lives and sleeps. */
bool rd_find_open_sleep(const struct ktau_watch_info *watch, const struct ktau_thread *c,
			struct rd_open_sleep *sleep);
/* The time that the counters hold. That of a sum of threads is not its end less its start. */
uint64_t rd_counted_ns(const struct ktau_thread *c);

#endif /* KTAU_READ_SNAPSHOT_H */
