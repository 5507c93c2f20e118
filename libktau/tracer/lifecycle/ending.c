// SPDX-License-Identifier: MIT
/* How a recording follows its process through fork, exec and exit. */
#include <fcntl.h>
#include <stdio.h>

#include "base/seccomp.h"
#include "base/signals.h"
#include "kernel/device.h"
#include "tracer/held.h"
#include "tracer/lifecycle/child.h"
#include "tracer/lifecycle/ending.h"
#include "tracer/lifecycle/internal.h"
#include "tracer/lifecycle/sandbox.h"
#include "tracer/log.h"
#include "tracer/output.h"
#include "tracer/trace.h"
#include "tracer/watch_open.h"
#include "tracer/work.h"

/* With no collector, take the totals of ended threads out of the kernel this often. */
#define SPAWNS_PER_DRAIN	64

/* The forking thread's state, from the first handler of fork() to the last. */
static __thread struct {
	int fd;		/* with no collector, keeps the watch alive until the child holds it */
	bool closed;	/* the collector or a sandbox leaves the child nothing to record for */
	struct fork_copy *copy;
} forking __attribute__((tls_model("initial-exec"))) = { .fd = -1 };

static bool writes_kernel_data(void)
{
	return ktau_config.watch.id && uatomic_read(&ktau_process->standalone) &&
	       load_acquire(&ktau_process->has_arena);
}

void ktau_spawning(void)
{
	struct work work;

	if (!writes_kernel_data() || ktau_self.working ||
	    uatomic_add_return(&ktau_process->spawned, 1) % SPAWNS_PER_DRAIN)
		return;
	ktau_work_begin(&work);
	if (ktau_process_init())
		ktau_output_traces(NULL);
	ktau_work_end(&work);
}

/* Without a watch, only these two messages tell a collector that a daemon is left running. */
static void announce_fork(enum ktau_handover_type type)
{
	struct work work;

	if (!ktau_config.records || ktau_config.watch.id || !ktau_config.settings.collector ||
	    forking.closed)
		return;
	ktau_work_begin(&work);
	ktau_handover(type, -1);
	ktau_work_end(&work);
}

static void prepare_confined_child(void)
{
	struct work work;
	bool can_record;

	if (!ktau_config.records || forking.closed || !(ktau_held_any() || ktau_filters_entry()))
		return;
	ktau_work_begin(&work);
	ktau_output_share();
	can_record = ktau_sandbox_lets_child_record();
	ktau_work_end(&work);
	if (!can_record) {
		ktau_lose("sandboxed_processes", 1);
		forking.closed = true;
	}
}

void ktau_fork_prepare(void)
{
	bool interrupted = ktau_self.recorder->claim > CLAIM_VFORK;
	struct work work;

	/* If a collector has switched recording off, that holds for the child too. */
	if (load_acquire(&ktau_process->has_arena)) {
		uint32_t off = uatomic_read(&ktau_process->arena.head->off);

		uatomic_set(&ktau_config.off, off & ARENA_OFF);
		forking.closed = off & ARENA_CLOSED;
	}
	prepare_confined_child();
	announce_fork(KTAU_HANDOVER_FORKING);
	if (!interrupted && !writes_kernel_data())
		return;
	ktau_spawning();
	ktau_work_begin(&work);
	if (writes_kernel_data())
		forking.fd = ktau_watch_open();
	if (interrupted)
		forking.copy = ktau_fork_copy_prepare();
	ktau_work_end(&work);
}

void ktau_fork_done(void)
{
	ktau_own_begin();
	ktau_device_close(forking.fd);
	ktau_fork_copy_free(forking.copy);
	forking.fd = -1;
	forking.copy = NULL;
	ktau_own_end();
}

/* Under a collector, a child with no open call may never need a recorder. */
static bool start_child(void)
{
	if (ktau_self.ended || ktau_self.fork_copy || !(ktau_process->standalone || ktau_depth()))
		return false;
	return ktau_recorder_start();
}

void ktau_fork_child(void)
{
	struct work work;

	if (!ktau_config.records)
		return;
	ktau_work_begin(&work);
	if (forking.copy)
		ktau_fork_copy_install(forking.copy);
	ktau_process_init();
	announce_fork(KTAU_HANDOVER_FORKED);
	if (forking.fd >= 0) {
		ktau_watch_map_hints(forking.fd);
		ktau_watch_pin(forking.fd);
	}
	ktau_fork_done();
	if (forking.closed)
		ktau_config.records = false;
	else if (start_child() && !ktau_process->handed_over && ktau_output_start())
		ktau_warn(ktau_last_error());
	ktau_work_end(&work);
}

void ktau_vforking(void)
{
	struct recorder *t;
	struct work work;

	if (!ktau_config.records)
		return;
	ktau_spawning();
	/* The child notes in this process's arena if its program runs unwrapped. */
	t = ktau_is_preloaded() ? ktau_claim() : NULL;
	if (t)
		ktau_release(t);
	t = ktau_self.recorder;
	if (!load_acquire(&ktau_process->generation)) {
		ktau_work_begin(&work);
		ktau_process_init();
		ktau_work_end(&work);
	}
	if (t->claim == CLAIM_FREE)
		t->claim = CLAIM_VFORK;
}

/* Whether there is a recording of this very process to end. */
static bool has_recording(void)
{
	struct recorder *t;
	bool ours;

	if (!ktau_config.records || ktau_self.working)
		return false;
	/*
	 * This also starts the recorder of a raw clone()'s child, for the calls that it has open.
	 */
	t = ktau_depth() ? ktau_claim() : NULL;
	if (t) {
		ktau_trace_open_calls(t);
		ktau_release(t);
	}
	if (!load_acquire(&ktau_process->has_arena))
		return false;
	ktau_own_begin();
	ours = ktau_process->pid == getpid() &&
	       (ktau_self.recorder->claim != CLAIM_VFORK || ktau_sys(getpid) > 0);
	ktau_own_end();
	return ours && !ktau_process->ended;
}

/*
 * Set the process's state, and the end time of its running threads. An @end_ns of 0 means that they
 * go on.
 */
static void set_process_state(enum rec_process_state state, uint64_t end_ns)
{
	struct recorder *t;

	pthread_mutex_lock(&ktau_process->lock);
	cds_list_for_each_entry(t, &ktau_process->threads, link) {
		if (!t->exited)
			uatomic_set(&t->arena.head->end_ns, end_ns);
	}
	ktau_process_note_clock();
	store_release(&ktau_process->arena.head->state, state);
	pthread_mutex_unlock(&ktau_process->lock);
	ktau_handover(KTAU_HANDOVER_WAKE, -1);
}

static enum rec_process_state exit_state(bool orderly)
{
	return orderly || !ktau_nr_regions ? REC_PROCESS_EXITED : REC_PROCESS_QUIT;
}

void ktau_exiting(bool orderly)
{
	struct process *process = ktau_process;
	struct recorder *t;
	struct work work;

	if (!has_recording())
		return;
	t = orderly ? ktau_recorder_stop() : NULL;
	ktau_work_begin(&work);
	uatomic_or(&process->arena.head->off, ARENA_ENDING);
	set_process_state(exit_state(orderly), ktau_clock_now(&ktau_config.clock));
	ktau_output_all(true);

	pthread_mutex_lock(&process->lock);
	process->ended = true;
	pthread_mutex_unlock(&process->lock);
	if (t)
		store_release(&t->arena.head->ended, 1);
	store_release(&process->arena.head->ended, orderly);
	ktau_tau_finish();
	ktau_work_end(&work);
}

/*
 * exit() flushes the streams last of all, and glibc's fcloseall() is that very step. A signal that
 * it raises waits until the recording is written.
 */
void ktau_exiting_last(void)
{
	const uint64_t from_writes = KTAU_SIGNAL_BIT(SIGPIPE) | KTAU_SIGNAL_BIT(SIGXFSZ);
	uint64_t before = KTAU_SIGNALS_UNCHANGED;

	if (ktau_config.records && writes_kernel_data()) {
		ktau_own_begin();
		if (own_may_mask_signals())
			ktau_sys(rt_sigprocmask, SIG_BLOCK, &from_writes, &before, sizeof(before));
		ktau_own_end();
		fcloseall();
	}
	ktau_exiting(true);
	ktau_signals_restore(before);
}

bool ktau_execing(const char *path)
{
	struct work work;
	bool likely_to_work;

	if (!has_recording())
		return false;
	ktau_work_begin(&work);
	/* A shell tries each directory of PATH in turn: do not write everything for each. */
	likely_to_work = !path || ktau_sys(faccessat, AT_FDCWD, path, F_OK) != -ENOENT;
	if (likely_to_work) {
		set_process_state(REC_PROCESS_EXECED, ktau_clock_now(&ktau_config.clock));
		ktau_output_all(true);
	}
	ktau_work_end(&work);
	return likely_to_work;
}

bool ktau_daemonizing(void)
{
	struct work work;

	if (!has_recording())
		return false;
	ktau_work_begin(&work);
	set_process_state(exit_state(false), ktau_clock_now(&ktau_config.clock));
	ktau_output_all(true);
	ktau_work_end(&work);
	return true;
}

void ktau_exec_failed(void)
{
	struct work work;

	ktau_work_begin(&work);
	set_process_state(REC_PROCESS_RUNNING, 0);
	ktau_output_all(false);
	ktau_work_end(&work);
}
