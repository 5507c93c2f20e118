// SPDX-License-Identifier: MIT
/*
 * The event entry: the kernel's time before the first hook and after the last one, which the module
 * has to count as user. The timer's ticks tell a thread's share of it. It is spread over the times
 * that the thread entered the kernel.
 */
#include "history.h"

/* Fewer ticks say too little about a share. */
#define MIN_TICKS	5

static bool enters_kernel(const struct rd_cell *cell)
{
	return cell->kind == RD_SYSCALL || rd_is_builtin(cell, KTAU_EV_FAULT) ||
	       rd_is_builtin(cell, KTAU_EV_IRQ) || rd_is_builtin(cell, RD_EXTRA(SIGNAL));
}

double rd_entry_price(const struct rd_profile *profile)
{
	const struct ktau_thread *c = profile->snapshot->message;
	const struct ktau_event_row *row;
	double user_ns = 0, entries = 0;

	if (!c || c->entry_ticks < MIN_TICKS)
		return 0;
	rd_each_row(row, c, c->events) {
		const struct rd_cell *cell = rd_profile_cell(profile, row->cell);

		if (row->cell == KTAU_EV_USER)
			user_ns = row->excl_ns;
		else if (cell && enters_kernel(cell))
			entries += row->calls;
	}
	return user_ns * c->entry_ticks / ((double)c->entry_ticks + c->user_ticks) / MAX(entries, 1);
}

uint64_t rd_charge_entry(const struct rd_loader *l, struct rd_usage *usage, uint64_t user_ns)
{
	const struct rd_reader *r = l->reader;
	const struct rd_row *row;
	double entries = 0;
	uint64_t ns;

	if (!l->entry_price_ns)
		return 0;
	rd_usage_for_each(row, usage)
		entries += enters_kernel(row->cell) ? row->calls : 0;
	ns = entries * l->entry_price_ns < user_ns ? (uint64_t)(entries * l->entry_price_ns) : user_ns;
	if (l->partial && usage == &l->profile->nodes->self)
		ns = MIN(l->partial->chosen_entry_ns, user_ns);

	rd_usage_add_row(usage, &(struct rd_row){ r->rec.builtin[RD_ENTRY], 0, ns, ns });
	rd_usage_add_row(usage, &(struct rd_row){ r->rec.builtin[KTAU_EV_SUM_KERNEL], 0, ns, ns });
	rd_usage_add_ns(usage, r->entry_path, ns);
	return ns;
}
