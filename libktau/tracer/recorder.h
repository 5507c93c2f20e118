/* SPDX-License-Identifier: MIT */
/*
 * One thread's recording.
 *
 * A recorder belongs to its thread, which changes it without a lock. To keep its own signal
 * handlers out, the thread claims the recorder for the length of each call into the library. A
 * handler that finds it claimed drops its call, and counts that. Other threads touch only the
 * arena, and the fields that the process's lock guards.
 */
#ifndef KTAU_TRACER_RECORDER_H
#define KTAU_TRACER_RECORDER_H

#include "tracer/fibers.h"
#include "tracer/process.h"
#include "tracer/work.h"

/* An open call. The first frame is the root's. */
struct frame {
	/*
	 * The region, plus FRAME_IGNORED for each ignored enter of it that has yet to leave, plus
	 * FRAME_RESUMED if the call began before its fiber was last suspended.
	 */
	uint64_t match;
	struct obj_node *node;
	uint64_t start_ns;
	uint64_t index;
	uint32_t first_baseline;		/* where its range of call_baselines starts */
};

#define FRAME_IGNORED	(1ULL << 32)
#define FRAME_RESUMED	(1ULL << 63)

struct fiber_stack {
	struct stack_span span;
	enum {
		STACK_OWN,	/* the thread's */
		STACK_GIVEN,	/* to makecontext() */
		STACK_SEEN,	/* its bounds are unknown, and @span is what was seen in use */
	} kind;
};

/* Objects by key. A key of 0 is a free slot. */
struct table {
	struct slot {
		uint64_t key;
		void *object;
	} *slots;
	uint32_t mask;
	uint32_t count;
};

/* Values of recorder.claim. Any other is the address of the claimant's stack frame. */
#define CLAIM_ABSENT	0	/* there is no recorder yet, or it is a parent's */
#define CLAIM_FREE	1
#define CLAIM_VFORK	2	/* free, unless this is a vfork() child that borrows the memory */

enum tracing {
	TRACING_OFF,
	TRACING_ALL,
	TRACING_SLOW,	/* the flight recorder: a call is written when it proves slow */
};

#define RECORDER_STATS	128

/* A ktau_quantity_t is the quantity's number, shifted above the flags that samples need. */
#define QUANTITY_SHIFT	3

/* The kernel zeroes this in a forked child, which therefore finds CLAIM_ABSENT. */
struct recorder {
	uintptr_t claim;
	const uint32_t *off;		/* not zero while the process is switched off */
	const struct ktau_container *container;	/* without kernel data, one that never changes */
	uint64_t seq;			/* of the container, at the last boundary */
	uint64_t last_ns;		/* the nodes account for all time up to here */
	struct ktau_clock clock;
	uint64_t fast_limit;		/* the fast path works below this ring head */
	struct stack_span stack;	/* and within this part of the running fiber's stack */
	uintptr_t ring_base;		/* where position 0 would lie if this block reached back to it */
	uint32_t baselines_end;
	enum tracing tracing;
	struct ktau_arena arena;

	bool has_kernel;
	bool is_fork_copy;		/* nothing is written from it */
	uint64_t dummy_count;		/* the deferred count before the first call */
	uint64_t user_base_ns;
	uint64_t skipped_ns;		/* equals @last_ns within a call that is not measured */
	struct table table;
	uint32_t nr_nodes;
	uint32_t nr_marks;
	struct call_baseline *call_baselines;
	uint32_t baselines_room;
	struct cell_state *dirty;
	struct cell_state *lap;
	struct object *mark_text;
	struct obj_traffic *traffic[KTAU_GET + 1];	/* the latest of each kind, or NULL */
	struct obj_stat *stats[RECORDER_STATS];	/* a cache, by the quantity's low bits */

	uint64_t ring_limit;		/* @ring_base holds, and records fit, below here; 0 in a gap */
	uint64_t ring_end;		/* look for room again here; one REC_GAP still fits */
	uint64_t woken_tail;		/* 1 + the tail when room was last asked for */
	uint64_t gap_records;
	bool in_gap;
	uint32_t nr_traced;		/* TRACING_SLOW: open calls that were written */

	/* Under the process's lock. */
	bool handed_over;		/* a collector writes the arena */
	bool exited;			/* the thread has ended, and waits to be written */
	struct cds_list_head link;	/* in process.threads */
};

/*
 * The thread's own variables, which only it and its signal handlers touch. Unlike the recorder,
 * they survive in a forked child.
 */
struct thread_state {
	struct recorder *recorder;	/* never NULL */
	struct frame *top;
	struct frame *last;		/* the last frame that there is room for */
	struct frame *frames;
	struct recorder *fork_copy;	/* or NULL; see lifecycle/fork_in_signal.c */
	struct ktau_hints *hints;	/* mapped only in the process of this @generation */
	uint32_t generation;
	uint32_t own_depth;		/* the nesting of ktau_own_begin() */
	uint32_t working;		/* the nesting of ktau_work_begin() */
	uint8_t destructions;
	bool ended;
	uint64_t own_since_ns;
	uint64_t own_ns;

	struct fiber_stack stack;	/* of the running fiber */
	struct suspended *resumed;	/* the earlier parts of its calls, or NULL */
	struct stack_span own_stack;	/* empty until it is first needed */
	struct suspended *own_calls;	/* those on it, while another fiber runs; or NULL */
};

/* The dynamic models may call malloc() at a thread's first use, which may be in a handler. */
extern __thread struct thread_state ktau_self HIDDEN __attribute__((tls_model("initial-exec")));

static inline size_t ktau_depth(void)
{
	return ktau_self.top - ktau_self.frames;
}

static inline struct ktau_hints *ktau_hints(void)
{
	return ktau_self.generation == ktau_process->generation ? ktau_self.hints : NULL;
}

/* claim.c: if the thread should record and cannot, this counts @loss, unless it is ARENA_LOSSES. */
struct recorder *ktau_claim_slow(uintptr_t frame, enum arena_loss loss);

/* Repair @t after a signal handler has jumped out of a call into the library. */
void ktau_recorder_recover(struct recorder *t);

static ALWAYS_INLINE uintptr_t ktau_stack_address(void)
{
	return (uintptr_t)__builtin_dwarf_cfa();
}

/* The fast path: claim the thread's recorder @t if it is CLAIM_FREE. */
static ALWAYS_INLINE bool ktau_try_claim(struct recorder *t)
{
	if (caa_unlikely(t->claim != CLAIM_FREE))
		return false;
	t->claim = ktau_stack_address();
	cmm_barrier();
	if (caa_likely(t->off))
		return true;
	/* A handler forked just before the claim, and this is the child. */
	t->claim = CLAIM_ABSENT;
	return false;
}

/* The thread's recorder, started if need be; or NULL. */
static ALWAYS_INLINE struct recorder *ktau_claim_or_lose(int loss)
{
	struct recorder *t = ktau_self.recorder;

	if (caa_likely(ktau_try_claim(t)))
		return t;
	return ktau_config.records ? ktau_claim_slow(ktau_stack_address(), loss) : NULL;
}

#define ktau_claim()	ktau_claim_or_lose(ARENA_LOSSES)

static inline void ktau_release(struct recorder *t)
{
	cmm_barrier();
	t->claim = CLAIM_FREE;
}

/* ktau_claim_or_lose(), unless the process is switched off. */
static ALWAYS_INLINE struct recorder *ktau_claim_if_on(enum arena_loss loss)
{
	struct recorder *t = ktau_claim_or_lose(loss);

	if (t && caa_unlikely(uatomic_read(t->off))) {
		ktau_release(t);
		return NULL;
	}
	return t;
}

static inline void ktau_recorder_lose(struct recorder *t, enum arena_loss cause)
{
	ktau_arena_lose(&t->arena, cause, 1);
}

/* What a thread has in place of a recorder. It is always CLAIM_ABSENT. */
struct recorder *ktau_no_recorder(void);

/* Give the thread a recorder, which is not claimed. Call it in own work. */
struct recorder *ktau_recorder_start(void);

/* Close the thread's open calls and its arena, and leave it without a recorder for good. */
struct recorder *ktau_recorder_stop(void);

void ktau_recorder_free(struct recorder *t);

/* The destructor of config.thread_key. */
void ktau_recorder_destroy(void *recorder);

/* What an enter and a leave cost here, in picoseconds. Call it in own work. */
uint64_t ktau_recorder_cost(void);

#endif /* KTAU_TRACER_RECORDER_H */
