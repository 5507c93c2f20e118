// SPDX-License-Identifier: MIT
/* Claiming a recorder that is not simply free: it is absent, in use, or was left half changed. */
#include <signal.h>

#include "base/sys.h"
#include "tracer/recorder.h"
#include "tracer/shares.h"
#include "tracer/trace.h"
#include "tracer/work.h"

/* No signal frame is smaller than this. */
#define SIGNAL_FRAME_BYTES	512

/* Each single store left the recorder usable, but its parts may disagree. */
void ktau_recorder_recover(struct recorder *t)
{
	const struct obj_node *node;
	struct work work;

	ktau_self.own_depth = 0;
	ktau_work_begin(&work);
	t->nr_nodes = 0;
	for_each_object(node, walk, &t->arena, OBJ_NODE)
		t->nr_nodes++;
	t->arena.head->current = ktau_self.top->node->index;
	ktau_baselines_reset(t);
	ktau_trace_break(t);
	ktau_recorder_lose(t, LOST_DROPPED_CALLS);
	ktau_work_end(&work);
}

/*
 * Whether the claimant has gone. A handler that interrupted it would be deeper on the stack by at
 * least a signal frame, or on the alternate signal stack.
 */
static bool was_abandoned(const struct recorder *t, uintptr_t frame)
{
	stack_t stack = {};

	if (frame + SIGNAL_FRAME_BYTES < t->claim)
		return false;
	ktau_own_begin();
	ktau_sys(sigaltstack, NULL, &stack);
	ktau_own_end();
	return !(stack.ss_flags & SS_ONSTACK);
}

/* False if this is a vfork() child, or the thread cannot record. */
static bool start_or_resume(void)
{
	struct recorder *t = ktau_self.recorder;
	struct work work;
	bool ours;

	ktau_work_begin(&work);
	ours = ktau_process_init();
	if (ours && t->claim == CLAIM_VFORK)
		ktau_release(t);
	else if (ours && ktau_self.recorder->claim == CLAIM_ABSENT)
		ours = ktau_recorder_start();
	ktau_work_end(&work);
	return ours;
}

struct recorder *ktau_claim_slow(uintptr_t frame, enum arena_loss loss)
{
	struct recorder *t = ktau_self.recorder;

	if (ktau_self.working)
		return NULL;
	if (ktau_self.fork_copy) {
		if (ktau_self.fork_copy->claim > CLAIM_VFORK &&
		    !was_abandoned(ktau_self.fork_copy, frame))
			return NULL;
		ktau_self.fork_copy = NULL;
	}
	if (t->claim > CLAIM_VFORK) {
		if (!was_abandoned(t, frame)) {
			if (loss != ARENA_LOSSES && !*t->off)
				ktau_recorder_lose(t, loss);
			return NULL;
		}
		ktau_recorder_recover(t);
	} else if (ktau_self.ended || !start_or_resume()) {
		if (ktau_self.ended && loss != ARENA_LOSSES)
			ktau_process_lose(loss);
		return NULL;
	}
	t = ktau_self.recorder;
	t->claim = frame;
	cmm_barrier();
	return t;
}
