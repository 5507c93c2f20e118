// SPDX-License-Identifier: MIT
/* A region's histogram, and its slowest calls. */
#include "tracer/memory.h"
#include "tracer/recorder.h"
#include "tracer/region.h"
#include "tracer/suspended.h"
#include "tracer/table.h"

#define FIRST_SLOW_ROWS	4

struct obj_octave ktau_no_octave = { .octave = UINT32_MAX };

struct obj_octave *ktau_octave(struct recorder *t, struct obj_region *region, uint32_t number)
{
	uint64_t key = ktau_object_key(OBJ_OCTAVE, number, region->span.region);
	struct obj_octave *octave = ktau_object_find(t, key);

	if (!octave) {
		octave = ktau_object_new(t, sizeof(*octave));
		if (!octave) {
			ktau_recorder_lose(t, LOST_PROFILE_ROWS);
			return NULL;
		}
		octave->region = region->span.region;
		octave->octave = number;
		octave->counts_at = (uintptr_t)octave->counts;
		ktau_object_add(t, key, &octave->object);
	}
	region->octaves[number % REGION_OCTAVES] = octave;
	return octave;
}

/* The link to the fastest of the calls that are kept. */
static struct obj_slow **fastest(struct obj_region *region)
{
	struct obj_slow **best = &region->slowest;

	for (struct obj_slow **link = best; *link; link = &(*link)->next) {
		if ((*link)->call.incl_ns < (*best)->call.incl_ns)
			best = link;
	}
	return best;
}

static void begin_change(struct obj_slow *slow)
{
	uatomic_set(&slow->version, slow->version | 1);
	/* Pairs with the barrier in copy_slow(). */
	cmm_smp_wmb();
}

static struct obj_slow *new_slow(struct recorder *t, uint32_t nr_rows)
{
	size_t room = FIRST_SLOW_ROWS;
	struct obj_slow *slow;

	while (room < nr_rows)
		room *= 2;
	slow = ktau_arena_alloc(&t->arena, sizeof(*slow) + room * sizeof(*slow->rows));
	if (!slow)
		return NULL;
	slow->version = 1;
	ktau_object_publish(&slow->object, OBJ_SLOW);
	return slow;
}

/* An object in which to store a slow call of @nr_rows, with its version made odd; or NULL. */
static struct obj_slow *make_place(struct recorder *t, struct obj_region *region, uint32_t nr_rows)
{
	bool full = region->slowest && region->nr_slowest >= ktau_config.settings.slowest;
	struct obj_slow **link = full ? fastest(region) : &region->slowest;
	struct obj_slow *old = *link, *slow = old;

	if (!full || old->object.size < sizeof(*old) + nr_rows * sizeof(*old->rows)) {
		slow = new_slow(t, nr_rows);
		if (!slow)
			return NULL;
		slow->next = full ? old->next : old;
		cmm_barrier();
		*link = slow;
	}
	if (full)
		begin_change(old);
	else
		region->nr_slowest++;
	return slow;
}

void ktau_keep_slow(struct recorder *t, uint64_t ns)
{
	const struct frame *frame = ktau_self.top;
	struct obj_region *region = frame->node->region;
	uint32_t nr_rows = ktau_call_max_shares(t);
	struct obj_slow *slow = make_place(t, region, nr_rows);

	if (!slow) {
		ktau_recorder_lose(t, LOST_PROFILE_ROWS);
		return;
	}
	slow->call = (struct rec_slow){ region->span.region, 0, frame->index, frame->start_ns, ns };
	if (frame->match & FRAME_RESUMED)
		slow->call.start_ns = ktau_call_earlier()->start_ns;
	slow->nr_rows = 0;
	for (uint32_t i = 0; i < nr_rows; i++) {
		struct ktau_share share = ktau_call_share(t, i);
		struct ktau_reading gain = share.gain;

		if (gain.calls | gain.incl_ns | gain.excl_ns)
			slow->rows[slow->nr_rows++] = (struct rec_row){ 0, share.cell, gain.calls,
									gain.incl_ns, gain.excl_ns };
	}
	store_release(&slow->version, slow->version + 1);
	if (region->nr_slowest >= ktau_config.settings.slowest)
		region->slow_threshold_ns = (*fastest(region))->call.incl_ns + 1;
}
