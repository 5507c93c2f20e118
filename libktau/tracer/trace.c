// SPDX-License-Identifier: MIT
/*
 * A thread's trace ring, apart from the fast path in region.c.
 *
 * A thread that writes its own data empties the ring when it is half full. Under a collector it
 * never waits, and records that find no room become a gap. The collector may have to wait for a CPU,
 * so it is woken when the ring is a quarter full, or holds WAKE_UNITS.
 */
#include <string.h>

#include "tracer/output.h"
#include "tracer/ring.h"
#include "tracer/shares.h"
#include "tracer/trace.h"
#include "tracer/work.h"

/*
 * In a gap, ask for a drain again this often. The collector may have gone, or a descriptor may be
 * free.
 */
#define RECORDS_PER_WAKE	4096

/* Waking the collector sooner costs more wake-ups, and waking it later costs more new pages. */
#define WAKE_UNITS	RING_UNITS(256 << 10)

/* A leave looks for room this many units early, so that no call has to wait for it. */
#define SLACK_UNITS	32

static uint64_t ring_head(const struct recorder *t)
{
	return t->arena.head->ring_head;
}

static uint64_t ring_used(const struct recorder *t)
{
	return ring_head(t) - load_acquire(&t->arena.head->ring_tail);
}

static struct rec_record *next_unit(const struct recorder *t)
{
	return ktau_ring_unit(&t->arena, ring_head(t));
}

static void commit(struct recorder *t, struct rec_record record)
{
	*next_unit(t) = record;
	store_release(&t->arena.head->ring_head, ring_head(t) + 1 + record.extra);
}

/* Have the ring emptied. The request is not repeated until the tail has moved. */
static void request_drain(struct recorder *t)
{
	uint64_t tail = uatomic_read(&t->arena.head->ring_tail);
	struct work work;

	if (t->woken_tail == tail + 1 || tail == ring_head(t))
		return;
	t->woken_tail = tail + 1;
	ktau_work_begin(&work);
	if (!ktau_is_self_written(t->handed_over))
		ktau_handover(KTAU_HANDOVER_WAKE, -1);
	if (ktau_is_self_written(t->handed_over))
		ktau_output_traces(t);
	ktau_work_end(&work);
}

/* Find room for @units more and a REC_GAP. Returns the position at which records must end. */
static uint64_t find_room(struct recorder *t, uint64_t units)
{
	return ktau_ring_extend(&t->arena, ring_head(t) + units + 1) - 1;
}

/* Have the ring emptied if that is due, find room for @units, and set when to look again. */
static void renew_room(struct recorder *t, uint64_t units)
{
	uint64_t size = ktau_ring_capacity(&t->arena), end;
	uint64_t due = ktau_is_self_written(t->handed_over) ? size / 2 : LESSER(size / 4, WAKE_UNITS);

	if (ring_used(t) + units >= due)
		request_drain(t);
	end = find_room(t, units);
	t->ring_end = LESSER(end, ring_head(t) + units + size / 8);
}

/* Let the fast paths write to the block that the head is in. */
static void open_block(struct recorder *t)
{
	uint64_t head = ring_head(t);

	t->ring_base = (uintptr_t)next_unit(t) - head * sizeof(struct rec_record);
	t->ring_limit = LESSER(t->ring_end, ktau_ring_block_end(&t->arena, head));
}

static void begin_gap(struct recorder *t, uint64_t now)
{
	t->fast_limit = 0;
	t->ring_limit = 0;
	t->gap_records = 0;
	t->in_gap = true;
	if (ring_head(t) < ktau_ring_extend(&t->arena, 0))
		commit(t, (struct rec_record){ .value = now, .type = REC_GAP });
}

/* Once the ring is half empty, say what was lost and enter the first @open calls again. */
static bool end_gap(struct recorder *t, uint64_t now, size_t open)
{
	uint64_t size = ktau_ring_capacity(&t->arena);

	if (t->gap_records % RECORDS_PER_WAKE == 0)
		t->woken_tail = 0;
	if (ring_used(t) > size / 2)
		request_drain(t);
	if (ring_used(t) > size / 2 || open > size / 4)
		return false;
	if (ring_head(t) + open + 1 > find_room(t, open + 1)) {
		request_drain(t);
		return false;
	}

	commit(t, (struct rec_record){ now, REC_RESUME, 0, 0,
				       t->gap_records < UINT32_MAX ? t->gap_records : UINT32_MAX });
	for (size_t i = 1; i <= open; i++)
		commit(t, (struct rec_record){ now, REC_ENTER, REC_ENTER_AGAIN, 0,
					       ktau_self.frames[i].match });
	t->in_gap = false;
	return true;
}

/* Make room for @units consecutive units, or start a gap at @now. */
static bool make_room(struct recorder *t, uint64_t now, uint64_t units, uint64_t slack)
{
	uint64_t to_end = ktau_ring_block_end(&t->arena, ring_head(t)) - ring_head(t);
	uint64_t padding = units > to_end ? to_end : 0;

	if (ring_head(t) + padding + units + slack > t->ring_end)
		renew_room(t, padding + units + slack);
	if (ring_head(t) + padding + units > t->ring_end) {
		begin_gap(t, now);
		return false;
	}
	if (padding)
		commit(t,
		       (struct rec_record){ .value = now, .type = REC_PAD, .extra = padding - 1 });
	open_block(t);
	return true;
}

/* Whether @record can go to next_unit(), with @open calls open before it. Else it is counted. */
static bool reserve_record(struct recorder *t, const struct rec_record *record, size_t open)
{
	bool leaves = record->type == REC_LEAVE || record->type == REC_FORCED;

	if ((!t->in_gap || end_gap(t, record->value, open)) &&
	    make_room(t, record->value, 1 + record->extra, leaves ? SLACK_UNITS : 0))
		return true;
	t->gap_records++;
	ktau_recorder_lose(t, LOST_TRACE_RECORDS);
	return false;
}

/* The totals of @cell that the bits of @values choose, after the boundary at @now. */
static bool put_totals(struct recorder *t, uint64_t now, uint32_t cell, uint8_t values,
		       struct ktau_reading total)
{
	const uint64_t totals[] = {
		[REC_VALUE_EXCL] = total.excl_ns,
		[REC_VALUE_INCL] = total.incl_ns,
		[REC_VALUE_NUM] = total.calls,
	};

	for (int i = REC_VALUE_EXCL; i <= REC_VALUE_NUM; i++) {
		if (!(values & 1 << i))
			continue;
		if (!make_room(t, now, 1, 0))
			return false;
		commit(t, (struct rec_record){ totals[i], REC_COUNTER, i, 0, cell });
	}
	return true;
}

/* The time in user has no cell that changes, and has risen at every boundary. */
static uint8_t user_values(const struct recorder *t)
{
	if (!t->has_kernel || !ktau_config.selected)
		return 0;
	return ktau_config.selected[KTAU_EV_USER] & ~(1 << REC_VALUE_NUM);
}

/* Counters that a gap keeps out stay dirty, and follow the first boundary after it. */
static void put_counters(struct recorder *t)
{
	uint64_t now = t->last_ns, user_ns = now - t->user_base_ns;

	if (user_values(t) && t->seq &&
	    !put_totals(t, now, KTAU_EV_USER, user_values(t),
			(struct ktau_reading){ 0, user_ns, user_ns }))
		return;
	for (; t->dirty; t->dirty = t->dirty->next_dirty) {
		if (!put_totals(t, now, t->dirty->cell, t->dirty->dirty, t->dirty->total))
			return;
		t->dirty->dirty = 0;
	}
}

/* Trace the counters as they were when the innermost call began, from its baselines. */
static void put_earlier_counters(struct recorder *t, const struct frame *frame)
{
	for (const struct cell_state *state = t->dirty; state; state = state->next_dirty) {
		uint32_t last = state->last_baseline;
		bool changed = last >= frame->first_baseline;

		if (!put_totals(t, frame->start_ns, state->cell, state->dirty,
				changed ? t->call_baselines[last].total : state->total))
			return;
	}
}

static bool put_boundary(struct recorder *t, const struct frame *frame, uint64_t now,
			 enum rec_record_type type, uint8_t flags)
{
	struct rec_record record = { now, type, flags, 0, frame->match };

	if (!reserve_record(t, &record, frame - ktau_self.frames - (type == REC_ENTER)))
		return false;
	commit(t, record);
	return true;
}

static bool is_slow(const struct recorder *t, const struct frame *frame)
{
	return t->last_ns - frame->start_ns > ktau_config.settings.slower_than_ns;
}

/* Enter, after the fact, the slow calls that are open and not yet in the trace. */
static void put_slow_enters(struct recorder *t)
{
	while (t->nr_traced < ktau_depth()) {
		const struct frame *frame = &ktau_self.frames[t->nr_traced + 1];

		if (!is_slow(t, frame))
			return;
		if (put_boundary(t, frame, frame->start_ns, REC_ENTER, 0) && frame == ktau_self.top)
			put_earlier_counters(t, frame);
		t->nr_traced++;
	}
}

static void put_slow_leave(struct recorder *t, const struct frame *frame, enum rec_record_type type)
{
	if (is_slow(t, frame))
		put_slow_enters(t);
	if (t->nr_traced < ktau_depth())
		return;
	if (put_boundary(t, frame, t->last_ns, type, 0))
		put_counters(t);
	t->nr_traced--;
}

/* Without a collector, the kernel's ring is emptied here too: at a leave, if it can wait. */
static void drain_kernel_ring(struct recorder *t, bool leaves)
{
	const struct ktau_container *c = t->container;
	uint64_t used = uatomic_read(&c->ring_head) - uatomic_read(&c->ring_tail);
	struct work work;

	if (used <= c->ring_slices / 4 * (leaves ? 2 : 3) ||
	    !uatomic_read(&ktau_process->standalone))
		return;
	ktau_work_begin(&work);
	ktau_output_traces(t);
	ktau_work_end(&work);
}

static bool may_be_fast(const struct recorder *t)
{
	return !t->in_gap && !user_values(t) && t->clock.kind == KTAU_CLOCK_CYCLES;
}

void ktau_trace_boundary(struct recorder *t, const struct frame *frame, enum rec_record_type type,
			 uint8_t flags)
{
	if (t->tracing == TRACING_SLOW) {
		if (type != REC_ENTER)
			put_slow_leave(t, frame, type);
	} else if (put_boundary(t, frame, t->last_ns, type, flags)) {
		put_counters(t);
		t->fast_limit = may_be_fast(t) ? LESSER(t->ring_limit, t->ring_end - SLACK_UNITS) : 0;
	}
	drain_kernel_ring(t, type != REC_ENTER);
}

void ktau_trace_put(struct recorder *t, struct rec_record record, const void *data, size_t bytes)
{
	struct rec_record *unit;

	record.value = t->last_ns;
	record.extra = (bytes + sizeof(record) - 1) / sizeof(record);
	if (!reserve_record(t, &record, ktau_depth()))
		return;
	unit = next_unit(t);
	unit[record.extra] = (struct rec_record){};
	memcpy(unit + 1, data, bytes);
	commit(t, record);
}

void ktau_trace_open_calls(struct recorder *t)
{
	if (t->tracing != TRACING_SLOW)
		return;
	ktau_advance(t, false);
	put_slow_enters(t);
}

void ktau_trace_break(struct recorder *t)
{
	if (t->tracing && !t->in_gap)
		begin_gap(t, t->last_ns);
	t->nr_traced = ktau_depth();
}
