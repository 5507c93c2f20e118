/* SPDX-License-Identifier: MIT */
/* What the tracer keeps of fibers that do not run. See fibers.h. */
#ifndef KTAU_TRACER_SUSPENDED_H
#define KTAU_TRACER_SUSPENDED_H

#include "tracer/recorder.h"

/* What an open call had gained when its fiber was suspended. */
struct suspended_call {
	uint64_t match;		/* as in its frame */
	uint64_t index;
	uint64_t start_ns;
	uint64_t ran_ns;
	uint32_t first_share;
	uint32_t nr_shares;
};

/* One block: this, the calls from the outermost on, the hooks' calls, and the calls' shares. */
struct suspended {
	struct suspended *sides[2];	/* in the tree: lower and higher stacks */
	struct fiber_stack stack;
	const void *context;		/* that swapcontext() saved it in, or NULL */
	uint64_t profile;		/* of the thread that last ran it */
	uint32_t generation;		/* of that thread's process */
	uint32_t size_class;
	uint32_t nr_calls;
	uint32_t client_bytes;
	struct suspended_call calls[];
};

static inline void *suspended_client(struct suspended *fiber)
{
	return fiber->calls + fiber->nr_calls;
}

static inline struct ktau_share *suspended_shares(struct suspended *fiber)
{
	return (struct ktau_share *)((char *)suspended_client(fiber) + fiber->client_bytes);
}

/* fiber_store.c: the process's suspended fibers, by address. Their spans do not overlap. */

/* All the others need this lock. It fails if its holder has been left behind by a jump. */
bool ktau_fibers_lock(void);
void ktau_fibers_unlock(void);

/* This alone needs no lock. */
bool ktau_fibers_exist(void);

/* A block of at least @bytes, or NULL. To free NULL does nothing. */
struct suspended *ktau_fiber_alloc(size_t bytes);
void ktau_fiber_free(struct suspended *fiber);

void ktau_fibers_add(struct suspended *fiber);
void ktau_fibers_remove(struct suspended *fiber);

/* The fiber whose span is the last to start at or below @sp, and the next one; or NULL. */
void ktau_fibers_around(uintptr_t sp, struct suspended **below, struct suspended **above);

/* fiber_calls.c. The caller holds the claim on @t, and for the first two the lock. */

/*
 * Take the open calls off the thread at the last boundary, and keep them with a copy of @client.
 * Without memory it closes them and returns NULL.
 */
struct suspended *ktau_calls_suspend(struct recorder *t, const void *client, size_t client_bytes);

/* Open the calls of @fiber in a thread that has none. The thread owns it until the next suspend. */
void ktau_calls_resume(struct recorder *t, struct suspended *fiber);

/* The earlier part of the innermost call, whose frame has FRAME_RESUMED. */
static inline const struct suspended_call *ktau_call_earlier(void)
{
	return &ktau_self.resumed->calls[ktau_depth() - 1];
}

/* The most shares that the innermost call can have, with those of its earlier part. */
size_t ktau_call_max_shares(const struct recorder *t);

/* Share @i of those. It is zero if another share has that cell. */
struct ktau_share ktau_call_share(struct recorder *t, size_t i);

/* fibers.c: ktau_fiber_notice() for a caller that holds the claim. */
bool ktau_fiber_follow(struct recorder *t, uintptr_t sp, bool is_related);

/* The thread ends, perhaps on another stack than its own. Close the calls of both. */
void ktau_fibers_end_thread(struct recorder *t);

#endif /* KTAU_TRACER_SUSPENDED_H */
