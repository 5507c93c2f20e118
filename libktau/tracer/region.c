// SPDX-License-Identifier: MIT
/* Entering and leaving regions: the hot path. What is rare is kept out of line. */
#include <sys/mman.h>

#include "tracer/recorder.h"

#define MAX_DEPTH	(1 << 20)

#define OUT_OF_LINE	__attribute__((noinline))

static ALWAYS_INLINE void trace(struct recorder *t, const struct frame *frame, uint64_t now,
				enum rec_record_type type, uint32_t region)
{
	struct arena_head *head = t->arena.head;
	uint64_t at = head->ring_head;

	if (at + (type == REC_ENTER ? 0 : TRACE_SLACK) < t->fast_limit) {
		uint64_t *unit = (uint64_t *)&t->arena.ring[at & t->ring_mask];

		/* A struct rec_record in two stores. */
		unit[0] = now;
		unit[1] = (uint64_t)region << 32 | type;
		store_release(&head->ring_head, at + 1);
	} else if (t->tracing) {
		ktau_trace_boundary(t, frame, type, 0);
	}
}

static ALWAYS_INLINE void push(struct recorder *t, struct frame *frame)
{
	signal_fence();
	ktau_self.top = frame;
	store_once(&t->arena.head->current, frame->node->index);
}

static OUT_OF_LINE bool grow_frames(void)
{
	size_t count = ktau_self.last + 1 - ktau_self.frames, bytes = count * sizeof(struct frame);
	struct frame *frames;
	struct work work;

	if (count >= MAX_DEPTH)
		return false;
	ktau_work_begin(&work);
	frames = mremap(ktau_self.frames, bytes, 2 * bytes, MREMAP_MAYMOVE);
	if (frames != MAP_FAILED) {
		madvise(frames, 2 * bytes, MADV_POPULATE_WRITE);
		ktau_self.top = frames + count - 1;
		ktau_self.last = frames + 2 * count - 1;
		ktau_self.frames = frames;
	}
	ktau_work_end(&work);
	return frames != MAP_FAILED;
}

/* The innermost open call of @region, or NULL. */
static struct frame *find_call(uint32_t region)
{
	struct frame *frame = ktau_self.top;

	if (!ktau_node_within(frame->node, region))
		return NULL;
	while ((uint32_t)frame->match != region)
		frame--;
	return frame;
}

/* The leave of an ignored enter must not end an outer call of the same region. */
static void ignore(uint32_t region)
{
	struct frame *frame = find_call(region);

	if (frame)
		frame->match += FRAME_IGNORED;
}

/* The node to enter, with room for its frame; or NULL if the call is not to be measured. */
static OUT_OF_LINE struct obj_node *prepare_enter(struct recorder *t, uint32_t region)
{
	struct obj_node *node = NULL;

	if (!region)
		return NULL;
	t->skipped_ns = t->last_ns;
	if (*t->off) {
		ignore(region);
		return NULL;
	}
	if (region <= load_once(&ktau_nr_regions) &&
	    (ktau_self.top != ktau_self.last || grow_frames()))
		node = ktau_node_callee(t, ktau_self.top->node, region);
	if (!node) {
		ktau_recorder_lose(t, LOST_DROPPED_CALLS);
		ignore(region);
		return NULL;
	}
	if (node->region->span.flags) {
		node->region->span.skipped++;
		return NULL;
	}
	t->skipped_ns = 0;
	return node;
}

static ALWAYS_INLINE void enter(struct recorder *t, uint32_t region)
{
	const struct obj_node *caller = ktau_self.top->node;
	struct obj_node *node = caller->callee;
	struct frame *frame;
	uint64_t now;

	if (unlikely(caller->callee_region != region || load_once(t->off) ||
		     ktau_self.top == ktau_self.last || node->region->span.flags)) {
		node = prepare_enter(t, region);
		if (!node)
			return;
	}
	now = ktau_advance(t, true);
	frame = ktau_self.top + 1;
	frame->match = region;
	frame->node = node;
	frame->start_ns = now;
	frame->index = node->region->entered++;
	frame->trail = t->trail_top;
	trace(t, frame, now, REC_ENTER, region);
	push(t, frame);
}

static OUT_OF_LINE void enter_recording(uint32_t region)
{
	struct recorder *t = ktau_claim_or_lose(region ? LOST_DROPPED_CALLS : ARENA_LOSSES);

	if (likely(t)) {
		enter(t, region);
		ktau_release(t);
	}
}

void ktau_enter(ktau_region_t region)
{
	if (ktau_config.records)
		enter_recording(region);
}

static ALWAYS_INLINE void count_latency(struct recorder *t, struct obj_region *region, uint64_t ns)
{
	unsigned int shift = (63 ^ __builtin_clzll(ns | OCTAVE_STEPS)) - 4;
	unsigned int bucket = shift * OCTAVE_STEPS + (ns >> shift);
	unsigned int number = bucket / OCTAVE_STEPS;
	struct obj_octave *octave = region->octaves[number % REGION_OCTAVES];

	if (unlikely(octave->octave != number))
		octave = ktau_octave(t, region, number);
	if (likely(octave))
		octave->counts[bucket % OCTAVE_STEPS]++;
	if (unlikely(ns < region->span.min_ns))
		region->span.min_ns = ns;
	if (unlikely(ns > region->span.max_ns))
		region->span.max_ns = ns;
	region->total_ns += ns;
	if (unlikely(ns >= region->bar_ns))
		ktau_keep_slow(t, ns);
}

/* Only as the outermost call ends, so that no throttled region is ever open. */
static OUT_OF_LINE void consider_throttling(const struct obj_node *node)
{
	struct obj_region *region = node->region;

	if (node->scope == node &&
	    region->total_ns / region->entered < load_once(&ktau_config.throttle_ns))
		region->span.flags = REC_SPAN_THROTTLED;
}

/* End the innermost call at @now, the last boundary. */
static ALWAYS_INLINE void pop(struct recorder *t, uint64_t now, enum rec_record_type type)
{
	struct frame *frame = ktau_self.top;
	struct obj_node *node = frame->node;

	node->row.calls++;
	count_latency(t, node->region, now - frame->start_ns);
	if (unlikely(node->region->entered > load_once(&ktau_config.throttle_calls)))
		consider_throttling(node);
	trace(t, frame, now, type, frame->match);
	if (unlikely(t->trail_top != frame->trail))
		ktau_trail_merge(t);
	push(t, frame - 1);
}

static void close_calls(struct recorder *t, size_t depth, uint64_t now)
{
	while (ktau_depth() > depth) {
		ktau_recorder_lose(t, LOST_FORCED_CLOSES);
		pop(t, now, REC_FORCED);
	}
}

void ktau_close_calls(struct recorder *t, size_t depth)
{
	close_calls(t, depth, ktau_advance(t, false));
}

/* A leave that is not simply that of the innermost call. */
static OUT_OF_LINE void leave_slowly(struct recorder *t, uint32_t region, bool forced)
{
	struct frame *frame = find_call(region);
	uint64_t now;

	t->skipped_ns = 0;
	if (!frame)
		return;
	if (frame->match >= FRAME_IGNORED) {
		frame->match -= FRAME_IGNORED;
		return;
	}
	now = ktau_advance(t, false);
	close_calls(t, frame - ktau_self.frames - forced, now);
	if (!forced)
		pop(t, now, REC_LEAVE);
}

static OUT_OF_LINE void leave_recording(uint32_t region)
{
	struct recorder *t = ktau_claim();

	if (unlikely(!t))
		return;
	if (likely(ktau_self.top->match == region))
		pop(t, ktau_advance(t, false), REC_LEAVE);
	else
		leave_slowly(t, region, false);
	ktau_release(t);
}

void ktau_leave(ktau_region_t region)
{
	if (ktau_config.records)
		leave_recording(region);
}

void ktau_unwind(ktau_region_t region)
{
	struct recorder *t = ktau_claim();

	if (t) {
		leave_slowly(t, region, true);
		ktau_release(t);
	}
}

void ktau_reopen_calls(struct recorder *t)
{
	const struct frame *innermost = ktau_self.top;

	ktau_self.top = ktau_self.frames;
	for (struct frame *frame = ktau_self.frames + 1; frame <= innermost; frame++) {
		frame->node = ktau_node_callee(t, frame[-1].node, frame->match);
		if (!frame->node) {
			ktau_arena_lose(&t->arena, LOST_DROPPED_CALLS, innermost + 1 - frame);
			return;
		}
		frame->start_ns = t->last_ns;
		frame->index = frame->node->region->entered++;
		frame->trail = t->trail_top;
		if (t->tracing)
			ktau_trace_boundary(t, frame, REC_ENTER, REC_ENTER_AGAIN);
		push(t, frame);
	}
}

void ktau_throttle(uint64_t calls, uint64_t mean_ns)
{
	store_once(&ktau_config.throttle_ns, mean_ns);
	store_once(&ktau_config.throttle_calls, mean_ns ? calls : UINT64_MAX);
}
