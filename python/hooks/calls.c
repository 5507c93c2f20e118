// SPDX-License-Identifier: MIT
/*
 * Each thread's stack of the Python calls that it is in, and of the scopes among them: the "with"
 * blocks of ktau.region(). A generator's call ends when it yields, and its scopes are put aside
 * until it resumes.
 */
#include <errno.h>
#include <pthread.h>
#include <search.h>

#include "entry.h"
#include "hooks.h"
#include "wrap/functions/patterns.h"

struct call {
	const PyObject *code;	/* NULL for a scope */
	uint64_t facts;		/* CODE_MEASURED also if it has no say, and its caller has that bit */
	ktau_region_t region;	/* or 0 */
	uint32_t depth;		/* regions of functions among the calls up to this one */
};

/* The scopes of a generator that does not run, outermost first. */
struct suspended {
	const void *generator;
	size_t count;
	ktau_region_t regions[];
};

/* @base holds a call of zeros, so that there is always a top. All are NULL until the first call. */
static WRAP_TLS struct {
	struct call *base;
	struct call *top;
	struct call *last;
} stack;

static pthread_key_t stack_key;
static unsigned int max_depth;
static void *all_suspended;	/* a tree, by generator */

static void stack_free(void *calls)
{
	memset(&stack, 0, sizeof(stack));
	ktau_own_begin();
	free(calls);
	ktau_own_end();
}

void py_calls_start(void)
{
	pthread_key_create(&stack_key, stack_free);
	max_depth = ktau_patterns_depth() ?: INT_MAX;
}

static __attribute__((noinline)) bool stack_grow(void)
{
	size_t used = stack.top - stack.base, room = 2 * used + 64;
	int saved_errno = errno;
	struct call *calls;

	ktau_own_begin();
	calls = reallocarray(stack.base, room, sizeof(*calls));
	if (calls) {
		calls[0] = (struct call){};
		stack.base = calls;
		stack.top = calls + used;
		stack.last = calls + room - 1;
		pthread_setspecific(stack_key, calls);
	} else {
		ktau_lose("dropped_calls", 1);
	}
	ktau_own_end();
	errno = saved_errno;
	return calls;
}

static inline bool has_room(void)
{
	return caa_likely(stack.top != stack.last) || stack_grow();
}

/* Start a scope just above @below. The stack must have room, and no region above that may be open. */
static void insert_scope(struct call *below, ktau_region_t region)
{
	memmove(below + 2, below + 1, (stack.top - below) * sizeof(*below));
	below[1] = (struct call){ NULL, below->facts & CODE_MEASURED, region, below->depth };
	stack.top++;
	ktau_enter(region);
}

static int compare_generators(const void *a, const void *b)
{
	uintptr_t first = *(const uintptr_t *)a, second = *(const uintptr_t *)b;

	return (first > second) - (first < second);
}

static __attribute__((noinline)) void resume_scopes(void *frame)
{
	const void *generator = py_engine->identity(frame);
	struct suspended **found = tfind(&generator, &all_suspended, compare_generators), *scopes;

	if (!found)
		return;
	scopes = *found;
	tdelete(scopes, &all_suspended, compare_generators);
	for (size_t i = 0; i < scopes->count && has_room(); i++)
		insert_scope(stack.top, scopes->regions[i]);
	free(scopes);
}

/* Returns false unless only scopes lie above @call, and they will be resumed. */
static bool keep_scopes(const struct call *call, void *frame)
{
	size_t count = stack.top - call;
	struct suspended *scopes, **kept;

	for (size_t i = 1; i <= count; i++)
		if (call[i].code)
			return false;
	scopes = malloc(sizeof(*scopes) + count * sizeof(*scopes->regions));
	if (!scopes)
		return false;
	*scopes = (struct suspended){ py_engine->identity(frame), count };
	for (size_t i = 0; i < count; i++)
		scopes->regions[i] = call[i + 1].region;
	kept = tsearch(scopes, &all_suspended, compare_generators);
	if (kept && *kept == scopes)
		return true;
	free(scopes);
	return false;
}

static inline bool wants_region(const struct call *caller, uint64_t facts)
{
	return ((facts & CODE_MEASURED) || ((facts & CODE_GATEWAY) && (caller->facts & CODE_MEASURED))) &&
	       caller->depth < max_depth;
}

void py_call_begin(PyObject *code, void *frame, uint64_t facts)
{
	ktau_region_t region = 0;
	struct call *top;

	if (!has_room())
		return;
	if (wants_region(stack.top, facts))
		region = caa_likely(facts & CODE_NAMED) ? facts : py_code_name(code, frame, facts);
	top = stack.top++;
	if (!(facts & CODE_GATEWAY))
		facts |= top->facts & CODE_MEASURED;
	top[1] = (struct call){ code, facts, region, top->depth + !!region };
	if (region)
		ktau_enter(region);
	if (caa_unlikely(all_suspended) && (facts & CODE_RESUMES))
		resume_scopes(frame);
}

static inline void pop(void (*leave)(ktau_region_t region))
{
	ktau_region_t region = (stack.top--)->region;

	if (region)
		leave(region);
}

/* The call is not the innermost: it has scopes, its callees' ends were missed, or its own start was. */
static __attribute__((noinline)) void end_slow(PyObject *code, void *frame, uint64_t facts)
{
	const struct call *call = stack.top;
	bool suspends;

	while (call != stack.base && call->code != code)
		call--;
	if (call == stack.base)
		return;
	suspends = (facts & CODE_RESUMES) && keep_scopes(call, frame);
	while (stack.top > call)
		pop(suspends ? ktau_leave : ktau_unwind);
	pop(ktau_leave);
}

void py_call_end(PyObject *code, void *frame, uint64_t facts)
{
	if (caa_likely(stack.top && stack.top->code == code))
		pop(ktau_leave);
	else
		end_slow(code, frame, facts);
}

/* End the regions of the calls above @call now, though those calls go on for a moment. */
static void end_early_above(const struct call *call)
{
	for (struct call *above = stack.top; above > call; above--) {
		if (above->region)
			(above->code ? ktau_leave : ktau_unwind)(above->region);
		above->region = 0;
	}
}

/* Whether @call belongs to a context manager, be it a class or a generator, that is being entered. */
static bool opens_for_caller(const struct call *call)
{
	return (call->facts & CODE_OPENS) || ((call->facts & CODE_RESUMES) && (call[-1].facts & CODE_OPENS));
}

/* A context manager that wraps the scope returns before the scope ends, so the scope goes below it. */
void ktau_python_scope_enter(ktau_region_t region)
{
	struct call *below;

	if (!has_room())
		return;
	for (below = stack.top; opens_for_caller(below); below--)
		;
	end_early_above(below);
	insert_scope(below, region);
}

void ktau_python_scope_leave(ktau_region_t region)
{
	struct call *scope = stack.top;

	while (scope != stack.base && (scope->code || scope->region != region))
		scope--;
	if (scope == stack.base)
		return;
	end_early_above(scope);
	ktau_leave(region);
	memmove(scope, scope + 1, (stack.top - scope) * sizeof(*scope));
	stack.top--;
}
