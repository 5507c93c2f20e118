// SPDX-License-Identifier: MIT
/*
 * GCC's runtime has no OMPT, so its entry points are wrapped. The program keeps its runtime, with
 * that one's schedules, placement and way of waiting.
 *
 * Each wrapper is exported under a hidden version. A call that was linked against the runtime binds
 * to it. dlsym() and weak references do not, so a program that looks for OpenMP finds what it would
 * alone.
 */
#include "gomp.h"

typedef long word_t;

#define PARAMETERS_0	void
#define PARAMETERS_1	word_t a
#define PARAMETERS_3	PARAMETERS_1, word_t b, word_t c
#define PARAMETERS_4	PARAMETERS_3, word_t d
#define PARAMETERS_5	PARAMETERS_4, word_t e
#define PARAMETERS_6	PARAMETERS_5, word_t f
#define PARAMETERS_7	PARAMETERS_6, word_t g
#define PARAMETERS_8	PARAMETERS_7, word_t h
#define PARAMETERS_9	PARAMETERS_8, word_t i
#define PARAMETERS_10	PARAMETERS_9, word_t j
#define PARAMETERS_11	PARAMETERS_10, word_t k

#define ARGUMENTS_0
#define ARGUMENTS_1	a
#define ARGUMENTS_3	ARGUMENTS_1, b, c
#define ARGUMENTS_4	ARGUMENTS_3, d
#define ARGUMENTS_5	ARGUMENTS_4, e
#define ARGUMENTS_6	ARGUMENTS_5, f
#define ARGUMENTS_7	ARGUMENTS_6, g
#define ARGUMENTS_8	ARGUMENTS_7, h
#define ARGUMENTS_9	ARGUMENTS_8, i
#define ARGUMENTS_10	ARGUMENTS_9, j
#define ARGUMENTS_11	ARGUMENTS_10, k

/* One call of an entry point. */
struct call {
	struct site *site;
	struct gomp_runtime *runtime;
	bool entered;
};

/* What the threads of a team get in place of the program's data. */
struct region {
	word_t reductions;	/* the runtime may read the first word of that data */
	gomp_body_t *body;
	void *data;
	struct gomp_runtime *runtime;
	struct team *team;
	const struct site *workshare;	/* of a combined construct, or NULL */
} __attribute__((aligned(CACHE_LINE)));

static void *next_function(const struct gomp_runtime *runtime, enum gomp_function function)
{
	return runtime->functions[function] ?: gomp_find_anywhere(function);
}

static unsigned int ask(const struct gomp_runtime *runtime, enum gomp_function function)
{
	return ((int (*)(void))next_function(runtime, function))();
}

static struct gomp_runtime *runtime_of(struct site *site, const void *code)
{
	struct gomp_runtime *runtime = load_acquire(&site->runtime);
	const struct site *outer;

	if (caa_likely(runtime))
		return runtime;
	outer = thread_outer_site();
	runtime = gomp_runtime_of(code, outer ? load_acquire(&outer->runtime) : NULL);
	if (site->code)
		store_release(&site->runtime, runtime);
	return runtime;
}

/* The last call of a body may be a jump, which returns to the wrapper that called the body. */
static struct call call_from(enum omp_kind kind, const char *return_address)
{
	struct site *site = site_find(kind, return_address - 1, false);
	const struct site *outer = site->is_internal ? thread_outer_site() : NULL;

	if (outer)
		site = site_as(outer, kind);
	return (struct call){ site, runtime_of(site, site->code ?: return_address), false };
}

/* GCC gives a body the line of its directive, and a call often that of some statement nearby. */
static struct call call_with_body(enum omp_kind kind, word_t body)
{
	struct site *site = site_find(kind, (const void *)body, true);

	return (struct call){ site, runtime_of(site, (const void *)body), false };
}

static void run_body(void *data)
{
	const struct region *region = data;
	struct construct *workshare;

	thread_join(region->team, ask(region->runtime, NEXT_omp_get_thread_num),
		    ask(region->runtime, NEXT_omp_get_num_threads));
	workshare = region->workshare ? thread_enter(region->workshare) : NULL;
	if (workshare)
		workshare->is_combined = true;
	region->body(region->data);
	thread_arrive();
}

/* Have the team call run_body(). @size is that of the num_threads clause, or 0. */
static void start_team(struct call *call, struct region *region, word_t *body, word_t *data,
		       unsigned int size)
{
	struct gomp_runtime *runtime = call->runtime;

	if (caa_unlikely(!uatomic_read(&runtime->nr_cpus))) {
		ktau_own_begin();
		uatomic_set(&runtime->nr_cpus, ask(runtime, NEXT_omp_get_num_procs));
		ktau_own_end();
	}
	region->body = (gomp_body_t *)*body;
	region->data = (void *)*data;
	region->runtime = runtime;
	region->team = thread_fork(call->site, size ?: ask(runtime, NEXT_omp_get_max_threads),
				   uatomic_read(&runtime->nr_cpus));
	if (region->team) {
		*body = (word_t)run_body;
		*data = (word_t)region;
	}
}

static void end_team(const struct region *region)
{
	if (region->team)
		thread_end_team();
}

static void begin_wait(struct call *call)
{
	call->entered = thread_enter(call->site);
}

static void end_wait(const struct call *call)
{
	if (call->entered)
		thread_leave(thread_find(1U << call->site->kind));
}

/* The barrier after a loop has the loop's place. */
static void end_workshare(struct call *call)
{
	const struct construct *workshare = thread_find(OMP_WORKSHARES);

	call->site = workshare ? site_as(workshare->site, workshare->site->kind + 1) :
				 site_as(call->site, OMP_BARRIER);
	thread_leave(workshare);
	begin_wait(call);
}

/* The body of a combined construct may be a region too, by -finstrument-functions. */
static void end_workshare_nowait(void)
{
	const struct construct *workshare = thread_find(OMP_WORKSHARES);

	if (workshare && !workshare->is_combined)
		thread_leave(workshare);
}

#define NOTHING
#define FROM_CALLER(kind)	call_from(OMP_##kind, __builtin_return_address(0))
#define FROM_BODY(kind)		call_with_body(OMP_##kind, a)

/* @find gives the struct call. @before and @after are statements around the runtime's function. */
#define WRAPPER(function, version, n, find, before, after)				\
	WRAP_EXPORT word_t wrap_##function(PARAMETERS_##n);				\
	__asm__(".symver wrap_" #function ", " #function "@" #version);			\
	word_t wrap_##function(PARAMETERS_##n)						\
	{										\
		struct call call = find;						\
		word_t (*next)(PARAMETERS_##n) = next_function(call.runtime, NEXT_##function); \
		word_t result;								\
											\
		if (call.runtime->has_ompt)						\
			return next(ARGUMENTS_##n);					\
		{									\
			before;								\
			result = next(ARGUMENTS_##n);					\
			after;								\
		}									\
		return result;								\
	}

#define TEAM(f, v, n, ...)								\
	WRAPPER(f, v, n, FROM_BODY(PARALLEL),						\
		struct region region = TEAM_REGION(__VA_ARGS__);			\
		start_team(&call, &region, &a, &b, c), end_team(&region))
#define TEAM_REGION(...)		((struct region){ __VA_ARGS__ })

#define WRAP_PARALLEL(f, v, n)		TEAM(f, v, n, .workshare = NULL)
#define WRAP_REDUCTIONS(f, v, n)	TEAM(f, v, n, .reductions = *(word_t *)b)
#define WRAP_PARALLEL_FOR(f, v, n)	TEAM(f, v, n, .workshare = site_as(call.site, OMP_FOR))
#define WRAP_PARALLEL_SECTIONS(f, v, n)	TEAM(f, v, n, .workshare = site_as(call.site, OMP_SECTIONS))

#define START(f, v, n, kind)		WRAPPER(f, v, n, FROM_CALLER(kind), thread_enter(call.site), NOTHING)
#define WRAP_FOR(f, v, n)		START(f, v, n, FOR)
#define WRAP_SECTIONS(f, v, n)		START(f, v, n, SECTIONS)
#define WRAP_END(f, v, n)		WRAPPER(f, v, n, FROM_CALLER(NONE), end_workshare(&call), \
						end_wait(&call))
#define WRAP_END_NOWAIT(f, v, n)	WRAPPER(f, v, n, FROM_CALLER(NONE), NOTHING, end_workshare_nowait())

#define WAIT(f, v, n, kind)		WRAPPER(f, v, n, FROM_CALLER(kind), begin_wait(&call), \
						end_wait(&call))
#define WRAP_BARRIER(f, v, n)		WAIT(f, v, n, BARRIER)
#define WRAP_COPYPRIVATE(f, v, n)	WAIT(f, v, n, COPYPRIVATE_WAIT)
#define WRAP_TASKWAIT(f, v, n)		WAIT(f, v, n, TASKWAIT)
#define WRAP_TASKGROUP(f, v, n)		WAIT(f, v, n, TASKGROUP_WAIT)
#define WRAP_ATOMIC(f, v, n)		WAIT(f, v, n, ATOMIC_WAIT)
#define WRAP_LOCK(f, v, n)		WAIT(f, v, n, LOCK_WAIT)

#define WRAP_TASK(f, v, n)								\
	WRAPPER(f, v, n, FROM_BODY(TASK), a = (word_t)gomp_wrap_task(call.site, (gomp_body_t *)a), NOTHING)
#define WRAP_TASKLOOP(f, v, n)								\
	WRAPPER(f, v, n, FROM_BODY(TASK), a = (word_t)gomp_wrap_task(call.site, (gomp_body_t *)a); \
		call.site = site_as(call.site, OMP_TASKLOOP); begin_wait(&call), end_wait(&call))

#define ACQUIRE(f, v, n, kind)								\
	WRAPPER(f, v, n, FROM_CALLER(kind##_WAIT), begin_wait(&call),			\
		end_wait(&call); thread_enter(site_as(call.site, OMP_##kind)))
#define RELEASE(f, v, n, kind)								\
	WRAPPER(f, v, n, FROM_CALLER(NONE), NOTHING, thread_leave(thread_find(OMP_SET(kind))))
#define WRAP_CRITICAL(f, v, n)		ACQUIRE(f, v, n, CRITICAL)
#define WRAP_CRITICAL_END(f, v, n)	RELEASE(f, v, n, CRITICAL)
#define WRAP_ORDERED(f, v, n)		ACQUIRE(f, v, n, ORDERED)
#define WRAP_ORDERED_END(f, v, n)	RELEASE(f, v, n, ORDERED)

/* LLVM 14 tells OMPT of a test as of a wait, and not that it has failed. */
static word_t test_lock(struct call call, enum gomp_function function, word_t lock)
{
	word_t result;

	omp_only_tests = true;
	result = ((word_t (*)(word_t))next_function(call.runtime, function))(lock);
	omp_only_tests = false;
	return result;
}

#define TEST(name, function, version)							\
	WRAP_EXPORT word_t name(word_t lock);						\
	__asm__(".symver " #name ", " #function "@" #version);				\
	word_t name(word_t lock)							\
	{										\
		return test_lock(FROM_CALLER(NONE), NEXT_##function, lock);		\
	}

/* "VERSION" is the one that programs get from LLVM's runtime. */
#define WRAP_TEST(f, v, n)		TEST(wrap_##f, f, v) TEST(wrap_llvm_##f, f, VERSION)
#define WRAP_UNWRAPPED(f, v, n)

#define DEFINE(wrapper, function, version, arguments)	WRAP_##wrapper(function, version, arguments)

GOMP_FUNCTIONS(DEFINE)
