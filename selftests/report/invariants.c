// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "analysis/processes.h"
#include "analysis/wall_time.h"
#include "invariants.h"
#include "reader/intervals.h"
#include "reader/timeline.h"

static void check_waits(const struct rd_usage *usage)
{
	uint64_t waits_ns = 0, blocked_ns = 0;
	const struct rd_row *row;

	rd_usage_for_each(row, usage) {
		if (rd_is_builtin(row->cell, KTAU_EV_BLOCKED))
			blocked_ns += row->excl_ns;
		if (row->cell->kind != RD_WAIT)
			continue;
		g_assert(row->cell->wait->waker && row->incl_ns <= row->excl_ns);
		g_assert(row->excl_ns <= rd_usage_get(usage, row->cell->event)->excl_ns);
		waits_ns += rd_is_spinning(row->cell) ? 0 : row->excl_ns;
	}
	g_assert(waits_ns == blocked_ns);
}

/* Also checks the waits. */
static uint64_t events_ns(const struct rd_usage *usage)
{
	const struct rd_row *row;
	uint64_t ns = 0;

	check_waits(usage);
	rd_usage_for_each(row, usage) {
		g_assert(row->cell && *row->cell->name);
		ns += RD_KIND(row->cell->kind) & RD_EVENTS ? row->excl_ns : 0;
	}
	return ns;
}

static void check_region(const struct rd_region *region, bool has_kernel)
{
	g_assert(region->excl_ns <= region->incl_ns);
	g_assert(events_ns(&region->usage) == (has_kernel ? region->incl_ns : 0));
	g_assert(events_ns(&region->self) == (has_kernel ? region->excl_ns : 0));
	for (uint32_t i = 0; i < region->nr_slowest; i++) {
		const struct rd_call *call = &region->slowest[i];

		g_assert(events_ns(&call->usage) == (has_kernel ? call->incl_ns : 0));
		g_assert(!i || call[-1].incl_ns >= call->incl_ns);
	}
}

static void check_wall_time(struct rd_recording *rec, const struct rd_profile *p)
{
	for (int idle = 0; idle < 2; idle++) {
		struct tree *tree = tree_new();

		wall_time_add(tree, rec, p, idle ? WALL_TIME_IDLE : WALL_TIME_LINES);
		g_assert(tree_finish(tree)->total_ns + (idle ? 0 : p->idle_ns) == p->regions[0].incl_ns);
		tree_free(tree);
	}
}

static void check_profile(struct rd_recording *rec, const struct rd_thread *thread,
			  struct processes *processes)
{
	struct rd_profile *p = rd_profile_load(rec, thread);
	uint64_t own_ns = 0;

	for (uint32_t i = 0; i < p->nr_regions; i++) {
		g_assert(p->regions[i].root == !i);
		check_region(&p->regions[i], thread->watch);
		own_ns += p->regions[i].excl_ns;
	}
	g_assert(own_ns == p->regions[0].incl_ns);
	g_assert(rec->partial || thread->summed || own_ns >= thread->end_ns - thread->start_ns);
	for (uint32_t i = 0; i < p->nr_syscalls; i++)
		g_assert(events_ns(&p->syscalls[i].usage) == p->syscalls[i].incl_ns);
	for (uint32_t i = 0; i < p->nr_stalls; i++)
		g_assert(events_ns(&p->stalls[i].usage) == p->stalls[i].incl_ns);
	g_assert(p->idle_ns <= own_ns);
	check_wall_time(rec, p);
	processes_add(processes, p);
	rd_profile_free(p);
}

static void check_chain(struct processes *processes)
{
	const struct process_node *node;
	uint64_t ns = 0;

	processes_finish(processes);
	rd_for_each(node, processes->chain)
		ns += node->chain_ns;
	g_assert(ns == processes->chain_ns);
}

static void check_timeline(struct rd_recording *rec, const struct rd_thread *thread)
{
	struct rd_timeline *timeline = rd_timeline_open(rec, thread, 0);
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	const struct rd_step *step;
	unsigned int roots = 0;
	bool in_gap[2] = {};
	uint64_t now_ns = 0;

	while ((step = rd_timeline_next(timeline))) {
		g_assert(step->time_ns >= now_ns);
		now_ns = step->time_ns;
		if (step->type == RD_ENTER || step->type == RD_KERNEL_ENTER) {
			roots += !open->len;
			g_ptr_array_add(open, (void *)step->name);
		} else if (step->type == RD_LEAVE || step->type == RD_KERNEL_LEAVE) {
			g_assert(open->len && open->pdata[open->len - 1] == step->name);
			g_ptr_array_set_size(open, open->len - 1);
		} else if (step->type == RD_GAP || step->type == RD_RESUME) {
			g_assert(in_gap[step->kernel] == (step->type == RD_RESUME));
			in_gap[step->kernel] = step->type == RD_GAP;
		} else {
			g_assert(open->len || step->type == RD_COUNTER);
		}
	}
	g_assert(roots == 1 && !open->len && !in_gap[0] && !in_gap[1]);
	rd_timeline_close(timeline);
}

/* The later half is also read as a recording of its own. */
static void check_intervals(struct rd_recording *rec)
{
	g_autoptr(GArray) usages = rd_intervals_load(rec, rec->threads);
	const GArray *intervals = rd_intervals(rec);
	struct processes *processes;
	const struct rd_thread *thread;

	g_assert(usages->len == intervals->len);
	for (unsigned int i = 0; i < intervals->len; i++) {
		g_assert(rd_interval_at(intervals, i)->start_ns <= rd_interval_at(intervals, i)->end_ns);
		g_assert(!i || rd_interval_at(intervals, i)->start_ns == rd_interval_at(intervals, i - 1)->end_ns);
	}
	if (intervals->len < 2)
		return;
	processes = processes_new(rec);
	rd_choose(rec, (struct rd_stretch){ intervals->len / 2, intervals->len - intervals->len / 2 });
	rd_for_each(thread, rec->threads) {
		check_profile(rec, thread, processes);
		if (!thread->absent)
			check_timeline(rec, thread);
	}
	check_chain(processes);
	processes_free(processes);
	rd_choose(rec, (struct rd_stretch){ 0, intervals->len });
}

void check_recording(struct rd_recording *rec)
{
	struct processes *processes = processes_new(rec);
	const struct rd_thread *thread;
	bool summed = false;

	rd_for_each(thread, rec->threads) {
		summed |= !!thread->summed;
		check_profile(rec, thread, processes);
		check_timeline(rec, thread);
	}
	check_chain(processes);
	g_assert(summed || processes->nodes->len == rd_count(rec->threads).processes);
	processes_free(processes);
	check_intervals(rec);
	g_assert(rec->complete == !rec->nr_problems);
}
