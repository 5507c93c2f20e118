// SPDX-License-Identifier: MIT
/*
 * Suspending and resuming a thread's open calls.
 *
 * Time and kernel events are charged to the profile as they happen, so they stay with the thread
 * that ran the fiber. A call is counted where it ends, with the sum of its parts as its duration.
 */
#include <string.h>

#include "tracer/region.h"
#include "tracer/shares.h"
#include "tracer/suspended.h"
#include "tracer/table.h"

static size_t nr_earlier_shares(void)
{
	return ktau_self.top->match & FRAME_RESUMED ? ktau_call_earlier()->nr_shares : 0;
}

size_t ktau_call_max_shares(const struct recorder *t)
{
	return t->baselines_end - ktau_self.top->first_baseline + nr_earlier_shares();
}

struct ktau_share ktau_call_share(struct recorder *t, size_t i)
{
	uint32_t first = ktau_self.top->first_baseline, nr_recent = t->baselines_end - first;
	size_t nr_earlier = nr_earlier_shares();
	const struct ktau_share *earlier =
		nr_earlier ? suspended_shares(ktau_self.resumed) + ktau_call_earlier()->first_share :
			     NULL;
	const struct cell_state *state;
	struct ktau_share share;

	if (i >= nr_recent && earlier) {
		share = earlier[i - nr_recent];
		state = ktau_object_find(t, ktau_object_key(OBJ_CELL_STATE, 0, share.cell));
		return state && state->last_baseline >= first ? (struct ktau_share){} : share;
	}

	state = t->call_baselines[first + i].state;
	share = (struct ktau_share){
		state->cell, 0, ktau_reading_sub(state->total, t->call_baselines[first + i].total)
	};
	for (size_t j = 0; earlier && j < nr_earlier; j++) {
		if (earlier[j].cell == share.cell) {
			share.gain.calls += earlier[j].gain.calls;
			share.gain.incl_ns += earlier[j].gain.incl_ns;
			share.gain.excl_ns += earlier[j].gain.excl_ns;
		}
	}
	return share;
}

/* A call's shares include those of the calls within it. */
static size_t max_shares(const struct recorder *t)
{
	size_t count = 0;

	for (size_t depth = 1; depth <= ktau_depth(); depth++) {
		const struct frame *frame = &ktau_self.frames[depth];

		count += t->baselines_end - frame->first_baseline;
		if (frame->match & FRAME_RESUMED)
			count += ktau_self.resumed->calls[depth - 1].nr_shares;
	}
	return count;
}

static void save_call(struct recorder *t, struct suspended *fiber, uint32_t first_share)
{
	struct suspended_call *call = &fiber->calls[ktau_depth() - 1];
	const struct frame *frame = ktau_self.top;

	*call = (struct suspended_call){ .start_ns = frame->start_ns };
	if (frame->match & FRAME_RESUMED)
		*call = *ktau_call_earlier();
	call->match = frame->match & ~FRAME_RESUMED;
	call->index = frame->index;
	call->ran_ns += t->last_ns - frame->start_ns;
	call->first_share = first_share;
	call->nr_shares = 0;
	for (size_t i = 0; i < ktau_call_max_shares(t); i++) {
		struct ktau_share share = ktau_call_share(t, i);

		if (share.gain.calls | share.gain.incl_ns | share.gain.excl_ns)
			suspended_shares(fiber)[first_share + call->nr_shares++] = share;
	}
}

struct suspended *ktau_calls_suspend(struct recorder *t, const void *client, size_t client_bytes)
{
	struct suspended *fiber;
	uint32_t nr_shares = 0;

	fiber = ktau_fiber_alloc(sizeof(*fiber) + ktau_depth() * sizeof(*fiber->calls) +
				 client_bytes + max_shares(t) * sizeof(struct ktau_share));
	if (fiber) {
		fiber->profile = t->arena.identity.id;
		fiber->generation = ktau_process->generation;
		fiber->nr_calls = ktau_depth();
		fiber->client_bytes = client_bytes;
		if (client_bytes)
			memcpy(suspended_client(fiber), client, client_bytes);
		for (; ktau_depth(); ktau_call_pause(t)) {
			save_call(t, fiber, nr_shares);
			nr_shares += fiber->calls[ktau_depth() - 1].nr_shares;
		}
	} else {
		ktau_close_calls(t, 0);
	}
	ktau_fiber_free(ktau_self.resumed);
	ktau_self.resumed = NULL;
	return fiber;
}

/* Each thread numbers the cells of its culprits and call paths in its own way. */
static void keep_events(struct suspended *fiber, struct suspended_call *call)
{
	struct ktau_share *shares = suspended_shares(fiber) + call->first_share;
	uint32_t kept = 0;

	for (uint32_t i = 0; i < call->nr_shares; i++)
		if (shares[i].cell < ktau_config.watch.nr_events)
			shares[kept++] = shares[i];
	call->nr_shares = kept;
}

void ktau_calls_resume(struct recorder *t, struct suspended *fiber)
{
	ktau_self.resumed = fiber;
	for (uint32_t i = 0; i < fiber->nr_calls; i++) {
		struct suspended_call *call = &fiber->calls[i];

		/* A forked child starts from zero. */
		if (fiber->generation != ktau_process->generation)
			*call = (struct suspended_call){ .match = call->match, .start_ns = t->last_ns };
		if (fiber->profile != t->arena.identity.id)
			keep_events(fiber, call);
		if (!t->has_kernel)
			call->nr_shares = 0;
		if (!ktau_call_resume(t, call->match, call->index)) {
			ktau_arena_lose(&t->arena, LOST_DROPPED_CALLS, fiber->nr_calls - i);
			return;
		}
	}
}
