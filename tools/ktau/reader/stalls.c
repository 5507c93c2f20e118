// SPDX-License-Identifier: MIT
/* What a snapshot says of a thread that has no regions: its stalls. */
#include <stdlib.h>

#include "waits.h"

/* The kernel has no stacks, so it can miss that a futex was idle. Past this share it is no stall. */
#define MAX_IDLE_SHARE	0.1

void rd_load_parts(const struct rd_loader *l, struct rd_usage *usage, uint32_t first, uint32_t count,
		   unsigned int kinds)
{
	const struct ktau_thread *c = l->profile->snapshot->message;

	for (uint32_t i = 0; i < count; i++) {
		const struct ktau_part *part = rd_row_at(c, &c->parts, (size_t)first + i);
		const struct rd_cell *cell = rd_stored_cell(l, part->cell);

		if (cell && (RD_KIND(cell->kind) & kinds))
			rd_load_row(l, usage, &(struct rec_row){
				0, part->cell, part->calls,
				cell->kind == RD_WAIT ? 0 : part->excl_ns, part->excl_ns
			});
	}
}

/* Only the main system calls are listed. The rest of the kernel's time is not the program's. */
static void charge_unlisted(const struct rd_loader *l, struct rd_usage *usage)
{
	uint64_t ns = rd_usage_get(usage, l->reader->rec.builtin[KTAU_EV_SUM_KERNEL])->excl_ns;
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		if ((RD_KIND(row->cell->kind) & RD_EVENTS) && !rd_is_off_cpu(row->cell))
			ns = rd_minus(ns, row->excl_ns);
	}
	rd_usage_add_row(usage, &(struct rd_row){ l->reader->other_calls, 0, ns, ns });
}

/* A part has no inclusive time. That of a system call is taken to be its own and its sleeps'. */
static void include_waits(struct rd_usage *usage)
{
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		const struct rd_cell *call = row->cell->kind == RD_WAIT ? row->cell->wait->call : NULL;

		if (call && !rd_is_off_cpu(call) && rd_usage_get(usage, call)->cell)
			rd_usage_add_row(usage, &(struct rd_row){ call, 0, row->excl_ns, 0 });
	}
}

static void add_stall(const struct rd_loader *l, const struct ktau_stall_row *row)
{
	struct rd_profile *p = l->profile;
	struct rd_call call = { .thread = p->thread, .index = row->index, .start_ns = row->start_ns };

	rd_load_parts(l, &call.usage, row->first_part, row->nr_parts, ~RD_KIND(RD_PATH));
	charge_unlisted(l, &call.usage);
	rd_finish_call(l, &call, row->incl_ns, NULL);
	include_waits(&call.usage);
	if (rd_usage_idle_ns(&call.usage) > MAX_IDLE_SHARE * call.incl_ns)
		rd_usage_clear(&call.usage);
	else
		p->stalls[p->nr_stalls++] = call;
}

void rd_load_stalls(const struct rd_loader *l)
{
	const struct ktau_thread *c = l->profile->snapshot->message;
	struct rd_profile *p = l->profile;
	const struct ktau_stall_row *row;

	if (!c || !c->stalls.count)
		return;
	p->stalls = g_new(struct rd_call, c->stalls.count);
	rd_each_row(row, c, c->stalls)
		add_stall(l, row);
	qsort(p->stalls, p->nr_stalls, sizeof(*p->stalls), rd_call_slower);
}
