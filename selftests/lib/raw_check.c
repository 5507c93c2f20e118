// SPDX-License-Identifier: GPL-2.0
/* What must be true of every snapshot and every stream of slices, whatever the thread did. */

#include "raw.h"

#define MAX_OPEN 256

/* Both need the snapshot in a variable named thread. */
#define RULE(left, relation, right) RULE_OF(KTAU_CELL_NONE, left, relation, right)
#define RULE_OF(cell, left, relation, right)						\
	(__extension__({								\
		uint64_t rule_left = (left), rule_right = (right);			\
											\
		if (!(rule_left relation rule_right))					\
			broken(thread, __LINE__, cell, #left " " #relation " " #right,	\
			       rule_left, rule_right);					\
	}))

static _Noreturn void broken(const struct ktau_thread *thread, int line, uint32_t cell,
			     const char *rule, uint64_t left, uint64_t right)
{
	give_up_at(__FILE__, line, "%.16s[%u] in state %u, cell %d, breaks %s: %lu and %lu",
		   thread->comm, thread->tid, thread->state, (int)cell, rule, left, right);
}

static uint64_t elapsed(const struct ktau_thread *thread)
{
	return thread->end_ns - thread->start_ns;
}

static bool is_sum(uint32_t cell)
{
	return cell >= KTAU_EV_SUM_SYSCALL && cell <= KTAU_EV_SUM_KERNEL;
}

uint32_t raw_extra(const struct ktau_watch_info *info, enum ktau_extra_event event)
{
	return info->nr_fixed - KTAU_NR_EXTRA + event;
}

static void check_table(const struct ktau_thread *thread, const struct ktau_array *table,
			size_t row_size)
{
	if (!table->count)
		return;
	RULE(table->offset % 8, ==, 0);
	RULE(table->offset, >=, sizeof(*thread));
	RULE(table->stride, >=, row_size);
	RULE(table->offset + (uint64_t)table->count * table->stride, <=, thread->msg.size);
}

static void check_header(const struct ktau_watch_info *info, const struct ktau_thread *thread)
{
	REQUIRE(thread->msg.size >= sizeof(*thread));
	RULE(thread->watch, ==, info->id);
	RULE(thread->msg.container, <, 1ULL << 53);
	RULE(thread->start_ns, <=, thread->last_ns);
	RULE(thread->last_ns, <=, thread->end_ns);
	RULE(thread->state, <=, KTAU_THREAD_RENEWED);
	RULE(strnlen(thread->comm, sizeof(thread->comm)), <, sizeof(thread->comm));
	RULE(strnlen(thread->program, sizeof(thread->program)), <, sizeof(thread->program));
	check_table(thread, &thread->events, sizeof(struct ktau_event_row));
	check_table(thread, &thread->paths, sizeof(struct ktau_path_row));
	check_table(thread, &thread->culprits, sizeof(struct ktau_culprit_row));
	check_table(thread, &thread->frames, sizeof(struct ktau_frame_row));
	check_table(thread, &thread->slow, sizeof(struct ktau_slow_row));
	check_table(thread, &thread->cgroups, sizeof(struct ktau_cgroup_row));
	RULE(thread->events.offset, ==, sizeof(*thread));
	RULE(thread->setup_ns, <=, elapsed(thread));
	check_table(thread, &thread->waits, sizeof(struct ktau_wait_row));
	check_table(thread, &thread->stalls, sizeof(struct ktau_stall_row));
	check_table(thread, &thread->parts, sizeof(struct ktau_part));
	check_table(thread, &thread->latencies, sizeof(struct ktau_latency_row));
	check_table(thread, &thread->buckets, sizeof(struct ktau_bucket));
	check_table(thread, &thread->arguments, 1);
	check_table(thread, &thread->strings, 1);
}

static void check_events(const struct ktau_watch_info *info, const struct ktau_thread *thread)
{
	const struct ktau_event_row *row;
	uint64_t exclusive = 0;
	uint32_t next = 0;

	for_each_row(row, thread, events) {
		RULE(row->cell, >=, next);
		RULE(row->cell, <, info->nr_events);
		RULE_OF(row->cell, row->calls | row->incl_ns, !=, 0);
		RULE_OF(row->cell, row->excl_ns, <=, row->incl_ns);
		RULE_OF(row->cell, row->incl_ns, <=, elapsed(thread));
		exclusive += is_sum(row->cell) ? 0 : row->excl_ns;
		next = row->cell + 1;
	}
	RULE(exclusive, ==, elapsed(thread));
	RULE(raw_totals(thread, KTAU_EV_USER).calls, ==, 0);
}

static bool in_sum(const struct ktau_watch_info *info, uint32_t sum, uint32_t cell)
{
	bool waits = (cell >= KTAU_EV_BLOCKED && cell <= KTAU_EV_PREEMPTED) ||
		     cell == raw_extra(info, KTAU_EXTRA_THROTTLED);

	if (sum == KTAU_EV_SUM_SYSCALL)
		return cell >= KTAU_EV_FIRST_SYSCALL && cell < raw_extra(info, 0);
	if (sum == KTAU_EV_SUM_SCHEDULE)
		return waits;
	return cell != KTAU_EV_USER && !waits && !is_sum(cell);
}

static void check_sum(const struct ktau_watch_info *info, const struct ktau_thread *thread,
		      uint32_t cell)
{
	struct ktau_event_row sum = raw_totals(thread, cell), members = {};
	const struct ktau_event_row *row;

	for_each_row(row, thread, events) {
		if (!in_sum(info, cell, row->cell))
			continue;
		RULE_OF(row->cell, row->incl_ns, <=, sum.incl_ns);
		members.calls += row->calls;
		members.incl_ns += row->incl_ns;
		members.excl_ns += row->excl_ns;
	}
	RULE_OF(cell, sum.calls, ==, members.calls);
	RULE_OF(cell, sum.excl_ns, ==, members.excl_ns);
	RULE_OF(cell, sum.incl_ns, <=, members.incl_ns);
	RULE_OF(cell, sum.incl_ns, <=, elapsed(thread) - raw_totals(thread, KTAU_EV_USER).excl_ns);
}

/* @parts, by cell, hold the same calls and exclusive time as the events. */
static void check_parts(const struct ktau_thread *thread, const struct ktau_cell *parts)
{
	const struct ktau_event_row *row;

	for_each_row(row, thread, events) {
		if (is_sum(row->cell))
			continue;
		RULE_OF(row->cell, parts[row->cell].calls, ==, row->calls);
		RULE_OF(row->cell, parts[row->cell].excl_ns, ==, row->excl_ns);
	}
}

static void check_paths(const struct ktau_watch_info *info, const struct ktau_thread *thread)
{
	struct ktau_cell *parts = g_new0(struct ktau_cell, info->nr_events);
	bool *seen = g_new0(bool, info->nr_cells);
	uint64_t exclusive = raw_totals(thread, KTAU_EV_USER).excl_ns;
	const struct ktau_path_row *path;

	parts[KTAU_EV_USER].excl_ns = exclusive;
	for_each_row(path, thread, paths) {
		RULE(path->cell, >=, info->nr_events);
		RULE(path->cell, <, info->nr_cells);
		RULE_OF(path->cell, seen[path->cell], ==, false);
		if (path->parent != KTAU_CELL_NONE)
			RULE_OF(path->cell, path->parent < info->nr_cells && seen[path->parent], ==, 1);
		seen[path->cell] = true;
		exclusive += path->excl_ns;
		if (path->event == KTAU_CELL_NONE)
			continue;
		RULE(path->event, <, info->nr_events);
		parts[path->event].calls += path->calls;
		parts[path->event].excl_ns += path->excl_ns;
	}
	RULE(exclusive, ==, elapsed(thread));
	if (!thread->lost[KTAU_LOST_PATHS])
		check_parts(thread, parts);
	g_free(seen);
	g_free(parts);
}

static void check_culprits(const struct ktau_watch_info *info, const struct ktau_thread *thread)
{
	uint64_t blamed[KTAU_EV_SOFTIRQ + 1] = {};
	const struct ktau_culprit_row *culprit;

	for_each_row(culprit, thread, culprits) {
		RULE(culprit->cell, >=, info->nr_events);
		RULE(culprit->cell, <, info->nr_cells);
		RULE(culprit->event, >=, KTAU_EV_BLOCKED);
		RULE(culprit->event, <=, KTAU_EV_SOFTIRQ);
		RULE(culprit->kind, <=, KTAU_CULPRIT_SOFTIRQ);
		RULE(strnlen(culprit->name, sizeof(culprit->name)), <, sizeof(culprit->name));
		if (culprit->kind == KTAU_CULPRIT_HIDDEN)
			RULE(culprit->id | culprit->name[0], ==, 0);
		blamed[culprit->event] += culprit->excl_ns;
	}
	for (uint32_t cell = KTAU_EV_BLOCKED; cell <= KTAU_EV_SOFTIRQ; cell++) {
		RULE_OF(cell, blamed[cell], <=, raw_totals(thread, cell).excl_ns);
		if (!thread->frames.count || cell == KTAU_EV_RUNNABLE || cell == KTAU_EV_PREEMPTED)
			RULE_OF(cell, blamed[cell], ==, raw_totals(thread, cell).excl_ns);
	}
}

static void check_cgroups(const struct ktau_watch_info *info, const struct ktau_thread *thread)
{
	const struct ktau_cgroup_row *cgroup;
	uint64_t blamed = 0;

	for_each_row(cgroup, thread, cgroups) {
		RULE(cgroup->cell, >=, info->nr_events);
		RULE(cgroup->cell, <, info->nr_cells);
		RULE(strnlen(cgroup->path, sizeof(cgroup->path)), <, sizeof(cgroup->path));
		blamed += cgroup->excl_ns;
	}
	RULE(blamed, ==, raw_totals(thread, raw_extra(info, KTAU_EXTRA_THROTTLED)).excl_ns);
}

static void check_frames(const struct ktau_watch_info *info, const struct ktau_thread *thread)
{
	const struct ktau_frame_row *frame;
	uint64_t outer_ns = thread->start_ns;

	for_each_row(frame, thread, frames) {
		RULE(frame->cell, <, info->nr_events);
		RULE_OF(frame->cell, frame->start_ns, >=, outer_ns);
		RULE_OF(frame->cell, thread->end_ns - frame->start_ns, <=,
			raw_totals(thread, frame->cell).incl_ns);
		outer_ns = frame->start_ns;
	}
}

static void check_slow_calls(const struct ktau_watch_info *info, const struct ktau_thread *thread)
{
	const struct ktau_slow_row *call;
	uint64_t longer_ns = UINT64_MAX;

	RULE(thread->slow.count, <=, KTAU_SLOW_CALLS);
	for_each_row(call, thread, slow) {
		uint64_t exclusive = call->throttled_ns + call->reclaim_ns;

		RULE_OF(call->cell, in_sum(info, KTAU_EV_SUM_SYSCALL, call->cell), ==, true);
		RULE_OF(call->cell, call->index, <, raw_totals(thread, call->cell).calls);
		RULE_OF(call->cell, call->incl_ns, <=, raw_totals(thread, call->cell).incl_ns);
		RULE_OF(call->cell, call->incl_ns, <=, longer_ns);
		RULE_OF(call->cell, call->start_ns, >=, thread->start_ns);
		RULE_OF(call->cell, call->start_ns + call->incl_ns, <=, thread->end_ns);
		for (size_t i = 0; i < COUNT_OF(call->excl_ns); i++)
			exclusive += call->excl_ns[i];
		RULE_OF(call->cell, exclusive, <=, call->incl_ns);
		RULE_OF(call->cell, call->culprit_ns, <=, exclusive);
		longer_ns = call->incl_ns;
	}
}

const char *raw_string(const struct ktau_thread *thread, uint32_t offset)
{
	RULE(offset, <, thread->strings.count);
	RULE(*(const uint8_t *)raw_row(thread, &thread->strings, thread->strings.count - 1), ==, 0);
	return raw_row(thread, &thread->strings, offset);
}

static void check_waits(const struct ktau_watch_info *info, const struct ktau_thread *thread)
{
	struct ktau_event_row blocked = raw_totals(thread, KTAU_EV_BLOCKED);
	const struct ktau_wait_row *wait;

	for_each_row(wait, thread, waits) {
		RULE(wait->cell, >=, info->nr_events);
		RULE(wait->cell, <, info->nr_cells);
		RULE_OF(wait->cell, wait->reason, <, KTAU_NR_WAIT_REASONS);
		RULE_OF(wait->cell, wait->call < info->nr_fixed || wait->call == KTAU_CELL_NONE, ==, 1);
		RULE_OF(wait->cell, wait->max_ns, <=, wait->excl_ns);
		RULE_OF(wait->cell, wait->max_ns * (wait->calls + 1), >=, wait->excl_ns);
		RULE_OF(wait->cell, strncmp(raw_string(thread, wait->site), "0x", 2), !=, 0);
		raw_string(thread, wait->object);
		blocked.calls -= wait->calls;
		blocked.excl_ns -= wait->excl_ns;
	}
	RULE(blocked.calls, ==, 0);
	RULE(blocked.excl_ns, ==, 0);
}

/* The time of those of the parts that are events, and not sums. */
static uint64_t check_parts_of(const struct ktau_watch_info *info, const struct ktau_thread *thread,
			       uint32_t first, uint32_t count, uint64_t incl_ns)
{
	uint64_t ns = 0;

	RULE(first + count, <=, thread->parts.count);
	for (uint32_t i = first; i < first + count; i++) {
		const struct ktau_part *part = raw_row(thread, &thread->parts, i);

		RULE(part->cell, <, info->nr_cells);
		RULE_OF(part->cell, part->excl_ns, <=, incl_ns);
		ns += part->cell < info->nr_events && !is_sum(part->cell) ? part->excl_ns : 0;
	}
	return ns;
}

static void check_stalls(const struct ktau_watch_info *info, const struct ktau_thread *thread)
{
	const struct ktau_stall_row *stall;
	const struct ktau_slow_row *call;
	uint64_t longer_ns = UINT64_MAX;

	for_each_row(call, thread, slow)
		check_parts_of(info, thread, call->first_part, call->nr_parts,
			       call->excl_ns[KTAU_EV_BLOCKED]);
	for_each_row(stall, thread, stalls) {
		RULE(stall->incl_ns, <=, longer_ns);
		RULE(stall->start_ns, >=, thread->start_ns);
		RULE(stall->start_ns + stall->incl_ns, <=, thread->end_ns);
		RULE(check_parts_of(info, thread, stall->first_part, stall->nr_parts, stall->incl_ns),
		     <=, stall->incl_ns);
		longer_ns = stall->incl_ns;
	}
}

/* A living thread's histograms may be ahead of its snapshot. */
static void check_latencies(const struct ktau_thread *thread)
{
	const struct ktau_latency_row *row;

	for_each_row(row, thread, latencies) {
		uint64_t calls = 0, last = 0;

		RULE(row->first_bucket + row->nr_buckets, <=, thread->buckets.count);
		for (uint32_t i = 0; i < row->nr_buckets; i++) {
			const struct ktau_bucket *bucket =
				raw_row(thread, &thread->buckets, row->first_bucket + i);

			calls += bucket->count;
			last = bucket->number;
		}
		if (thread->state == KTAU_THREAD_LIVE || thread->lost[KTAU_LOST_LATENCIES])
			continue;
		RULE_OF(row->cell, calls, ==, raw_totals(thread, row->cell).calls);
		RULE_OF(row->cell, MAX(row->max_ns, 4), >=, KTAU_BUCKET_FROM_NS(last));
		RULE_OF(row->cell, row->max_ns, <, KTAU_BUCKET_FROM_NS(last + 1));
	}
}

void raw_check_thread(const struct ktau_watch_info *info, const struct ktau_thread *thread)
{
	check_header(info, thread);
	check_events(info, thread);
	for (uint32_t cell = KTAU_EV_SUM_SYSCALL; cell <= KTAU_EV_SUM_KERNEL; cell++)
		check_sum(info, thread, cell);
	check_frames(info, thread);
	if (!(info->flags & KTAU_WATCH_PROFILE))
		return;
	check_paths(info, thread);
	check_culprits(info, thread);
	check_cgroups(info, thread);
	check_slow_calls(info, thread);
	if (!(info->flags & KTAU_WATCH_WAITS))
		return;
	check_waits(info, thread);
	check_stalls(info, thread);
	check_latencies(thread);
}

void raw_check_sample(const struct ktau_watch_info *info, const struct ktau_sample *sample)
{
	const struct ktau_array *tables[] = {
		&sample->weights, &sample->maps, &sample->strings, &sample->stack
	};
	const struct ktau_weight *weights = (const void *)sample + sample->weights.offset;

	REQUIRE(sample->msg.size >= sizeof(*sample));
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		REQUIRE(tables[i]->offset + (uint64_t)tables[i]->count * tables[i]->stride <=
			sample->msg.size);
	REQUIRE(sample->stack.count <= KTAU_MAX_STACK_BYTES);
	REQUIRE(sample->weights.count || sample->wake);
	for (uint32_t i = 0; i < sample->weights.count; i++)
		REQUIRE(weights[i].cell < info->nr_cells && weights[i].ns < 100 * HANG_NS);
}

/* No reading runs backwards. */
void raw_check_progress(const struct ktau_thread *earlier, const struct ktau_thread *thread)
{
	const struct ktau_event_row *before;

	RULE(thread->msg.container, ==, earlier->msg.container);
	RULE(thread->start_ns, ==, earlier->start_ns);
	RULE(thread->end_ns, >=, earlier->end_ns);
	for_each_row(before, earlier, events) {
		struct ktau_event_row after = raw_totals(thread, before->cell);

		RULE_OF(before->cell, after.calls, >=, before->calls);
		RULE_OF(before->cell, after.incl_ns, >=, before->incl_ns);
		RULE_OF(before->cell, after.excl_ns, >=, before->excl_ns);
	}
}

/* The events that are open as the slices are played back. */
struct playback {
	uint32_t open[MAX_OPEN];
	unsigned int depth;
	bool in_gap;
	uint64_t lost;
};

static void play(const struct ktau_watch_info *info, const struct ktau_thread *thread,
		 struct playback *state, const struct ktau_slice *slice)
{
	uint32_t type = KTAU_SLICE_TYPE(slice->what), cell = KTAU_SLICE_CELL(slice->what);

	RULE(type == KTAU_SLICE_RESUME, ==, state->in_gap);
	state->in_gap = type == KTAU_SLICE_GAP;
	if (type == KTAU_SLICE_ENTER) {
		RULE(cell, <, info->nr_events);
		RULE(state->depth, <, MAX_OPEN);
		state->open[state->depth++] = cell;
	} else if (type == KTAU_SLICE_LEAVE) {
		RULE_OF(cell, state->depth, >, 0);
		RULE(cell, ==, state->open[--state->depth]);
	} else if (type == KTAU_SLICE_GAP) {
		state->depth = 0;
	} else {
		RULE(type, ==, KTAU_SLICE_RESUME);
		state->lost += slice->arg;
	}
}

/* The slices nest, and if none was lost they give each event's exclusive time to the nanosecond. */
void raw_check_slices(const struct ktau_watch_info *info, const struct raw_history *history)
{
	uint64_t *exclusive = g_new0(uint64_t, info->nr_events);
	const struct ktau_thread *thread = history->thread;
	const struct ktau_event_row *row;
	uint64_t last_ns = thread->start_ns;
	struct playback state = {};

	for (unsigned int i = 0; i < history->slices->len; i++) {
		const struct ktau_slice *slice = &g_array_index(history->slices, struct ktau_slice, i);

		RULE(slice->time_ns, >=, last_ns);
		exclusive[state.depth ? state.open[state.depth - 1] : KTAU_EV_USER] +=
			slice->time_ns - last_ns;
		last_ns = slice->time_ns;
		play(info, thread, &state, slice);
	}
	RULE(last_ns, <=, thread->end_ns);
	RULE(state.lost, <=, thread->lost[KTAU_LOST_SLICES]);
	if (!state.in_gap)
		RULE(state.lost, ==, thread->lost[KTAU_LOST_SLICES]);
	if (!thread->lost[KTAU_LOST_SLICES]) {
		RULE(state.depth, ==, 0);
		exclusive[KTAU_EV_USER] += thread->end_ns - last_ns;
		for_each_row(row, thread, events) {
			if (!is_sum(row->cell))
				RULE_OF(row->cell, exclusive[row->cell], ==, row->excl_ns);
		}
	}
	g_free(exclusive);
}
