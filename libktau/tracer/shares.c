// SPDX-License-Identifier: MIT
/*
 * Sharing out what the kernel did among regions and their calls.
 *
 * All work here follows the container's change list, so it costs nothing for a
 * cell that stayed as it was.
 */
#include <string.h>

#include "tracer/recorder.h"

#define FIRST_TRAIL	64

/* A list so long that each pass over it is interrupted must not hold the thread for ever. */
#define MAX_PASSES	16

static struct seen *add_seen(struct recorder *t, uint64_t key, uint32_t cell)
{
	struct seen *seen = ktau_new(t, sizeof(*seen));

	if (!seen)
		return NULL;
	seen->cell = cell;
	if (t->tracing && ktau_config.selected && cell < ktau_config.watch.nr_events)
		seen->selected = ktau_config.selected[cell];
	ktau_add(t, key, &seen->object);
	return seen;
}

static struct obj_row *find_row(struct recorder *t, struct seen *seen, uint32_t node)
{
	uint64_t key = ktau_key(OBJ_ROW, node, seen->cell);
	struct obj_row *row = seen->row;

	if (row && row->row.owner == node)
		return row;
	row = ktau_find(t, key);
	if (!row) {
		row = ktau_new(t, sizeof(*row));
		if (!row)
			return NULL;
		row->row.owner = node;
		row->row.cell = seen->cell;
		ktau_add(t, key, &row->object);
	}
	seen->row = row;
	return row;
}

static bool grow_trail(struct recorder *t)
{
	uint32_t room = t->trail_room ? 2 * t->trail_room : FIRST_TRAIL;
	struct object *object = ktau_object_new(&t->arena,
						sizeof(*object) + room * sizeof(*t->trail));

	if (!object)
		return false;
	if (t->trail_room)
		memcpy(object + 1, t->trail, t->trail_room * sizeof(*t->trail));
	t->trail = (struct saved *)(object + 1);
	cmm_barrier();
	t->trail_room = room;
	return true;
}

static void save(struct recorder *t, struct seen *seen)
{
	if (t->trail_top >= t->trail_room && !grow_trail(t)) {
		ktau_recorder_lose(t, LOST_PROFILE_ROWS);
		return;
	}
	t->trail[t->trail_top] = (struct saved){ seen, seen->total, seen->saved };
	seen->saved = t->trail_top++;
}

void ktau_trail_merge(struct recorder *t)
{
	uint32_t kept = ktau_self.top->trail, callers = ktau_self.top[-1].trail;

	for (uint32_t i = kept; i < t->trail_top; i++) {
		const struct saved *saved = &t->trail[i];

		if (saved->earlier >= callers) {
			saved->seen->saved = saved->earlier;
		} else {
			saved->seen->saved = kept;
			t->trail[kept++] = *saved;
		}
	}
	t->trail_top = kept;
}

void ktau_trail_reset(struct recorder *t)
{
	struct seen *seen;

	t->trail_top = 1;
	for (struct frame *frame = ktau_self.top; frame > ktau_self.frames; frame--)
		frame->trail = t->trail_top;
	t->dirty = NULL;
	t->lap = NULL;
	for_each_object(seen, walk, &t->arena, OBJ_SEEN) {
		seen->saved = 0;
		seen->dirty = 0;
		seen->in_lap = false;
	}
}

static void note_counters(struct recorder *t, struct seen *seen, struct ktau_reading gain)
{
	uint8_t changed = !!gain.excl_ns << REC_VALUE_EXCL | !!gain.incl_ns << REC_VALUE_INCL |
			  !!gain.calls << REC_VALUE_NUM;

	changed &= seen->selected;
	if (changed && !seen->dirty) {
		seen->next_dirty = t->dirty;
		t->dirty = seen;
	}
	seen->dirty |= changed;
}

static bool absorb_cell(struct recorder *t, uint32_t cell, struct ktau_reading total)
{
	uint64_t key = ktau_key(OBJ_SEEN, 0, cell);
	struct seen *seen = ktau_find(t, key) ?: add_seen(t, key, cell);
	struct ktau_reading gain;
	struct obj_row *row;

	if (!seen)
		return false;
	gain = ktau_since(total, seen->total);
	if (!(gain.calls | gain.incl_ns | gain.excl_ns))
		return true;
	if (seen->saved < ktau_self.top->trail)
		save(t, seen);
	if (!seen->in_lap) {
		seen->lap = seen->total;
		seen->in_lap = true;
		seen->next_in_lap = t->lap;
		t->lap = seen;
	}
	if (seen->selected)
		note_counters(t, seen, gain);
	seen->total = total;
	cmm_barrier();

	row = find_row(t, seen, ktau_self.top->node->index);
	if (!row)
		return false;
	row->row.calls += gain.calls;
	row->row.incl_ns += gain.incl_ns;
	row->row.excl_ns += gain.excl_ns;
	return true;
}

/* Totals only rise, so what an interrupted pass read too early is made good by the next. */
static void absorb_changes(struct recorder *t)
{
	const struct ktau_container *c = t->container;
	const struct ktau_cell *cells = (const void *)((const char *)c + c->cells_offset);
	uint32_t nr_cells = ktau_config.watch.nr_cells, left = nr_cells;

	for (uint32_t i = uatomic_read(&c->changed); i < nr_cells && left--;
	     i = uatomic_read(&cells[i].next)) {
		struct ktau_reading total = {
			.calls = uatomic_read(&cells[i].calls),
			.excl_ns = uatomic_read(&cells[i].excl_ns),
		};

		if (i < ktau_config.watch.nr_events)
			total.incl_ns = uatomic_read(&cells[i].incl_ns);
		if (!absorb_cell(t, i, total))
			ktau_recorder_lose(t, LOST_PROFILE_ROWS);
	}
}

uint64_t ktau_absorb(struct recorder *t, uint64_t now, bool late)
{
	const struct ktau_container *c = t->container;
	bool cycles = t->clock.kind == KTAU_CLOCK_CYCLES;

	if (late)
		ktau_arena_top_up(&t->arena);
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		uint64_t seq = uatomic_read(&c->seq), kernel_ns;

		cmm_barrier();
		absorb_changes(t);
		if (cycles && late)
			now = ktau_clock_cycles_ns(&t->clock);
		kernel_ns = uatomic_read(&c->last_ns);
		if (now < kernel_ns)
			now = kernel_ns;
		t->user_base_ns = uatomic_read(&c->user_base_ns);
		cmm_barrier();
		if (uatomic_read(&c->seq) == seq) {
			t->seq = seq;
			uatomic_set(&ktau_self.hints->ack, seq);
			break;
		}
	}
	/* The next boundary has counters to write, or the kernel's ring to look at. */
	if (t->tracing && (t->dirty || c->ring_slices))
		t->quick_limit = 0;
	return now;
}

/* Store the innermost call's shares of the cells that are @built_in, or of the others. */
static size_t list_shares(const struct recorder *t, bool built_in, struct ktau_share *out,
			  size_t count, size_t n)
{
	for (uint32_t i = ktau_self.top->trail; i < t->trail_top; i++) {
		const struct seen *seen = t->trail[i].seen;

		if ((seen->cell < KTAU_EV_FIRST_SYSCALL) != built_in)
			continue;
		if (count < n)
			out[count] = (struct ktau_share){ seen->cell, 0,
							  ktau_since(seen->total,
								     t->trail[i].total) };
		count++;
	}
	return count;
}

size_t ktau_list_shares(const struct recorder *t, struct ktau_share *out, size_t n)
{
	if (t->trail_top == ktau_self.top->trail)
		return 0;
	return list_shares(t, false, out, list_shares(t, true, out, 0, n), n);
}

size_t ktau_call_shares(uint64_t *elapsed_ns, struct ktau_share *out, size_t n)
{
	struct recorder *t = ktau_claim();
	size_t count = 0;

	*elapsed_ns = 0;
	if (!t)
		return 0;
	if (ktau_depth() && t->skipped_ns != t->last_ns) {
		*elapsed_ns = ktau_advance(t, false) - ktau_self.top->start_ns;
		count = ktau_list_shares(t, out, n);
	}
	ktau_release(t);
	return count;
}

size_t ktau_lap_shares(uint64_t *now_ns, struct ktau_share *out, size_t n)
{
	struct recorder *t = ktau_claim();
	size_t count = 0;

	*now_ns = 0;
	if (!t)
		return 0;
	*now_ns = ktau_advance(t, false);
	for (; t->lap && count < n; t->lap = t->lap->next_in_lap) {
		struct seen *seen = t->lap;

		out[count++] = (struct ktau_share){ seen->cell, 0,
						    ktau_since(seen->total, seen->lap) };
		seen->in_lap = false;
	}
	ktau_release(t);
	return count;
}
