// SPDX-License-Identifier: MIT
#include <glib.h>

#include "snapshot.h"

#define AT(table)	offsetof(struct ktau_thread, table)

struct ktau_array *rd_snapshot_table(const struct ktau_thread *c, size_t i)
{
	static const size_t places[] = {
		AT(events), AT(paths), AT(culprits), AT(frames), AT(slow), AT(cgroups), AT(waits),
		AT(stalls), AT(parts), AT(latencies), AT(buckets), AT(arguments), AT(strings),
	};

	return i < G_N_ELEMENTS(places) ? (struct ktau_array *)((const char *)c + places[i]) : NULL;
}

bool rd_find_open_sleep(const struct ktau_watch_info *watch, const struct ktau_thread *c,
			struct rd_open_sleep *sleep)
{
	const struct ktau_frame_row *frame;
	const struct ktau_wait_row *wait;

	*sleep = (struct rd_open_sleep){};
	if (c->state != KTAU_THREAD_LIVE || !c->frames.count)
		return false;
	sleep->frame = rd_row_at(c, &c->frames, c->frames.count - 1);
	if (sleep->frame->cell != KTAU_EV_BLOCKED)
		return false;
	rd_each_row(frame, c, c->frames) {
		if (rd_is_syscall_cell(watch, frame->cell))
			sleep->call = frame;
	}
	rd_each_row(wait, c, c->waits) {
		if (wait->flags & KTAU_WAIT_OPEN)
			sleep->wait = wait;
	}
	return true;
}

uint64_t rd_counted_ns(const struct ktau_thread *c)
{
	const struct ktau_event_row *row;
	uint64_t ns = 0;

	rd_each_row(row, c, c->events) {
		if (row->cell == KTAU_EV_USER || row->cell == KTAU_EV_SUM_KERNEL ||
		    row->cell == KTAU_EV_SUM_SCHEDULE)
			ns += row->excl_ns;
	}
	return ns;
}
