// SPDX-License-Identifier: MIT
/* The life of a thread's recorder. */
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/sys.h"
#include "kernel/device.h"
#include "tracer/memory.h"
#include "tracer/output.h"
#include "tracer/region.h"
#include "tracer/suspended.h"
#include "tracer/table.h"
#include "tracer/watch_open.h"
#include "tracer/work.h"

#define FIRST_OBJECT_BYTES	(60 << 10)
#define FIRST_FRAMES		64

/* These stand in for NULL, so that the hot paths need not test for it. Nothing writes to them. */
static const struct ktau_container no_container;
static const struct recorder no_recorder;
static struct obj_stat no_stat = { .node = UINT32_MAX };

__thread struct thread_state ktau_self = { .recorder = (struct recorder *)&no_recorder };

struct recorder *ktau_no_recorder(void)
{
	return (struct recorder *)&no_recorder;
}

static void map_container(struct recorder *t)
{
	int fd = ktau_watch_open();

	t->has_kernel = fd >= 0 && !ktau_watch_map_hints(fd) &&
			!ktau_device_map(fd, &ktau_config.watch, &t->container);
	ktau_device_close(fd);
}

void ktau_recorder_free(struct recorder *t)
{
	ktau_arena_unmap(&t->arena);
	if (t->has_kernel)
		munmap((void *)t->container, ktau_config.watch.map_bytes);
	munmap(t, sizeof(*t));
}

static void free_frames(void)
{
	struct thread_state *self = &ktau_self;

	if (self->frames)
		munmap(self->frames, (self->last + 1 - self->frames) * sizeof(*self->frames));
	self->frames = NULL;
	self->top = NULL;
	self->last = NULL;
}

/* A forked child keeps its parent's frames. */
static bool make_frames(void)
{
	struct thread_state *self = &ktau_self;

	if (self->frames)
		return true;
	self->frames = ktau_alloc_pages(FIRST_FRAMES * sizeof(*self->frames), MADV_NORMAL);
	if (!self->frames)
		return false;
	self->top = self->frames;
	self->last = self->frames + FIRST_FRAMES - 1;
	return true;
}

/* Prepare @t, whose arena is new, for the hot path. */
static bool init_recorder(struct recorder *t, const uint32_t *off)
{
	const struct ktau_settings *settings = &ktau_config.settings;

	if (!t->has_kernel)
		t->container = &no_container;
	t->off = off;
	t->clock = ktau_config.clock;
	t->last_ns = t->arena.identity.start_ns;
	t->baselines_end = 1;
	for (int i = 0; i < RECORDER_STATS; i++)
		t->stats[i] = &no_stat;
	t->arena.head->deferred_count = &t->dummy_count;
	if (settings->trace)
		t->tracing = settings->slower_than_ns ? TRACING_SLOW : TRACING_ALL;
	else if (t->clock.kind == KTAU_CLOCK_CYCLES)
		t->fast_limit = UINT64_MAX;
	if (!make_frames() || !ktau_table_init(t))
		return false;
	*ktau_self.frames = (struct frame){ .match = FRAME_IGNORED, .node = ktau_node_root(t) };
	return ktau_self.frames->node;
}

static struct ktau_arena_identity make_identity(const struct recorder *t)
{
	const struct ktau_settings *settings = &ktau_config.settings;
	struct ktau_arena_identity identity = ktau_process->arena.identity;

	identity.id = ktau_random_id();
	identity.tid = ktau_sys(gettid);
	if (settings->trace)
		identity.ring_units = settings->buffer_bytes / sizeof(struct rec_record);
	if (t->has_kernel) {
		identity.container = t->container->id;
		identity.start_ns = t->container->start_ns;
	} else if (identity.tid != identity.pid) {
		identity.start_ns = ktau_clock_now(&ktau_config.clock);
	}
	return identity;
}

static void add_to_process(struct recorder *t)
{
	struct process *process = ktau_process;

	pthread_mutex_lock(&process->lock);
	cds_list_add(&t->link, &process->threads);
	pthread_mutex_unlock(&process->lock);
}

static struct recorder *create(void)
{
	struct recorder *t = ktau_alloc_pages(sizeof(*t), MADV_WIPEONFORK);
	struct ktau_arena_identity identity;
	int fd = -1;

	if (!t)
		return NULL;
	if (ktau_config.watch.id)
		map_container(t);
	identity = make_identity(t);
	if (!ktau_arena_create(&t->arena, &identity, FIRST_OBJECT_BYTES,
			       ktau_process->handed_over ? &fd : NULL) ||
	    !init_recorder(t, &ktau_process->arena.head->off)) {
		ktau_device_close(fd);
		ktau_recorder_free(t);
		return NULL;
	}
	/* A sample of the stack then says in which node it was taken. */
	if (t->has_kernel)
		uatomic_set(&ktau_self.hints->context, (uintptr_t)&t->arena.head->current);
	else if (ktau_config.watch.id)
		ktau_recorder_lose(t, LOST_KERNEL_THREADS);
	prctl(PR_GET_NAME, t->arena.head->comm);
	t->handed_over = fd >= 0 && ktau_handover(KTAU_HANDOVER_ARENA, fd);
	return t;
}

/* Threads take turns, so that many of them need no more spare descriptors than one. */
static struct recorder *create_in_turn(void)
{
	struct recorder *t;

	pthread_mutex_lock(&ktau_process->start_lock);
	t = create();
	pthread_mutex_unlock(&ktau_process->start_lock);
	return t;
}

struct recorder *ktau_recorder_start(void)
{
	struct recorder *t = ktau_process_open() ? create_in_turn() : NULL;

	if (!t) {
		ktau_self.ended = true;
		return NULL;
	}
	t->claim = ktau_stack_address();
	ktau_self.recorder = t;
	add_to_process(t);
	pthread_setspecific(ktau_config.thread_key, t);
	ktau_reopen_calls(t);
	ktau_release(t);
	return t;
}

struct recorder *ktau_recorder_stop(void)
{
	struct recorder *t = ktau_self.recorder;

	ktau_self.ended = true;
	if (t->claim == CLAIM_ABSENT)
		return NULL;
	/* The thread is ending in a signal handler that interrupted the library. */
	if (t->claim > CLAIM_VFORK)
		ktau_recorder_recover(t);
	t->claim = ktau_stack_address();
	ktau_fibers_end_thread(t);
	ktau_self.recorder = ktau_no_recorder();
	cmm_barrier();
	t->arena.head->end_ns = t->last_ns;
	return t;
}

static void unmap_hints(void)
{
	struct ktau_hints *hints = ktau_hints();

	ktau_self.hints = NULL;
	cmm_barrier();
	if (hints)
		ktau_sys(munmap, hints, getpagesize());
}

void ktau_recorder_destroy(void *recorder)
{
	struct recorder *t;
	struct work work;

	/* Come back in the next round, after the program's own destructors. */
	if (!ktau_self.destructions++ && !pthread_setspecific(ktau_config.thread_key, recorder))
		return;
	t = ktau_recorder_stop();
	ktau_work_begin(&work);
	if (t) {
		prctl(PR_GET_NAME, t->arena.head->comm);
		ktau_output_thread(t);
	}
	free_frames();
	ktau_work_end(&work);
	unmap_hints();
}

#define COST_BATCHES	4
#define COST_PAIRS	32

static uint64_t time_pairs(void)
{
	uint64_t best = UINT64_MAX;

	for (int batch = 0; batch < COST_BATCHES; batch++) {
		uint64_t start = ktau_clock_now(&ktau_config.clock), ns;

		for (int i = 0; i < COST_PAIRS; i++) {
			ktau_enter(1);
			ktau_leave(1);
		}
		ns = ktau_clock_now(&ktau_config.clock) - start;
		best = ns < best ? ns : best;
	}
	return best * 1000 / COST_PAIRS;
}

/* The calls are timed on a scratch recorder, whose ring is large enough never to need draining. */
uint64_t ktau_recorder_cost(void)
{
	struct ktau_arena_identity identity = { .ring_units = 8 * COST_BATCHES * COST_PAIRS };
	struct recorder *t = ktau_alloc_pages(sizeof(*t), MADV_NORMAL);
	const struct thread_state self = ktau_self;
	static const uint32_t on;
	uint64_t cost_ps = 0;

	if (!t)
		return 0;
	ktau_self.frames = NULL;
	if (ktau_arena_create(&t->arena, &identity, 16 << 10, NULL) && init_recorder(t, &on) &&
	    ktau_node_callee(t, ktau_self.top->node, 1)) {
		t->claim = CLAIM_FREE;
		t->stack.bytes = UINTPTR_MAX;
		ktau_self.recorder = t;
		cost_ps = time_pairs();
	}
	free_frames();
	ktau_self = self;
	ktau_recorder_free(t);
	return cost_ps;
}
