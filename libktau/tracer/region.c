// SPDX-License-Identifier: MIT
/*
 * Entering and leaving regions: the hot path.
 *
 * ktau_enter() and ktau_leave() handle the common case without calling anything, so they save no
 * registers. In every other case they jump to a general function, before they have changed anything
 * but the claim.
 */
#include <string.h>
#include <sys/mman.h>

#include "libc/libc.h"
#include "tracer/log.h"
#include "tracer/region.h"
#include "tracer/shares.h"
#include "tracer/suspended.h"
#include "tracer/trace.h"
#include "tracer/work.h"

#define MAX_DEPTH	(1 << 20)

/* Whether a boundary needs nothing but the cycle counter and, if it is traced, one unit. */
static ALWAYS_INLINE bool is_fast(const struct recorder *t)
{
	return t->arena.head->ring_head < t->fast_limit;
}

static ALWAYS_INLINE void trace(struct recorder *t, const struct frame *frame, uint64_t now,
				enum rec_record_type type, bool fast)
{
	struct arena_head *head = t->arena.head;

	if (!t->tracing)
		return;
	if (fast || is_fast(t)) {
		uint64_t at = head->ring_head;

		ktau_trace_store(t, at, now,
				 (struct rec_record){ .type = type, .arg = frame->match });
		store_release(&head->ring_head, at + 1);
	} else {
		ktau_trace_boundary(t, frame, type, 0);
	}
}

static ALWAYS_INLINE void set_top(struct recorder *t, struct frame *frame,
				  const struct obj_node *node)
{
	cmm_barrier();
	ktau_self.top = frame;
	uatomic_set(&t->arena.head->current, node->index);
}

static bool grow_frames(void)
{
	size_t count = ktau_self.last + 1 - ktau_self.frames, bytes = count * sizeof(struct frame);
	struct frame *frames;
	struct work work;

	if (count >= MAX_DEPTH)
		return false;
	ktau_work_begin(&work);
	frames = mremap(ktau_self.frames, bytes, 2 * bytes, MREMAP_MAYMOVE);
	if (frames != MAP_FAILED) {
		libc_populate(frames, 2 * bytes);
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
static struct obj_node *prepare_enter(struct recorder *t, uint32_t region)
{
	struct obj_node *node = NULL;

	if (!region)
		return NULL;
	t->skipped_ns = t->last_ns;
	if (*t->off) {
		ignore(region);
		return NULL;
	}
	if (region <= uatomic_read(&ktau_nr_regions) &&
	    (ktau_self.top != ktau_self.last || grow_frames()))
		node = ktau_node_callee(t, ktau_self.top->node, region);
	if (!node) {
		ktau_recorder_lose(t, LOST_DROPPED_CALLS);
		if (region <= uatomic_read(&ktau_nr_regions))
			ktau_trace_break(t);
		ignore(region);
		return NULL;
	}
	if (node->region->span.flags) {
		node->region->span.skipped++;
		/* It may have been throttled while a call of it was suspended. */
		if (ktau_self.resumed)
			ignore(region);
		return NULL;
	}
	t->skipped_ns = 0;
	return node;
}

static ALWAYS_INLINE void fill_frame(const struct recorder *t, struct frame *frame,
				     struct obj_node *node, uint64_t now)
{
	frame->node = node;
	frame->start_ns = now;
	frame->index = node->region->entered++;
	frame->first_baseline = t->baselines_end;
}

/* Start a call at @now, the last boundary. */
static ALWAYS_INLINE void push(struct recorder *t, struct frame *frame, struct obj_node *node,
			       uint32_t region, uint64_t now, bool fast)
{
	fill_frame(t, frame, node, now);
	frame->match = region;
	trace(t, frame, now, REC_ENTER, fast);
	set_top(t, frame, node);
}

static ALWAYS_INLINE struct obj_node *cached_callee(const struct frame *top, uint32_t region)
{
	return top->node->callees[region % NODE_CALLEES];
}

/* Whether @node is that of @region, and may simply be entered above @top. */
static ALWAYS_INLINE bool is_ready(const struct recorder *t, const struct frame *top,
				   const struct obj_node *node, uint32_t region)
{
	return caa_likely(node->row.region == region) && !node->region->span.flags && top != ktau_self.last &&
	       !uatomic_read(t->off);
}

static ALWAYS_INLINE bool is_same_fiber(const struct recorder *t, uintptr_t sp)
{
	return span_holds(&t->stack, sp);
}

/* A claim is the stack pointer of the program's call. */
static ALWAYS_INLINE void follow_fiber(struct recorder *t)
{
	if (caa_unlikely(!is_same_fiber(t, t->claim)))
		ktau_fiber_follow(t, t->claim, false);
}

/* These end the claim on @t. */

static OUT_OF_LINE void enter_claimed(uint32_t region, struct recorder *t)
{
	struct obj_node *node;

	follow_fiber(t);
	node = cached_callee(ktau_self.top, region);
	if (!is_ready(t, ktau_self.top, node, region))
		node = prepare_enter(t, region);
	if (node)
		push(t, ktau_self.top + 1, node, region, ktau_advance(t, true), false);
	ktau_release(t);
}

static OUT_OF_LINE void enter_unclaimed(uint32_t region)
{
	struct recorder *t = ktau_claim_or_lose(region ? LOST_DROPPED_CALLS : ARENA_LOSSES);

	if (t)
		enter_claimed(region, t);
}

void ktau_enter(ktau_region_t region)
{
	struct recorder *t = ktau_self.recorder;
	struct obj_node *node;
	struct frame *top;
	uint64_t now;

	if (caa_unlikely(!ktau_try_claim(t))) {
		if (ktau_config.records)
			enter_unclaimed(region);
		return;
	}
	top = ktau_self.top;
	node = cached_callee(top, region);
	if (caa_unlikely(!is_ready(t, top, node, region) || !is_fast(t) ||
			 !is_same_fiber(t, ktau_stack_address())))
		return enter_claimed(region, t);
	now = ktau_clock_cycles_ns(&t->clock);
	if (caa_unlikely(ktau_container_changed(t) || ktau_is_far(t, now)))
		return enter_claimed(region, t);
	ktau_charge(t, top->node, now);
	push(t, top + 1, node, region, now, true);
	ktau_release(t);
}

/*
 * The histogram bucket of @ns, numbered through all octaves. This has no branch: the time of a very
 * short call falls on either side of the first octave's end, which a CPU cannot predict.
 */
static ALWAYS_INLINE uint64_t bucket_of(uint64_t ns)
{
	unsigned int shift = __builtin_clzll(OCTAVE_STEPS) - __builtin_clzll(ns | OCTAVE_STEPS);

	return shift * OCTAVE_STEPS + (ns >> shift);
}

/* The part of the histogram that holds @bucket, if it is at hand; else NULL. */
static ALWAYS_INLINE struct obj_octave *cached_octave(const struct obj_region *region,
						      uint64_t bucket)
{
	struct obj_octave *octave = region->octaves[bucket / OCTAVE_STEPS % REGION_OCTAVES];

	return caa_likely(octave->octave == (uint32_t)(bucket / OCTAVE_STEPS)) ? octave : NULL;
}

/*
 * On AMD's CPUs a read of the cycle counter waits until the addresses of earlier stores are known.
 * The address of this count depends on the previous read, and would delay the next one. So each
 * call's count is deferred until the following call.
 */
static ALWAYS_INLINE void count_latency(struct recorder *t, struct obj_octave *octave,
					uint64_t bucket)
{
	struct arena_head *head = t->arena.head;
	uint64_t *deferred = head->deferred_count;

	uatomic_set(&head->deferred_count, &octave->counts[bucket % OCTAVE_STEPS]);
	cmm_barrier();
	++*deferred;
}

static ALWAYS_INLINE void count_call(struct obj_node *node, struct obj_region *region, uint64_t ns)
{
	node->row.calls++;
	if (caa_unlikely(ns < region->span.min_ns))
		region->span.min_ns = ns;
	if (caa_unlikely(ns > region->span.max_ns))
		region->span.max_ns = ns;
	region->total_ns += ns;
}

static ALWAYS_INLINE bool may_throttle(const struct obj_region *region)
{
	uint64_t calls = uatomic_read(&ktau_config.throttle_calls);

	return region->entered > calls;
}

/* How long the innermost call has run, up to the last boundary. */
static uint64_t call_ns(const struct recorder *t)
{
	const struct frame *frame = ktau_self.top;

	return t->last_ns - frame->start_ns +
	       (frame->match & FRAME_RESUMED ? ktau_call_earlier()->ran_ns : 0);
}

static ALWAYS_INLINE void remove_top(struct recorder *t, enum rec_record_type type)
{
	struct frame *frame = ktau_self.top;

	trace(t, frame, t->last_ns, type, false);
	if (t->baselines_end != frame->first_baseline)
		ktau_baselines_merge(t);
	set_top(t, frame - 1, frame[-1].node);
}

/* End the innermost call at the last boundary. */
static void pop(struct recorder *t, enum rec_record_type type)
{
	struct obj_node *node = ktau_self.top->node;
	struct obj_region *region = node->region;
	uint64_t ns = call_ns(t), bucket = bucket_of(ns);
	struct obj_octave *octave = cached_octave(region, bucket) ?:
				    ktau_octave(t, region, bucket / OCTAVE_STEPS);

	if (octave)
		count_latency(t, octave, bucket);
	count_call(node, region, ns);
	if (ns >= region->slow_threshold_ns)
		ktau_keep_slow(t, ns);
	/* Throttle only when the outermost call ends, so that a throttled region is never open. */
	if (may_throttle(region) && node->scope == node &&
	    region->total_ns / region->entered < uatomic_read(&ktau_config.throttle_ns))
		region->span.flags = REC_SPAN_THROTTLED;
	remove_top(t, type);
}

void ktau_call_pause(struct recorder *t)
{
	remove_top(t, REC_LEAVE);
}

bool ktau_call_resume(struct recorder *t, uint64_t match, uint64_t index)
{
	struct obj_node *node = cached_callee(ktau_self.top, match);
	struct frame *frame;

	if (node->row.region != (uint32_t)match)
		node = ktau_node_callee(t, ktau_self.top->node, match);
	if (!node || (ktau_self.top == ktau_self.last && !grow_frames()))
		return false;
	frame = ktau_self.top + 1;
	*frame = (struct frame){ match | FRAME_RESUMED, node, t->last_ns, index, t->baselines_end };
	if (t->tracing)
		ktau_trace_boundary(t, frame, REC_ENTER, REC_ENTER_AGAIN);
	set_top(t, frame, node);
	return true;
}

static void force_close(struct recorder *t)
{
	ktau_recorder_lose(t, LOST_FORCED_CLOSES);
	pop(t, REC_FORCED);
}

void ktau_close_calls(struct recorder *t, size_t depth)
{
	ktau_advance(t, false);
	while (ktau_depth() > depth)
		force_close(t);
}

/* Make a boundary, and close all within the innermost call of @region. False if none is to end. */
static bool unwind_to(struct recorder *t, uint32_t region)
{
	struct frame *frame = find_call(region);

	t->skipped_ns = 0;
	if (!frame)
		return false;
	if ((frame->match & ~FRAME_RESUMED) >= FRAME_IGNORED) {
		frame->match -= FRAME_IGNORED;
		return false;
	}
	ktau_close_calls(t, frame - ktau_self.frames);
	return true;
}

/*
 * The fast path of a boundary at @now and pop(). It returns false, with nothing changed, if it
 * would have to call a function.
 */
static ALWAYS_INLINE bool pop_fast(struct recorder *t, struct frame *top, uint64_t now)
{
	uint64_t ns = now - top->start_ns, bucket = bucket_of(ns);
	struct obj_region *region = top->node->region;
	struct obj_octave *octave = cached_octave(region, bucket);

	if (caa_unlikely(ktau_container_changed(t) || ktau_is_far(t, now) ||
			 t->baselines_end != top->first_baseline ||
			 !octave || ns >= region->slow_threshold_ns || may_throttle(region)))
		return false;
	count_latency(t, octave, bucket);
	count_call(top->node, region, ns);
	ktau_charge(t, top->node, now);
	trace(t, top, now, REC_LEAVE, true);
	set_top(t, top - 1, top[-1].node);
	return true;
}

/* These end the claim on @t. */

static OUT_OF_LINE void leave_stamped(uint64_t stamp, struct recorder *t)
{
	ktau_advance_to(t, stamp, false);
	pop(t, REC_LEAVE);
	ktau_release(t);
}

static OUT_OF_LINE void leave_claimed(uint32_t region, struct recorder *t)
{
	follow_fiber(t);
	if (ktau_self.top->match == region)
		return leave_stamped(ktau_stamp(&t->clock), t);
	if (unwind_to(t, region))
		pop(t, REC_LEAVE);
	ktau_release(t);
}

static OUT_OF_LINE void leave_unclaimed(uint32_t region)
{
	struct recorder *t = ktau_claim();

	if (t)
		leave_claimed(region, t);
}

void ktau_leave(ktau_region_t region)
{
	struct recorder *t = ktau_self.recorder;
	struct frame *top;
	uint64_t now;

	if (caa_unlikely(!ktau_try_claim(t))) {
		if (ktau_config.records)
			leave_unclaimed(region);
		return;
	}
	top = ktau_self.top;
	if (caa_unlikely(top->match != region || !is_fast(t) ||
			 !is_same_fiber(t, ktau_stack_address())))
		return leave_claimed(region, t);
	now = ktau_clock_cycles_ns(&t->clock);
	if (caa_unlikely(!pop_fast(t, top, now)))
		return leave_stamped(now, t);
	ktau_release(t);
}

/* End the innermost call at the last boundary, and the claim on @t. */
static OUT_OF_LINE size_t pop_shares(struct recorder *t, uint64_t *elapsed_ns,
				     struct ktau_share *out, size_t n)
{
	size_t count = ktau_list_shares(t, out, n);

	*elapsed_ns = t->last_ns - ktau_self.top->start_ns;
	pop(t, REC_LEAVE);
	ktau_release(t);
	return count;
}

size_t ktau_leave_shares(ktau_region_t region, uint64_t *elapsed_ns, struct ktau_share *out,
			 size_t n)
{
	struct recorder *t = ktau_claim();
	struct frame *top;

	*elapsed_ns = 0;
	if (caa_unlikely(!t))
		return 0;
	follow_fiber(t);
	top = ktau_self.top;
	if (caa_likely(top->match == region)) {
		uint64_t now = ktau_stamp(&t->clock);

		if (caa_unlikely(!is_fast(t) || !pop_fast(t, top, now))) {
			ktau_advance_to(t, now, false);
			return pop_shares(t, elapsed_ns, out, n);
		}
		*elapsed_ns = now - top->start_ns;
	} else if (unwind_to(t, region)) {
		return pop_shares(t, elapsed_ns, out, n);
	}
	ktau_release(t);
	return 0;
}

void ktau_leave_at(ktau_region_t region, uint64_t time_ns)
{
	struct recorder *t = ktau_claim();

	if (!t)
		return;
	follow_fiber(t);
	if (ktau_self.top->match != region)
		return leave_claimed(region, t);
	if (time_ns > t->last_ns)
		ktau_advance_partly(t, time_ns);
	pop(t, REC_LEAVE);
	ktau_release(t);
}

void ktau_unwind(ktau_region_t region)
{
	struct recorder *t = ktau_claim();

	if (!t)
		return;
	if (unwind_to(t, region))
		force_close(t);
	ktau_release(t);
}

void ktau_reopen_calls(struct recorder *t)
{
	const struct frame *innermost = ktau_self.top;

	ktau_self.top = ktau_self.frames;
	for (struct frame *frame = ktau_self.frames + 1; frame <= innermost; frame++) {
		struct obj_node *node = ktau_node_callee(t, frame[-1].node, frame->match);

		if (!node) {
			ktau_arena_lose(&t->arena, LOST_DROPPED_CALLS, innermost + 1 - frame);
			return;
		}
		fill_frame(t, frame, node, t->last_ns);
		frame->match &= ~FRAME_RESUMED;
		if (t->tracing)
			ktau_trace_boundary(t, frame, REC_ENTER, REC_ENTER_AGAIN);
		set_top(t, frame, node);
	}
}

void ktau_throttle(uint64_t calls, uint64_t mean_ns)
{
	uatomic_set(&ktau_config.throttle_ns, mean_ns);
	uatomic_set(&ktau_config.throttle_calls, mean_ns ? calls : UINT64_MAX);
}
