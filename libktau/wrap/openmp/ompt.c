// SPDX-License-Identifier: MIT
/*
 * The tool for runtimes that have OMPT, such as LLVM's. A runtime takes only one tool, so this one
 * stands back if the program would have another.
 */
#include <stdlib.h>
#include <unwind.h>

#include "libc/libc.h"
#include "openmp.h"

WRAP_TLS bool omp_only_tests;

#ifndef WITHOUT_OMPT
#include <omp-tools.h>

/* Kinds that not every header has, or that it calls deprecated. */
enum {
	SYNC_BARRIER = 1,
	SYNC_IMPLICIT = 2,
	SYNC_IMPLICIT_PARALLEL = 9,
	SYNC_TEAMS = 10,
	WORK_FIRST_LOOP = 10,	/* OpenMP 5.2 has a kind for each schedule */
	WORK_LAST_LOOP = 13,
};

/* A task's data holds its site, and this once it has run. Only an untied task runs again. */
#define TASK_HAS_RUN	1

#define MAX_FRAMES	32

static ompt_get_num_procs_t get_num_procs;

/* The work-sharing construct that has just ended, or NULL. */
static WRAP_TLS const struct site *last_workshare;

struct trace {
	const char *found;
	unsigned int nr_frames;
};

static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *context, void *data)
{
	const char *code = (const char *)_Unwind_GetIP(context) - 1;
	struct trace *trace = data;

	if (!site_find(OMP_NONE, code, false)->is_internal)
		trace->found = code;
	return trace->found || ++trace->nr_frames == MAX_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* The runtime gives no address for some constructs, and one of its own for others. */
static struct site *site_by_unwinding(enum omp_kind kind)
{
	struct trace trace = {};

	_Unwind_Backtrace(look_at_frame, &trace);
	return site_find(kind, trace.found, false);
}

static struct site *site_given(enum omp_kind kind, const char *return_address)
{
	return site_find(kind, return_address ? return_address - 1 : NULL, false);
}

static struct site *site_of_call(enum omp_kind kind, const void *return_address)
{
	struct site *site = site_given(kind, return_address);

	return site->is_internal ? site_by_unwinding(kind) : site;
}

/* The last call of a body may be a jump. That leaves no frame, so the body's place must do. */
static struct site *site_of_last_call(enum omp_kind kind, const void *return_address)
{
	struct site *site = site_given(kind, return_address);
	const struct site *outer = site->is_internal && return_address ? thread_outer_site() : NULL;

	if (outer)
		return site_as(outer, kind);
	return site->is_internal ? site_by_unwinding(kind) : site;
}

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
			      unsigned int size, int flags, const void *return_address)
{
	struct team *team = thread_fork(site_of_last_call(OMP_PARALLEL, return_address), size,
					get_num_procs());

	if (team)
		team->return_address = return_address;
	parallel->ptr = team;
}

static void on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags,
			    const void *return_address)
{
	last_workshare = NULL;
	thread_end_team();
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task,
			     unsigned int size, unsigned int number, int flags)
{
	struct team *own = thread_team();

	last_workshare = NULL;
	if (endpoint != ompt_scope_begin) {
		if (thread_is_worker())
			thread_arrive();
		else
			thread_release_team();
	} else if (own && !own->size) {
		thread_join(own, 0, size);
	} else if (!own && parallel) {
		thread_join(parallel->ptr, number, size);
	}
}

static enum omp_kind kind_of_work(unsigned int work)
{
	if (work == ompt_work_loop || (work >= WORK_FIRST_LOOP && work <= WORK_LAST_LOOP))
		return OMP_FOR;
	if (work == ompt_work_single_executor || work == ompt_work_single_other)
		return OMP_SINGLE;
	return work == ompt_work_sections ? OMP_SECTIONS :
	       work == ompt_work_taskloop ? OMP_TASKLOOP : OMP_NONE;
}

/* Code from GCC does not tell of the end of a single, nor any code of that of a cancelled loop. */
static void end_workshare(void)
{
	const struct construct *workshare = thread_find(OMP_WORKSHARES);

	if (workshare)
		last_workshare = workshare->site;
	thread_leave(workshare);
}

static void on_work(ompt_work_t work, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
		    ompt_data_t *task, uint64_t count, const void *return_address)
{
	enum omp_kind kind = kind_of_work(work);

	if (!kind)
		return;
	if (kind != OMP_TASKLOOP)
		end_workshare();
	else if (endpoint != ompt_scope_begin)
		thread_leave(thread_find(OMP_SET(TASKLOOP)));
	if (endpoint != ompt_scope_begin)
		return;
	last_workshare = NULL;
	if (work == ompt_work_single_other)
		last_workshare = site_of_call(kind, return_address);
	else
		thread_enter(site_of_call(kind, return_address));
}

/* Before OpenMP 5.1 all implicit barriers are of one kind, and only the address tells the last. */
static bool is_last_barrier(unsigned int kind, const char *return_address)
{
	const struct team *team = thread_team();

	if (kind != SYNC_BARRIER && kind != SYNC_IMPLICIT)
		return kind == SYNC_IMPLICIT_PARALLEL || kind == SYNC_TEAMS;
	return team ? return_address == team->return_address : !return_address;
}

static void begin_barrier(unsigned int kind, const void *return_address)
{
	end_workshare();
	if (is_last_barrier(kind, return_address))
		thread_arrive();
	else if (last_workshare && kind != ompt_sync_region_barrier_explicit)
		thread_enter(site_as(last_workshare, last_workshare->kind + 1));
	else
		thread_enter(site_of_last_call(OMP_BARRIER, return_address));
	last_workshare = NULL;
}

/* A worker is told of the end of the last barrier too soon, or only when it has more work. */
static void end_barrier(void)
{
	const struct construct *barrier;

	while ((barrier = thread_find(OMP_BARRIERS | OMP_TASKS)) &&
	       omp_is(barrier->site->kind, OMP_TASKS))
		thread_leave(barrier);
	if (barrier && barrier->site->kind != OMP_PARALLEL_BARRIER)
		thread_leave(barrier);
	else if (barrier)
		thread_release_team();
}

/* A task has one wait at a time. This is the address of no task's data. */
static const void *wait_key(const ompt_data_t *task)
{
	return (const char *)task + 1;
}

static void on_wait(ompt_sync_region_t sync, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
		    ompt_data_t *task, const void *return_address)
{
	enum omp_kind kind = sync == ompt_sync_region_taskwait ? OMP_TASKWAIT :
			     sync == ompt_sync_region_taskgroup ? OMP_TASKGROUP_WAIT : OMP_BARRIER;
	struct construct *wait;

	if (kind == OMP_BARRIER && endpoint == ompt_scope_begin) {
		begin_barrier(sync, return_address);
	} else if (kind == OMP_BARRIER) {
		end_barrier();
	} else if (endpoint == ompt_scope_begin) {
		wait = thread_enter(site_of_last_call(kind, return_address));
		if (wait)
			wait->key = wait_key(task);
	} else {
		thread_leave_keyed(wait_key(task));
	}
}

static void on_task_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task,
			   int flags, int has_dependences, const void *return_address)
{
	const struct construct *taskloop = thread_find(OMP_SET(TASKLOOP));

	if (flags & ompt_task_explicit)
		task->ptr = taskloop ? site_as(taskloop->site, OMP_TASK) :
				       site_of_last_call(OMP_TASK, return_address);
}

static void start_task(ompt_data_t *task, const ompt_data_t *interrupted)
{
	const struct site *site = (const void *)(uintptr_t)(task->value & ~(uint64_t)TASK_HAS_RUN);
	struct construct *construct;

	if (!site)
		return;
	construct = thread_enter(task->value & TASK_HAS_RUN ? site_as(site, OMP_TASK_RESUMED) : site);
	task->value |= TASK_HAS_RUN;
	if (construct) {
		construct->key = task;
		construct->resumes = interrupted;
	}
}

/* An untied task may give its thread back before its end, and go on in another. */
static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
	const struct construct *current = thread_find(OMP_TASKS);

	if (status == ompt_task_complete || status == ompt_task_cancel || status == ompt_task_detach) {
		thread_leave_keyed(prior);
	} else if ((status == ompt_task_switch || status == ompt_task_yield) && next) {
		if (current && current->key == prior && current->resumes == next)
			thread_leave(current);
		else
			start_task(next, prior);
	}
}

static enum omp_kind wait_for(ompt_mutex_t mutex)
{
	switch (mutex) {
	case ompt_mutex_lock:
	case ompt_mutex_nest_lock:
		return omp_only_tests ? OMP_NONE : OMP_LOCK_WAIT;
	case ompt_mutex_critical:
		return OMP_CRITICAL_WAIT;
	case ompt_mutex_ordered:
		return OMP_ORDERED_WAIT;
	case ompt_mutex_atomic:
		return OMP_ATOMIC_WAIT;
	default:
		return OMP_NONE;
	}
}

/* Locks may be released in any order, so to hold one is no region. */
static enum omp_kind section_of(ompt_mutex_t mutex)
{
	return mutex == ompt_mutex_critical ? OMP_CRITICAL :
	       mutex == ompt_mutex_ordered ? OMP_ORDERED : OMP_NONE;
}

static void on_acquire(ompt_mutex_t mutex, unsigned int hint, unsigned int implementation,
		       ompt_wait_id_t id, const void *return_address)
{
	if (wait_for(mutex))
		thread_enter(site_of_call(wait_for(mutex), return_address));
}

static void on_acquired(ompt_mutex_t mutex, ompt_wait_id_t id, const void *return_address)
{
	const struct construct *wait = thread_find(OMP_LOCK_WAITS);
	const struct site *site = wait ? wait->site : NULL;

	thread_leave(wait);
	if (site && section_of(mutex))
		thread_enter(site_as(site, section_of(mutex)));
}

static void on_nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t id, const void *return_address)
{
	thread_leave(thread_find(OMP_LOCK_WAITS));
}

static void on_released(ompt_mutex_t mutex, ompt_wait_id_t id, const void *return_address)
{
	if (section_of(mutex))
		thread_leave(thread_find(1U << section_of(mutex)));
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
	static const struct {
		ompt_callbacks_t event;
		ompt_callback_t function;
	} callbacks[] = {
		{ ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin },
		{ ompt_callback_parallel_end, (ompt_callback_t)on_parallel_end },
		{ ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task },
		{ ompt_callback_work, (ompt_callback_t)on_work },
		{ ompt_callback_sync_region_wait, (ompt_callback_t)on_wait },
		{ ompt_callback_task_create, (ompt_callback_t)on_task_create },
		{ ompt_callback_task_schedule, (ompt_callback_t)on_task_schedule },
		{ ompt_callback_mutex_acquire, (ompt_callback_t)on_acquire },
		{ ompt_callback_mutex_acquired, (ompt_callback_t)on_acquired },
		{ ompt_callback_mutex_released, (ompt_callback_t)on_released },
		{ ompt_callback_nest_lock, (ompt_callback_t)on_nest_lock },
	};
	ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");

	get_num_procs = (ompt_get_num_procs_t)lookup("ompt_get_num_procs");
	for (size_t i = 0; i < CAA_ARRAY_SIZE(callbacks); i++) {
		if (set(callbacks[i].event, callbacks[i].function) <= ompt_set_never)
			ktau_lose("openmp_callbacks", 1);
	}
	return 1;
}

static void finalize(ompt_data_t *data)
{
}

static ompt_start_tool_result_t result = { .initialize = initialize, .finalize = finalize };
static void *const own_tool = &result;
#else
static void *const own_tool;
#endif

/* Archer is the tool that LLVM's runtime loads by itself for ThreadSanitizer. */
static bool expects_other_tool(void)
{
	const char *libraries = getenv("OMP_TOOL_LIBRARIES");
	bool has_tsan = dlsym(RTLD_DEFAULT, "__tsan_init");

	dlerror();
	return (libraries && *libraries) || has_tsan;
}

WRAP_EXPORT void *start_tool(unsigned int version, const char *runtime) __asm__("ompt_start_tool");

/* @runtime, its version as a text, lies in its library. */
void *start_tool(unsigned int version, const char *runtime)
{
	void *(*next)(unsigned int version, const char *runtime) = libc_next("ompt_start_tool");
	void *other = next ? next(version, runtime) : NULL;
	enum omp_use use = other || expects_other_tool() ? OMP_USE_OTHER_TOOL :
			   own_tool ? OMP_USE_OMPT : OMP_USE_NO_OMPT;

	library_note(runtime, use);
	return use == OMP_USE_OMPT ? own_tool : other;
}
