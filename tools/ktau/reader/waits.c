// SPDX-License-Identifier: MIT
/* The waits of a usage: split among stacks, and made to add up to its blocked. */
#include <string.h>

#include "history.h"
#include "waits.h"

/* Samples from elsewhere may serve many rows, so each of those takes only the main stacks. */
#define MAX_BORROWED	16

/* Where the time of a usage was spent. Either may be NULL. */
struct context {
	const struct rd_node *node;
	const struct rd_region *region;
};

static struct rd_stored_wait *stored_wait(const struct rd_cell *cell)
{
	return (struct rd_stored_wait *)cell;
}

static void add_stored(struct rd_loader *l, const struct ktau_wait_row *row)
{
	const struct rd_cell *call = rd_profile_cell(l->profile, row->call);
	const struct rd_cell *waker = rd_profile_cell(l->profile, row->waker);
	const struct ktau_thread *c = l->profile->snapshot->message;
	struct rd_stored_wait *stored = g_new0(struct rd_stored_wait, 1);

	if (call && call->kind != RD_SYSCALL && call->kind != RD_BUILTIN)
		call = NULL;
	if (!waker || waker->kind != RD_CULPRIT || !rd_is_builtin(waker->event, KTAU_EV_BLOCKED))
		waker = l->reader->unknown_waker;
	stored->row = row;
	stored->cell = (struct rd_cell){ .kind = RD_WAIT, .wait = &stored->wait };
	stored->wait = (struct rd_wait){
		.reason = row->reason < KTAU_NR_WAIT_REASONS ? row->reason : KTAU_WAIT_OTHER,
		.idle = row->flags & KTAU_WAIT_IDLE,
		.site = rd_snapshot_string(l->reader, c, row->site),
		.call = call,
		.object = rd_snapshot_string(l->reader, c, row->object),
		.waker = waker,
	};
	g_hash_table_insert(l->waits, GUINT_TO_POINTER(row->cell), stored);
}

void rd_waits_begin(struct rd_loader *l)
{
	const struct ktau_thread *c = l->profile->snapshot->message;
	const struct ktau_wait_row *row;

	if (!c || !c->waits.count)
		return;
	l->waits = g_hash_table_new_full(rd_hash_pointer, NULL, NULL, g_free);
	rd_each_row(row, c, c->waits) {
		/* A number that has a meaning already would be counted twice. */
		if (!rd_profile_cell(l->profile, row->cell) && !rd_find_wait(l, row->cell))
			add_stored(l, row);
	}
}

void rd_waits_end(struct rd_loader *l)
{
	g_clear_pointer(&l->waits, g_hash_table_unref);
	g_clear_pointer(&l->samples, g_hash_table_unref);
}

static bool is_idle_reason(enum ktau_wait_reason reason)
{
	return reason == KTAU_WAIT_POLL || reason == KTAU_WAIT_SLEEP || reason == KTAU_WAIT_CHILD ||
	       reason == KTAU_WAIT_CONDITION || reason == KTAU_WAIT_TERMINAL;
}

/* The kernel does not say where a stall or a system call was. That is where its wait mostly is. */
static bool is_in_own_region(const struct rd_stored_wait *stored, struct context where)
{
	if (where.node)
		return where.node->in_own;
	return (where.region && where.region->own) || stored->own_ns > stored->row->excl_ns / 2;
}

/* Intervals have no regions, so a wait in them is idle only if it mostly is in the whole run. */
static bool is_busy_in_run(const struct rd_loader *l, const struct rd_stored_wait *stored)
{
	const struct rd_thread_priv *priv = rd_thread_priv_of(l->profile->thread);
	const struct rd_cell *cell = priv->profile.size ? rd_meaning_of(priv, stored->row->cell) : NULL;

	return cell && cell->wait && !cell->wait->idle;
}

static const struct rd_cell *final_cell(const struct rd_loader *l,
					const struct rd_stored_wait *stored,
					const struct rd_sample *sample, struct context where)
{
	struct rd_wait wait = stored->wait;

	wait.stack = sample->stack;
	wait.waker_stack = sample->waker;
	if (stored->row->flags & KTAU_WAIT_FUTEX) {
		rd_identify_futex(l->reader, l->profile->thread->process, stored->row->address, &wait);
		wait.idle = false;
	}
	rd_python_wait(l->reader, where.node, &wait, stored->row->flags & KTAU_WAIT_FUTEX);
	/* The kernel's flag adds the waits in accept(). */
	wait.idle = (wait.idle || is_idle_reason(wait.reason)) && !is_in_own_region(stored, where) &&
		    !(l->partial && is_busy_in_run(l, stored));
	return rd_wait_cell(l->reader, &wait);
}

/* Sets *@count to how many of the samples are to be used. */
static const GArray *best_samples(const struct rd_loader *l, const struct rd_cell *cell,
				  struct context where, uint64_t *count)
{
	const GArray *samples = where.node ? rd_samples_of(l, RD_IN_NODE, cell, where.node) : NULL;

	if (samples) {
		*count = samples->len;
		return samples;
	}
	if (where.region)
		samples = rd_samples_of(l, RD_IN_REGION, cell, where.region);
	samples = samples ?: rd_samples_of(l, RD_IN_THREAD, cell, NULL) ?:
			     rd_samples_of(l, RD_AT_PLACE, cell, NULL);
	*count = samples ? MIN(samples->len, MAX_BORROWED) : 0;
	return samples;
}

const struct rd_cell *rd_main_wait(const struct rd_loader *l, const struct rd_stored_wait *stored)
{
	uint64_t count;
	const GArray *samples = best_samples(l, &stored->cell, (struct context){}, &count);

	return final_cell(l, stored, samples ? rd_sample_at(samples, 0) : &(struct rd_sample){},
			  (struct context){});
}

const struct rd_cell *rd_plain_wait(const struct rd_loader *l, const struct rd_cell *cell)
{
	struct rd_wait wait = *cell->wait;

	wait.stack = NULL;
	wait.waker_stack = NULL;
	return rd_wait_cell(l->reader, &wait);
}

/* A call's row has no longest sleep, so the thread's is its bound. One may still be under way. */
static uint64_t longest_sleep(const struct rd_row *row)
{
	uint64_t ns = MIN(row->incl_ns ?: stored_wait(row->cell)->row->max_ns, row->excl_ns);
	__uint128_t ended_ns = (__uint128_t)ns * row->calls;

	return ended_ns < row->excl_ns ? MAX(ns, row->excl_ns - (uint64_t)ended_ns) : ns;
}

/* A sleep has one stack, so each share gets at least one, and the first gets the longest. */
static void split(const struct rd_loader *l, struct rd_usage *to, struct rd_row left,
		  struct context where)
{
	const struct rd_stored_wait *stored = stored_wait(left.cell);
	/* Intervals do not say which of several sleeps was the longest. */
	uint64_t longest_ns = l->partial && left.calls > 1 ? 0 : longest_sleep(&left), weight = 0, count;
	const GArray *samples = best_samples(l, left.cell, where, &count);

	if (!samples) {
		left.cell = final_cell(l, stored, &(struct rd_sample){}, where);
		left.incl_ns = longest_ns;
		rd_usage_add_row(to, &left);
		return;
	}
	count = MIN(count, MAX(left.calls, 1));
	for (uint64_t i = 0; i < count; i++)
		weight += rd_sample_at(samples, i)->ns;
	for (uint64_t i = 0; i < count; i++) {
		const struct rd_sample *sample = rd_sample_at(samples, i);
		struct rd_row share = {
			.cell = final_cell(l, stored, sample, where),
			.calls = MAX(rd_share(left.calls, sample->ns, weight), 1),
			.excl_ns = MAX(rd_share(left.excl_ns, sample->ns, weight), i ? 0 : longest_ns),
		};

		share.calls = MIN(share.calls, left.calls - (count - 1 - i));
		if (share.excl_ns == left.excl_ns)
			share.calls = left.calls;
		share.incl_ns = MIN(longest_ns, share.excl_ns);
		rd_usage_add_row(to, &share);
		left.calls -= share.calls;
		left.excl_ns -= share.excl_ns;
		weight -= sample->ns;
		if (!left.excl_ns)
			break;
	}
}

/* Move the rows of waits from @usage to @waits. */
static void take_waits(struct rd_usage *usage, struct rd_usage *waits)
{
	struct rd_usage others = {};

	rd_usage_add(waits, usage, RD_KIND(RD_WAIT));
	if (!waits->count)
		return;
	rd_usage_add(&others, usage, ~RD_KIND(RD_WAIT));
	rd_usage_clear(usage);
	*usage = others;
}

static void split_all(const struct rd_loader *l, struct rd_usage *usage, struct context where)
{
	struct rd_row rest = *rd_usage_get(usage, l->reader->rec.builtin[KTAU_EV_BLOCKED]);
	struct rd_usage waits = {};
	const struct rd_row *row;

	if (l->waits)
		take_waits(usage, &waits);
	rd_usage_for_each(row, &waits) {
		struct rd_row fitted = *row;

		/* A thread can be killed between charging a wait and charging blocked. */
		fitted.excl_ns = MIN(row->excl_ns, rest.excl_ns);
		split(l, usage, fitted, where);
		rest.calls = rd_minus(rest.calls, fitted.calls);
		rest.excl_ns -= fitted.excl_ns;
	}
	rd_usage_clear(&waits);
	if (!rest.excl_ns)
		return;
	rest.cell = l->reader->other_wait;
	rest.incl_ns = rest.calls == 1 ? rest.excl_ns : 0;
	rd_usage_add_row(usage, &rest);
}

void rd_split_waits(const struct rd_loader *l, struct rd_usage *usage,
		    const struct rd_region *region)
{
	split_all(l, usage, (struct context){ .region = region });
}

static void count_own_time(const struct rd_usage *usage)
{
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		if (row->cell->kind == RD_WAIT)
			stored_wait(row->cell)->own_ns += row->excl_ns;
	}
}

void rd_split_nodes(const struct rd_loader *l)
{
	struct rd_profile *p = l->profile;

	for (struct rd_node *node = p->nodes; node < p->nodes + p->nr_nodes; node++) {
		if (l->waits && node->in_own)
			count_own_time(&node->self);
		split_all(l, &node->self, (struct context){ .node = node });
		if (l->samples)
			rd_split_on_cpu(l, node);
	}
}
