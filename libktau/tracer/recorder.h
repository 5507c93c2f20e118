/* SPDX-License-Identifier: MIT */
/*
 * One thread's recording.
 *
 * A thread claims its recorder for the length of each call, and only then
 * changes it. A signal handler that finds it claimed drops its call. Other
 * threads touch only the arena, and the fields that the process's lock covers.
 */
#ifndef KTAU_TRACER_RECORDER_H
#define KTAU_TRACER_RECORDER_H

#include "base/clock.h"
#include "base/hash.h"
#include "tracer/process.h"

/* An open call. The first frame is the root's. */
struct frame {
	/* The region, plus FRAME_IGNORED for each ignored enter of it that has yet to leave. */
	uint64_t match;
	struct obj_node *node;
	uint64_t start_ns;
	uint64_t index;
	uint32_t first_baseline;		/* where its part of the trail starts */
};

#define FRAME_IGNORED	(1ULL << 32)

/* A cell of the container that has changed at least once. */
struct cell_state {
	struct object object;
	struct ktau_reading total;	/* as of the last boundary */
	struct ktau_reading lap;	/* the total when the lap began, if @in_lap */
	struct obj_row *row;		/* that it was last added to */
	struct cell_state *next_dirty;
	struct cell_state *next_in_lap;
	uint32_t cell;
	uint32_t last_baseline;			/* its latest place in the trail, or 0 */
	uint8_t selected;		/* a bit by enum rec_value */
	uint8_t dirty;			/* those that changed since the trace last gave them */
	bool in_lap;
};

/*
 * The trail holds, for each open call, the totals that cells had when it began:
 * but only of cells that changed while it was innermost, or in its ended callees.
 */
struct call_baseline {
	struct cell_state *state;
	struct ktau_reading total;
	uint32_t earlier;	/* the cell's place in an outer call's part, or 0 */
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

/* The kernel zeroes this in a forked child, which so finds CLAIM_ABSENT. */
struct recorder {
	uintptr_t claim;
	const uint32_t *off;		/* not zero while the process is switched off */
	const struct ktau_container *container;	/* without kernel data, one that never changes */
	uint64_t seq;			/* of the container, at the last boundary */
	uint64_t last_ns;		/* the nodes account for all time up to here */
	struct ktau_clock clock;
	uint64_t fast_limit;		/* boundaries take the quick path below this ring head */
	uint64_t ring_mask;
	uint32_t baselines_end;
	enum tracing tracing;
	struct ktau_arena arena;

	bool has_kernel;
	bool is_fork_copy;		/* nothing is written from it */
	uint64_t dummy_count;		/* is owed before the first call */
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

	uint64_t ring_limit;		/* records fit in a row below here; 0 in a gap */
	uint64_t ring_end;		/* records fit below here, and then one REC_GAP */
	uint64_t woken_tail;		/* 1 + the tail when room was last asked for */
	uint64_t gap_records;
	bool in_gap;
	uint32_t nr_traced;		/* TRACING_SLOW: open calls that were written */

	/* Under the process's lock. */
	bool handed_over;			/* a collector writes the arena */
	bool exited;			/* the thread has ended, and waits to be written */
	struct cds_list_head link;	/* in process.threads */
};

/* What a forked child keeps of the thread. */
struct thread_state {
	struct recorder *recorder;	/* never NULL */
	struct frame *top;
	struct frame *last;		/* that has room */
	struct frame *frames;
	struct recorder *fork_copy;	/* while a call that a fork interrupted may go on */
	struct ktau_hints *hints;	/* mapped only in the process of this @generation */
	uint32_t generation;
	uint32_t own_depth;		/* of all own work, */
	uint32_t working;		/* and of libktau's */
	uint8_t destructions;
	bool ended;
	uint64_t own_since_ns;
	uint64_t own_ns;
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

/* recorder.c */

/* @loss, unless it is ARENA_LOSSES, is counted if the thread should record and cannot. */
struct recorder *ktau_claim_slow(uintptr_t frame, enum arena_loss loss);

static ALWAYS_INLINE uintptr_t ktau_stack_address(void)
{
	return (uintptr_t)__builtin_dwarf_cfa();
}

/* Claim the thread's recorder @t, if it is simply free. */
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

/* Give the thread a recorder, claimed by no one, within own work. */
struct recorder *ktau_recorder_start(void);

/* Close the thread's open calls and its arena, and leave it without a recorder for good. */
struct recorder *ktau_recorder_stop(void);

void ktau_recorder_free(struct recorder *t);

/* The destructor of config.thread_key. */
void ktau_recorder_destroy(void *recorder);

/* What an enter and a leave cost here, in picoseconds. Needs own work. */
uint64_t ktau_recorder_cost(void);

/* understudy.c: before a fork, after it in the child, and after it in both. */

struct fork_copy *ktau_fork_copy_prepare(void);
void ktau_fork_copy_install(const struct fork_copy *copy);
void ktau_fork_copy_free(struct fork_copy *copy);

/* table.c */

static inline uint64_t ktau_object_key(enum object_type type, uint32_t high, uint32_t low)
{
	return (uint64_t)type << 60 | (uint64_t)high << 32 | low;
}

/* The key of an object that is found by a text. Those that collide make another @attempt. */
static inline uint64_t ktau_object_text_key(enum object_type type, uint64_t hash, uint32_t attempt)
{
	return ktau_object_key(type, hash >> 36, hash + attempt);
}

/* The slot that has @key, or the free one where it would go. */
static inline struct slot *ktau_table_slot(const struct table *table, uint64_t key)
{
	uint32_t i = (key ^ key >> 29) * HASH_GOLDEN_RATIO >> 36;

	while (table->slots[i & table->mask].key != key && table->slots[i & table->mask].key)
		i++;
	return &table->slots[i & table->mask];
}

static inline void *ktau_object_find(const struct recorder *t, uint64_t key)
{
	const struct slot *slot = ktau_table_slot(&t->table, key);

	return slot->key ? slot->object : NULL;
}

bool ktau_table_init(struct recorder *t);

/* A zeroed object with room in the table, or NULL. Fill it in, and then ktau_object_add() it. */
void *ktau_object_new(struct recorder *t, size_t bytes);
void ktau_object_add(struct recorder *t, uint64_t key, struct object *object);

/* shares.c */

/*
 * Add what the kernel did since the last boundary to the innermost call. Returns
 * a time up to which that is all: one from before this work, or if @late after.
 */
uint64_t ktau_charge_kernel(struct recorder *t, uint64_t now, bool late);

/* ktau_call_shares(), as of the last boundary. */
size_t ktau_list_shares(const struct recorder *t, struct ktau_share *out, size_t n);

/* The innermost call ends: its part of the trail joins its caller's. */
void ktau_baselines_merge(struct recorder *t);
void ktau_baselines_reset(struct recorder *t);

static inline struct ktau_reading ktau_reading_sub(struct ktau_reading now,
						   struct ktau_reading then)
{
	return (struct ktau_reading){ now.calls - then.calls, now.incl_ns - then.incl_ns,
				      now.excl_ns - then.excl_ns };
}

/* The time on a clock that may need a system call. */
uint64_t ktau_quiet_now(const struct ktau_clock *clock);

static inline uint64_t ktau_stamp(const struct ktau_clock *clock)
{
	return caa_likely(clock->kind == KTAU_CLOCK_CYCLES) ? ktau_clock_cycles_ns(clock) :
							  ktau_quiet_now(clock);
}

/* Whether the container has changed since the last boundary. Ask after reading the clock. */
static ALWAYS_INLINE bool ktau_container_changed(const struct recorder *t)
{
	cmm_barrier();
	return uatomic_read(&t->container->seq) != t->seq;
}

/* Make @now the last boundary, and give the time since the one before to @node. */
static ALWAYS_INLINE void ktau_charge(struct recorder *t, struct obj_node *node, uint64_t now)
{
	uint64_t ns = now - t->last_ns;

	/* In this order, a jump out of a handler cannot count the time twice. */
	t->last_ns = now;
	cmm_barrier();
	node->row.self_ns += ns;
}

/* A boundary: charge all up to the stamp @now to the innermost call, and return the time. */
static ALWAYS_INLINE uint64_t ktau_advance_to(struct recorder *t, uint64_t now, bool late)
{
	if (caa_unlikely(ktau_container_changed(t)))
		now = ktau_charge_kernel(t, now, late);
	if (caa_unlikely(now < t->last_ns))
		now = t->last_ns;
	ktau_charge(t, ktau_self.top->node, now);
	return now;
}

static ALWAYS_INLINE uint64_t ktau_advance(struct recorder *t, bool late)
{
	return ktau_advance_to(t, ktau_stamp(&t->clock), late);
}

/* paths.c */

struct obj_node *ktau_node_root(struct recorder *t);

/* The node for a call of @region from @caller, which remembers it; or NULL. */
struct obj_node *ktau_node_callee(struct recorder *t, struct obj_node *caller, uint32_t region);

/* Whether @region is open at @node. */
bool ktau_node_within(const struct obj_node *node, uint32_t region);

/* latency.c */

/* The histogram's part for @octave, or NULL. */
struct obj_octave *ktau_octave(struct recorder *t, struct obj_region *region, uint32_t octave);
extern struct obj_octave ktau_no_octave HIDDEN;

/* The innermost call, which took @ns, is one of its region's slowest. */
void ktau_keep_slow(struct recorder *t, uint64_t ns);

/* region.c */

/* Close open calls as forced, down to @depth. */
void ktau_close_calls(struct recorder *t, size_t depth);

/* In a forked child: the frames are the parent's, and @t is new. Enter them again. */
void ktau_reopen_calls(struct recorder *t);

/* values.c */

extern struct obj_stat ktau_no_stat HIDDEN;

#endif /* KTAU_TRACER_RECORDER_H */
