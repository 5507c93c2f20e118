// SPDX-License-Identifier: MIT
/* The arena of the process, and the calls that concern all its threads. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "collect/watch.h"
#include "kernel/device.h"
#include "tracer/log.h"
#include "tracer/memory.h"
#include "tracer/output.h"
#include "tracer/shares.h"
#include "tracer/trace.h"
#include "tracer/watch_open.h"
#include "tracer/work.h"

#define FIRST_OBJECT_BYTES	(12 << 10)

/* Nothing calls the constructor, so without this reference a static link would leave it out. */
static __attribute__((used)) void (*const constructor)(int, char **) = ktau_start;

/* ktau_process points here until the constructor has run. */
static struct process early_process;

struct process *ktau_process = &early_process;
struct config ktau_config = { .throttle_calls = UINT64_MAX };

bool ktau_process_init(void)
{
	static uint32_t generations;
	struct process *process = ktau_process;

	if (load_acquire(&process->generation))
		return process->pid == getpid();

	pthread_mutex_lock(&process->lock);
	if (!process->generation) {
		ktau_config.made_watch = false;
		CDS_INIT_LIST_HEAD(&process->threads);
		process->pid = getpid();
		process->start_ns = ktau_clock_now(&ktau_config.clock);
		process->standalone = !ktau_config.settings.collector;
		store_release(&process->generation, ++generations);
	}
	pthread_mutex_unlock(&process->lock);
	/* A forked child has only this thread, and does not inherit its time in own work. */
	ktau_self.own_ns = 0;
	return true;
}

void ktau_process_note_clock(void)
{
	struct rec_clock *clocks = ktau_process->arena.head->clocks;

	if (!ktau_config.watch.id)
		clocks[!!clocks->time_ns] = ktau_clock_instant(&ktau_config.clock);
}

static void create_arena(struct process *process)
{
	static uint64_t cost_ps;
	struct ktau_arena_identity identity = {
		.id = ktau_random_id(),
		.watch = ktau_config.watch.id,
		.start_ns = process->start_ns,
		.pid = process->pid,
		.tid = process->pid,
		.clock = ktau_config.clock,
	};
	struct arena_head *head;
	int fd = -1;

	identity.process = identity.id;
	if (!ktau_arena_create(&process->arena, &identity, FIRST_OBJECT_BYTES,
			       process->standalone ? NULL : &fd))
		return;
	cost_ps = cost_ps ?: ktau_recorder_cost();
	head = process->arena.head;
	head->cost_ps = cost_ps;
	head->off = ktau_config.off ? ARENA_OFF : 0;
	head->switched_off = ktau_config.off;
	memcpy(head->program, ktau_config.program, sizeof(head->program));
	ktau_process_note_clock();

	pthread_mutex_lock(&process->names_lock);
	ktau_log_inherit();
	store_release(&process->has_arena, true);
	pthread_mutex_unlock(&process->names_lock);
	process->handed_over = fd >= 0 && ktau_handover(KTAU_HANDOVER_ARENA, fd);
}

/* A forked child has no control page yet, and would be charged for handing its arena over. */
static void map_control_page(void)
{
	int fd = ktau_hints() ? -1 : ktau_watch_open();

	if (fd >= 0)
		ktau_watch_map_hints(fd);
	ktau_device_close(fd);
}

bool ktau_process_open(void)
{
	struct process *process = ktau_process;

	if (!ktau_config.records || !ktau_process_init())
		return false;
	if (!load_acquire(&process->has_arena))
		map_control_page();
	pthread_mutex_lock(&process->lock);
	if (!process->has_arena && !process->ended)
		create_arena(process);
	pthread_mutex_unlock(&process->lock);
	return process->has_arena && !(uatomic_read(&process->arena.head->off) & ~ARENA_OFF);
}

void ktau_process_lose(enum arena_loss cause)
{
	if (load_acquire(&ktau_process->has_arena))
		ktau_arena_lose(&ktau_process->arena, cause, 1);
}

bool ktau_process_ready(void)
{
	struct work work;
	bool opened;

	if (!ktau_config.records || ktau_self.working)
		return false;
	if (load_acquire(&ktau_process->has_arena))
		return true;
	ktau_work_begin(&work);
	opened = ktau_process_open();
	ktau_work_end(&work);
	return opened;
}

static void trace_control(int on)
{
	struct recorder *t = ktau_claim();

	if (!t)
		return;
	if (t->tracing == TRACING_ALL) {
		ktau_advance(t, false);
		ktau_trace_put(t, (struct rec_record){ .type = REC_CONTROL, .arg = on }, "", 0);
	}
	ktau_release(t);
}

int ktau_control(int on)
{
	bool was_on;

	if (!ktau_process_ready())
		return 0;
	uatomic_set(&ktau_config.off, !on);
	was_on = ktau_arena_control(&ktau_process->arena, on);
	if (was_on != !!on)
		trace_control(!!on);
	return was_on;
}

int ktau_flush(void)
{
	struct recorder *t;
	struct work work;
	int err = 0;

	if (!ktau_process_ready())
		return 0;
	t = ktau_claim();
	if (t)
		ktau_trace_open_calls(t);
	ktau_work_begin(&work);
	if (ktau_process_init()) {
		ktau_handover(KTAU_HANDOVER_FLUSH, -1);
		err = ktau_output_all(false);
	}
	ktau_work_end(&work);
	if (t)
		ktau_release(t);
	return err;
}

void ktau_set_rank(int rank)
{
	if (ktau_process_ready())
		uatomic_set(&ktau_process->arena.head->rank, rank);
}

unsigned int ktau_status(void)
{
	const struct process *process = ktau_process;
	unsigned int status = ktau_config.status;
	uint32_t off;

	if (caa_unlikely(!ktau_config.records))
		return 0;
	off = caa_likely(load_acquire(&process->has_arena)) ?
	      uatomic_read(&process->arena.head->off) : ktau_config.off;
	if (off)
		status |= KTAU_STATUS_OFF;
	if (caa_unlikely(ktau_self.own_depth))
		status |= KTAU_STATUS_OWN_WORK;
	return status;
}

uint64_t ktau_now(void)
{
	const struct ktau_clock *clock = &ktau_config.clock;

	if (!ktau_config.records)
		return 0;
	return ktau_clock_is_own_cycles(clock) ? ktau_clock_now(clock) : ktau_stamp(clock);
}

const char *ktau_run_directory(void)
{
	return ktau_config.records ? ktau_config.run.dir : NULL;
}
