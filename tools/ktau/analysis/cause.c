// SPDX-License-Identifier: MIT
/* Finding what a slow call spent most of its time on. */
#include "cause.h"

static void sum_causes(const struct rd_call *call, struct rd_usage *causes)
{
	struct rd_usage moved = {};
	const struct rd_row *row;

	rd_usage_for_each(row, &call->usage) {
		const struct rd_cell *owner =
			rd_is_function_path(row->cell) ? rd_path_owner(row->cell) : NULL;

		if (owner) {
			rd_usage_add_ns(causes, owner, row->excl_ns);
			rd_usage_add_ns(&moved, row->cell->event, row->excl_ns);
		}
	}
	rd_usage_for_each(row, &call->usage) {
		uint64_t ns = rd_minus(row->excl_ns, rd_usage_get(&moved, row->cell)->excl_ns);

		if (RD_KIND(row->cell->kind) & RD_EVENTS)
			rd_usage_add_row(causes, &(struct rd_row){ row->cell, row->calls, 0, ns });
	}
	rd_usage_clear(&moved);
}

/* Returns the row with most time, leaving out that of @except, or a row of zeros. */
static struct rd_row longest_row(const struct rd_usage *usage, const struct rd_cell *except)
{
	const struct rd_row *row;
	struct rd_row best = {};

	rd_usage_for_each(row, usage) {
		if (row->cell != except && (!best.cell || rd_row_compare(row, &best) < 0))
			best = *row;
	}
	return best;
}

static void find_context(const struct rd_call *call, struct cause *cause)
{
	struct rd_usage around = {}, functions = {};
	const struct rd_row *row;
	struct rd_row best;

	rd_usage_for_each(row, &call->usage) {
		const struct rd_cell *outer = row->cell;

		if (outer->kind != RD_PATH || rd_path_owner(outer) != cause->event)
			continue;
		if (rd_is_function_path(outer))
			rd_usage_add_ns(&functions, outer->event, row->excl_ns);
		while (outer->parent)
			outer = outer->parent;
		if (outer->event && outer->event != cause->event)
			rd_usage_add_ns(&around, outer->event, row->excl_ns);
	}
	best = longest_row(&around, NULL);
	cause->within = best.excl_ns > cause->ns / 2 ? best.cell : NULL;
	best = longest_row(&functions, NULL);
	cause->function = best.excl_ns > cause->ns / 10 ? best.cell : NULL;
	cause->function_ns = best.excl_ns;
	rd_usage_clear(&around);
	rd_usage_clear(&functions);
}

/*
 * Entering and leaving the kernel counts as user time. So when many faults or system calls take
 * half as long as user, they probably caused both.
 */
static bool explains_user(const struct rd_row *first, const struct rd_row *second)
{
	return rd_is_builtin(first->cell, KTAU_EV_USER) && second->excl_ns > first->excl_ns / 2 &&
	       second->calls >= 100 &&
	       (second->cell->kind == RD_SYSCALL || rd_is_builtin(second->cell, KTAU_EV_FAULT));
}

static void find_culprits(const struct rd_call *call, struct cause *cause)
{
	const struct rd_row *row;

	if (call->culprit && call->culprit->event == cause->event && call->syscall)
		cause->culprits[0] = (struct rd_row){ call->culprit, 0, 0, call->culprit_ns };
	rd_usage_for_each(row, &call->usage) {
		if (row->cell->kind != RD_CULPRIT || row->cell->event != cause->event)
			continue;
		if (!cause->culprits[0].cell || row->excl_ns > cause->culprits[0].excl_ns) {
			cause->culprits[1] = cause->culprits[0];
			cause->culprits[0] = *row;
		} else if (row->excl_ns > cause->culprits[1].excl_ns) {
			cause->culprits[1] = *row;
		}
	}
	cause->culprit = cause->culprits[0].cell;
}

static bool is_same_cause(const struct rd_wait *a, const struct rd_wait *b)
{
	return a->reason == b->reason && a->object == b->object && a->call == b->call;
}

/* The longest wait stands for all of its reason, object and call, if those are most of the event. */
static void find_wait(const struct rd_call *call, struct cause *cause)
{
	const struct rd_row *row, *longest = NULL;
	uint64_t ns = 0;

	rd_usage_for_each(row, &call->usage) {
		if (row->cell->kind == RD_WAIT && row->cell->event == cause->event &&
		    (!longest || row->excl_ns > longest->excl_ns))
			longest = row;
	}
	if (!longest || longest->cell->wait->reason == KTAU_WAIT_OTHER)
		return;
	rd_usage_for_each(row, &call->usage) {
		if (row->cell->kind == RD_WAIT && is_same_cause(row->cell->wait, longest->cell->wait))
			ns += row->excl_ns;
	}
	if (ns <= cause->ns / 2)
		return;
	cause->wait = longest->cell;
	/* A stall has no paths to say what was around its wait. */
	if (!cause->within && !call->syscall)
		cause->within = longest->cell->wait->call;
}

struct cause cause_find(const struct rd_call *call)
{
	struct rd_usage causes = {};
	struct rd_row first, second;
	struct cause cause = {};

	sum_causes(call, &causes);
	first = longest_row(&causes, NULL);
	second = longest_row(&causes, first.cell);
	rd_usage_clear(&causes);
	if (!first.cell)
		return cause;
	if (second.cell && explains_user(&first, &second)) {
		struct rd_row user = first;

		first = second;
		second = user;
	}
	cause = (struct cause){ .event = first.cell, .ns = first.excl_ns, .calls = first.calls };
	if (second.excl_ns > call->incl_ns / (cause.ns < call->incl_ns / 2 ? 10 : 4)) {
		cause.second = second.cell;
		cause.second_ns = second.excl_ns;
	}

	find_culprits(call, &cause);
	find_context(call, &cause);
	find_wait(call, &cause);
	return cause;
}
