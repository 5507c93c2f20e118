// SPDX-License-Identifier: MIT
/*
 * Charging what the kernel did to regions and their calls.
 *
 * All work here follows the container's change list, so a cell that has not changed costs nothing.
 */
#include <string.h>

#include "format/causes.h"
#include "kernel/container.h"
#include "tracer/memory.h"
#include "tracer/recorder.h"
#include "tracer/shares.h"
#include "tracer/table.h"

#define FIRST_BASELINES	64

/*
 * A change list may be so long that every pass over it is interrupted. That must not hold the
 * thread forever.
 */
#define MAX_PASSES	16

/* A boundary in the past leaves the changes of any more cells to the next one. */
#define MAX_SHARED_CELLS	64

/* One cell of the container, as it was read. */
struct change {
	uint32_t cell;
	struct ktau_reading total;
	uint64_t longest_ns;
};

static struct cell_state *add_cell_state(struct recorder *t, uint64_t key, uint32_t cell)
{
	struct cell_state *state = ktau_object_new(t, sizeof(*state));

	if (!state)
		return NULL;
	state->cell = cell;
	if (t->tracing && ktau_config.selected && cell < ktau_config.watch.nr_events)
		state->selected = ktau_config.selected[cell];
	ktau_object_add(t, key, &state->object);
	return state;
}

static struct obj_row *find_row(struct recorder *t, struct cell_state *state, uint32_t node)
{
	uint64_t key = ktau_object_key(OBJ_ROW, node, state->cell);
	struct obj_row *row = state->row;

	if (row && row->row.owner == node)
		return row;
	row = ktau_object_find(t, key);
	if (!row) {
		row = ktau_object_new(t, sizeof(*row));
		if (!row)
			return NULL;
		row->row.owner = node;
		row->row.cell = state->cell;
		ktau_object_add(t, key, &row->object);
	}
	state->row = row;
	return row;
}

static bool grow_baselines(struct recorder *t)
{
	uint32_t room = t->baselines_room ? 2 * t->baselines_room : FIRST_BASELINES;
	size_t bytes = room * sizeof(*t->call_baselines);
	struct object *object = ktau_arena_alloc(&t->arena, sizeof(*object) + bytes);

	if (!object)
		return false;
	if (t->baselines_room)
		memcpy(object + 1, t->call_baselines,
		       t->baselines_room * sizeof(*t->call_baselines));
	t->call_baselines = (struct call_baseline *)(object + 1);
	cmm_barrier();
	t->baselines_room = room;
	return true;
}

static void save_baseline(struct recorder *t, struct cell_state *state)
{
	if (t->baselines_end >= t->baselines_room && !grow_baselines(t)) {
		ktau_recorder_lose(t, LOST_PROFILE_ROWS);
		return;
	}
	t->call_baselines[t->baselines_end] =
		(struct call_baseline){ state, state->total, state->last_baseline };
	state->last_baseline = t->baselines_end++;
}

void ktau_baselines_merge(struct recorder *t)
{
	uint32_t kept = ktau_self.top->first_baseline, callers = ktau_self.top[-1].first_baseline;

	for (uint32_t i = kept; i < t->baselines_end; i++) {
		const struct call_baseline *baseline = &t->call_baselines[i];

		if (baseline->earlier >= callers) {
			baseline->state->last_baseline = baseline->earlier;
		} else {
			baseline->state->last_baseline = kept;
			t->call_baselines[kept++] = *baseline;
		}
	}
	t->baselines_end = kept;
}

void ktau_baselines_reset(struct recorder *t)
{
	struct cell_state *state;

	t->baselines_end = 1;
	for (struct frame *frame = ktau_self.top; frame > ktau_self.frames; frame--)
		frame->first_baseline = t->baselines_end;
	t->dirty = NULL;
	t->lap = NULL;
	for_each_object(state, walk, &t->arena, OBJ_CELL_STATE) {
		state->last_baseline = 0;
		state->dirty = 0;
		state->in_lap = false;
	}
}

static void note_counters(struct recorder *t, struct cell_state *state, struct ktau_reading gain)
{
	uint8_t changed = !!gain.excl_ns << REC_VALUE_EXCL | !!gain.incl_ns << REC_VALUE_INCL |
			  !!gain.calls << REC_VALUE_NUM;

	changed &= state->selected;
	if (changed && !state->dirty) {
		state->next_dirty = t->dirty;
		t->dirty = state;
	}
	state->dirty |= changed;
}

static struct cell_state *find_cell_state(struct recorder *t, uint32_t cell)
{
	uint64_t key = ktau_object_key(OBJ_CELL_STATE, 0, cell);

	return ktau_object_find(t, key) ?: add_cell_state(t, key, cell);
}

/* A wait's row keeps its longest sleep in place of an inclusive time; else @longest_ns is 0. */
static ALWAYS_INLINE bool charge_cell(struct recorder *t, struct cell_state *state,
				      struct ktau_reading total, uint64_t longest_ns)
{
	struct ktau_reading gain;
	struct obj_row *row;

	if (!state)
		return false;
	gain = ktau_reading_sub(total, state->total);
	if (!(gain.calls | gain.incl_ns | gain.excl_ns))
		return true;
	if (state->last_baseline < ktau_self.top->first_baseline)
		save_baseline(t, state);
	if (!state->in_lap) {
		state->lap = state->total;
		state->in_lap = true;
		state->next_in_lap = t->lap;
		t->lap = state;
	}
	if (state->selected)
		note_counters(t, state, gain);
	state->total = total;
	cmm_barrier();

	row = find_row(t, state, ktau_self.top->node->index);
	if (!row)
		return false;
	row->row.calls += gain.calls;
	row->row.incl_ns += gain.incl_ns;
	row->row.excl_ns += gain.excl_ns;
	if (longest_ns > row->row.incl_ns && gain.excl_ns > row->row.incl_ns)
		row->row.incl_ns = longest_ns < gain.excl_ns ? longest_ns : gain.excl_ns;
	return true;
}

#define for_each_changed_cell(i, c)								\
	for (uint32_t end_ = ktau_config.watch.nr_cells, left_ = end_,				\
	     i = uatomic_read(&(c)->changed); i < end_ && left_--;				\
	     i = uatomic_read(&ktau_container_cells(c)[i].next))

static ALWAYS_INLINE struct change read_cell(const struct ktau_container *c, uint32_t i)
{
	const struct ktau_cell *cell = &ktau_container_cells(c)[i];
	struct change change = {
		.cell = i,
		.total.calls = uatomic_read(&cell->calls),
		.total.excl_ns = uatomic_read(&cell->excl_ns),
	};

	if (i < ktau_config.watch.nr_events)
		change.total.incl_ns = uatomic_read(&cell->incl_ns);
	else if (i - c->first_wait < c->nr_waits)
		change.longest_ns = uatomic_read(&cell->incl_ns);
	return change;
}

/* Totals only rise, so the next pass corrects whatever an interrupted one read too early. */
static void charge_changed_cells(struct recorder *t)
{
	const struct ktau_container *c = t->container;

	for_each_changed_cell(i, c) {
		struct change change = read_cell(c, i);

		if (!charge_cell(t, find_cell_state(t, i), change.total, change.longest_ns))
			ktau_recorder_lose(t, LOST_PROFILE_ROWS);
	}
}

/* Returns whether a suspend has moved the clock. Stamps of the old one are too early. */
static bool follow_clock(struct recorder *t)
{
	uint64_t offset = uatomic_read(&t->container->clock.offset);

	if (caa_likely(offset == t->clock.offset))
		return false;
	t->clock.offset = offset;
	uatomic_set(&ktau_config.clock.offset, offset);
	return true;
}

uint64_t ktau_check_stamp(struct recorder *t, uint64_t now)
{
	if (ktau_clock_is_own_cycles(&t->clock) && ktau_clock_was_reset(&t->clock, now)) {
		t->fast_limit = 0;
		t->clock = KTAU_CLOCK_OWN;
		now = ktau_stamp(&t->clock);
	}
	return now > t->last_ns ? now : t->last_ns;
}

uint64_t ktau_charge_kernel(struct recorder *t, uint64_t now, bool late)
{
	const struct ktau_container *c = t->container;
	bool cycles = t->clock.kind == KTAU_CLOCK_CYCLES;

	if (late)
		ktau_arena_top_up(&t->arena);
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		uint64_t seq = ktau_read_begin(c), kernel_ns;

		charge_changed_cells(t);
		if (cycles && (follow_clock(t) || late))
			now = ktau_clock_cycles_ns(&t->clock);
		kernel_ns = uatomic_read(&c->last_ns);
		if (now < kernel_ns)
			now = kernel_ns;
		t->user_base_ns = uatomic_read(&c->user_base_ns);
		if (!ktau_read_retry(c, seq)) {
			t->seq = seq;
			uatomic_set(&ktau_self.hints->ack, seq);
			break;
		}
	}
	/* The next boundary has counters to write, or the kernel's ring to look at. */
	if (t->tracing && (t->dirty || c->ring_slices))
		t->fast_limit = 0;
	return now;
}

/* All that has changed since the last boundary, as of one instant. */
struct changes {
	uint64_t now;
	uint64_t kernel_ns;
	bool slept;
	size_t count;
	struct change cells[MAX_SHARED_CELLS];
};

static bool read_changes(const struct recorder *t, struct changes *all)
{
	const struct ktau_container *c = t->container;
	uint64_t seq = ktau_read_begin(c);

	all->count = 0;
	all->slept = false;
	for_each_changed_cell(i, c) {
		all->slept |= i == KTAU_EV_BLOCKED;
		if (all->count < MAX_SHARED_CELLS)
			all->cells[all->count++] = read_cell(c, i);
	}
	all->kernel_ns = uatomic_read(&c->user_base_ns) - t->user_base_ns;
	all->now = ktau_stamp(&t->clock);
	return !ktau_read_retry(c, seq);
}

/* Nothing is acknowledged, so the next boundary finds the same cells and charges the rest. */
static OUT_OF_LINE void charge_kernel_partly(struct recorder *t, uint64_t time_ns)
{
	struct changes all;
	double share;

	for (int pass = 1; !read_changes(t, &all); pass++) {
		if (pass == MAX_PASSES)
			return;
	}
	share = ktau_early_share(time_ns - t->last_ns, caa_max(all.now, time_ns) - t->last_ns,
				 all.kernel_ns, all.slept);
	for (const struct change *change = all.cells; change < all.cells + all.count; change++) {
		struct cell_state *state = find_cell_state(t, change->cell);
		struct ktau_reading total, gain;

		if (!state)
			continue;
		total = state->total;
		gain = ktau_reading_sub(change->total, total);
		total.calls += (uint64_t)(share * gain.calls + 0.5);
		total.incl_ns += (uint64_t)(share * gain.incl_ns);
		total.excl_ns += (uint64_t)(share * gain.excl_ns);
		if (!charge_cell(t, state, total, change->longest_ns))
			ktau_recorder_lose(t, LOST_PROFILE_ROWS);
	}
	t->user_base_ns += (uint64_t)(share * all.kernel_ns);
	if (t->tracing)
		t->fast_limit = 0;
}

void ktau_advance_partly(struct recorder *t, uint64_t time_ns)
{
	uint64_t now = ktau_stamp(&t->clock);

	if (time_ns >= now) {
		ktau_advance_to(t, now, false);
		return;
	}
	if (ktau_container_changed(t))
		charge_kernel_partly(t, time_ns);
	ktau_charge(t, ktau_self.top->node, time_ns);
}
