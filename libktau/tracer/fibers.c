// SPDX-License-Identifier: MIT
/*
 * Which fiber a stack pointer belongs to, and switching to it.
 *
 * The bounds of a thread's own stack are known, and so are those that makecontext() was given. Of
 * any other stack only the span in which calls were seen is known. It grows to take in what is near.
 */
#include <signal.h>
#include <sys/resource.h>

#include "base/sys.h"
#include "libc/stack.h"
#include "tracer/region.h"
#include "tracer/shares.h"
#include "tracer/suspended.h"

/* This is less than the smallest stack that is in common use. */
#define NEAR_BYTES	(12 << 10)
/* The largest frame of a function on a fiber. */
#define RELATED_BYTES	(8 << 20)

/* The kernel keeps at least the first free for the main thread's stack. */
#define MIN_MAIN_BYTES	(128UL << 20)
#define MAX_MAIN_BYTES	(1UL << 40)

const struct fiber_client *ktau_fiber_client;

static struct stack_span main_stack;

/* This runs before any region can be entered. */
__attribute__((constructor(101))) static void find_main_stack(void)
{
	uintptr_t high = (uintptr_t)__libc_stack_end + NEAR_BYTES;
	struct rlimit limit = {};

	ktau_own_begin();
	getrlimit(RLIMIT_STACK, &limit);
	ktau_own_end();
	main_stack.bytes = caa_min(caa_max(limit.rlim_cur, MIN_MAIN_BYTES), MAX_MAIN_BYTES);
	main_stack.bytes = caa_min(main_stack.bytes, high / 8);
	main_stack.low = high - main_stack.bytes;
}

/* A thread starts on its own stack. */
static void find_own_stack(void)
{
	struct stack_span span = main_stack;
	uintptr_t low, high;

	if (ktau_self.own_stack.bytes)
		return;
	if (libc_thread_stack(&low, &high))
		span = (struct stack_span){ low, high - low };
	ktau_self.stack = (struct fiber_stack){ span, STACK_OWN };
	cmm_barrier();
	ktau_self.own_stack = span;
}

/* How far @sp is from a stack that may grow to hold it. */
static uintptr_t distance(const struct fiber_stack *stack, uintptr_t sp)
{
	if (span_holds(&stack->span, sp))
		return 0;
	if (stack->kind != STACK_SEEN || !stack->span.bytes)
		return UINTPTR_MAX;
	return sp < stack->span.low ? stack->span.low - sp :
				      sp + 1 - stack->span.low - stack->span.bytes;
}

static void widen(struct fiber_stack *stack, uintptr_t sp)
{
	uintptr_t gap = distance(stack, sp);

	stack->span.bytes += gap;
	if (sp < stack->span.low)
		stack->span.low = sp;
}

static bool on_signal_stack(uintptr_t sp)
{
	stack_t stack = {};

	ktau_own_begin();
	sigaltstack(NULL, &stack);
	ktau_own_end();
	return (stack.ss_flags & SS_ONSTACK) && sp - (uintptr_t)stack.ss_sp < stack.ss_size;
}

/* Where a thread goes: to a suspended fiber, or else to a stack without open calls. */
struct target {
	struct suspended *fiber;
	struct fiber_stack stack;
};

static bool lies_between(const struct suspended *fiber, uintptr_t a, uintptr_t b)
{
	return fiber && (fiber->stack.span.low > a) != (fiber->stack.span.low > b);
}

/* Returns false if @sp is on the running fiber. A fiber's stack may lie within the thread's own. */
static bool find_target(uintptr_t sp, bool is_related, struct target *to)
{
	struct fiber_stack *running = &ktau_self.stack, own = { ktau_self.own_stack, STACK_OWN };
	uintptr_t gap = distance(running, sp), nearest = UINTPTR_MAX;
	struct suspended *around[2];

	ktau_fibers_around(sp, &around[0], &around[1]);
	to->fiber = NULL;
	for (int i = 0; i < 2; i++) {
		if (around[i] && distance(&around[i]->stack, sp) < nearest) {
			to->fiber = around[i];
			nearest = distance(&around[i]->stack, sp);
		}
		is_related &= !lies_between(around[i], sp, running->span.low);
	}

	if (nearest && span_holds(&own.span, sp) && (gap || running->kind == STACK_OWN)) {
		*to = (struct target){ ktau_self.own_calls, own };
		return running->kind != STACK_OWN;
	}
	if (to->fiber && (!nearest || (nearest <= NEAR_BYTES && nearest < gap))) {
		to->stack = to->fiber->stack;
		widen(&to->stack, sp);
		return true;
	}
	if (gap <= (is_related ? RELATED_BYTES : NEAR_BYTES)) {
		widen(running, sp);
		return false;
	}
	*to = (struct target){ NULL, { { sp, 1 }, STACK_SEEN } };
	return !on_signal_stack(sp);
}

/* Count the calls of a @fiber that will never go on, in a thread that has none open. */
static void finish(struct recorder *t, struct suspended *fiber)
{
	/* Those that a forked child never ran are its parent's to count. */
	if (fiber->generation == ktau_process->generation) {
		ktau_calls_resume(t, fiber);
		ktau_close_calls(t, 0);
		ktau_self.resumed = NULL;
	}
	ktau_fiber_free(fiber);
}

/* The fibers that had any of @span have gone. */
static void finish_within(struct recorder *t, struct stack_span span)
{
	struct suspended *below, *above;

	for (;;) {
		ktau_fibers_around(span.low + span.bytes - 1, &below, &above);
		if (!below || below->stack.span.low + below->stack.span.bytes <= span.low)
			return;
		ktau_fibers_remove(below);
		finish(t, below);
	}
}

/* Returns NULL if there is nothing to keep. */
static struct suspended *suspend(struct recorder *t, const void *client, size_t client_bytes)
{
	struct suspended *fiber;

	if (!ktau_depth() && !client_bytes && ktau_self.stack.kind != STACK_GIVEN) {
		ktau_fiber_free(ktau_self.resumed);
		ktau_self.resumed = NULL;
		return NULL;
	}
	fiber = ktau_calls_suspend(t, client, client_bytes);
	if (fiber)
		fiber->stack = ktau_self.stack;
	return fiber;
}

static void put_away(struct recorder *t, struct suspended *fiber, bool has_ended)
{
	if (has_ended) {
		finish(t, fiber);
	} else if (fiber->stack.kind == STACK_OWN) {
		ktau_self.own_calls = fiber;
	} else {
		finish_within(t, fiber->stack.span);
		ktau_fibers_add(fiber);
	}
}

/* Fibers that are copied in and out of one stack have only their contexts to tell them apart. */
static bool is_another(const struct suspended *fiber, const struct fiber_switch *how)
{
	return fiber->stack.kind == STACK_GIVEN && fiber->context && how->to_context &&
	       fiber->context != how->to_context;
}

/* Time since the last boundary goes to no region. Returns false if nothing could be changed. */
static bool switch_to(struct recorder *t, struct target *to, const struct fiber_switch *how)
{
	struct suspended *left;
	const void *client = NULL;
	size_t client_bytes = 0;

	if (ktau_fiber_client && !ktau_fiber_client->peek(&client, &client_bytes))
		return false;
	if (to->stack.kind == STACK_OWN)
		ktau_self.own_calls = NULL;
	else if (to->fiber)
		ktau_fibers_remove(to->fiber);

	left = suspend(t, client, client_bytes);
	if (left) {
		left->context = how->from_context;
		put_away(t, left, how->has_ended);
	}
	if (how->new_stack.bytes)
		finish_within(t, how->new_stack);
	if (to->fiber && is_another(to->fiber, how)) {
		finish(t, to->fiber);
		to->fiber = NULL;
	}

	ktau_advance(t, true);
	ktau_self.stack = to->stack;
	if (to->fiber)
		ktau_calls_resume(t, to->fiber);
	if (ktau_fiber_client)
		ktau_fiber_client->load(to->fiber ? suspended_client(to->fiber) : NULL,
					to->fiber ? to->fiber->client_bytes : 0);
	return true;
}

static void count_silent(struct recorder *t)
{
	ktau_release(t);
	ktau_lose("silent_switches", 1);
	ktau_try_claim(t);
}

bool ktau_fiber_follow(struct recorder *t, uintptr_t sp, bool is_related)
{
	bool had_calls = ktau_depth(), switched = false;
	struct target to;

	find_own_stack();
	if (!span_holds(&ktau_self.stack.span, sp) && ktau_fibers_lock()) {
		switched = find_target(sp, is_related, &to) &&
			   switch_to(t, &to, &(struct fiber_switch){});
		ktau_fibers_unlock();
	}
	t->stack = ktau_self.stack.span;
	if (switched && (had_calls || ktau_depth()))
		count_silent(t);
	return switched;
}

bool ktau_fiber_notice(uintptr_t sp, bool is_related, struct stack_span *span)
{
	struct recorder *t = ktau_claim();
	bool switched;

	*span = (struct stack_span){};
	if (!t)
		return false;
	switched = ktau_fiber_follow(t, sp, is_related);
	*span = t->stack;
	ktau_release(t);
	return switched;
}

/* Most jumps stay on the thread's own stack. They must not start a recorder, or take a lock. */
static bool stays_on_own_stack(const struct fiber_switch *how)
{
	struct stack_span own = ktau_self.own_stack;

	return !how->new_stack.bytes && ktau_self.stack.kind == STACK_OWN &&
	       span_holds(&own, how->from_sp) && span_holds(&own, how->to_sp) &&
	       !ktau_fibers_exist();
}

void ktau_fiber_switch(const struct fiber_switch *how)
{
	struct target to = { NULL, { how->new_stack, STACK_GIVEN } };
	struct recorder *t;

	if (!ktau_config.records)
		return;
	find_own_stack();
	t = stays_on_own_stack(how) ? NULL : ktau_claim();
	if (!t)
		return;
	ktau_fiber_follow(t, how->from_sp, false);
	if (ktau_fibers_lock()) {
		if (how->new_stack.bytes || find_target(how->to_sp, false, &to)) {
			ktau_advance(t, false);
			switch_to(t, &to, how);
		}
		ktau_fibers_unlock();
	}
	t->stack = ktau_self.stack.span;
	ktau_release(t);
}

void ktau_fibers_end_thread(struct recorder *t)
{
	ktau_close_calls(t, 0);
	if ((!ktau_self.resumed && !ktau_self.own_calls) || !ktau_fibers_lock())
		return;
	ktau_fiber_free(ktau_self.resumed);
	ktau_self.resumed = NULL;
	if (ktau_self.own_calls)
		finish(t, ktau_self.own_calls);
	ktau_self.own_calls = NULL;
	ktau_fibers_unlock();
}

/* The calls of fibers that are still suspended at exit() are counted too. */
__attribute__((destructor(102))) static void finish_all(void)
{
	struct recorder *t = ktau_fibers_exist() ? ktau_claim() : NULL;
	struct suspended *running;

	if (!t)
		return;
	if (ktau_fibers_lock()) {
		ktau_advance(t, false);
		running = ktau_calls_suspend(t, NULL, 0);
		finish_within(t, (struct stack_span){ 0, UINTPTR_MAX });
		if (running)
			ktau_calls_resume(t, running);
		ktau_fibers_unlock();
	}
	ktau_release(t);
}
