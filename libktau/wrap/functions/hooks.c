// SPDX-License-Identifier: MIT
/* The compiler's hooks, and each thread's stack of the functions that it is in. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "tracer/fibers.h"
#include "wrap/functions/functions.h"

#define NOT_MEASURED	(KTAU_STATUS_OFF | KTAU_STATUS_OWN_WORK)

struct frame {
	uintptr_t function;
	uintptr_t sp;		/* when it called the hook; inlined functions share it */
	uintptr_t caller;	/* its return address; likewise */
	uintptr_t place;	/* where it called the hook */
	ktau_region_t region;	/* or 0 */
	uint32_t depth;		/* regions among the frames up to this one */
	bool no_unwind;
};

/*
 * Only this thread touches its stack. @base holds a frame of zeros, so that there is always a top.
 * The pointers are NULL until the first call. It holds the calls of the running fiber.
 */
static WRAP_TLS struct {
	struct frame *base;
	struct frame *top;
	struct frame *last;
	struct stack_span span;	/* a call here needs no look at fibers or other hooks */
	size_t unstored;	/* open calls for which there was no memory */
	bool busy;		/* in a hook: calls in a signal handler must keep out */
} stack;

fn_hook_t *ktau_fn_next_enter, *ktau_fn_next_exit;

static pthread_key_t stack_key;

static size_t stack_bytes(void)
{
	return (stack.last + 1 - stack.base) * sizeof(struct frame);
}

static __attribute__((noinline)) bool stack_grow(void)
{
	size_t used = stack.top - stack.base, room = stack.base ? 2 * (used + 1) : 96;
	int saved_errno = errno;
	struct frame *frames;

	ktau_own_begin();
	if (stack.base) {
		frames = mremap(stack.base, stack_bytes(), room * sizeof(*frames), MREMAP_MAYMOVE);
		frames = frames == MAP_FAILED ? NULL : frames;
	} else {
		frames = ktau_fn_map(room * sizeof(*frames));
		pthread_setspecific(stack_key, frames);
	}
	if (frames) {
		stack.base = frames;
		stack.top = frames + used;
		stack.last = frames + room - 1;
	}
	ktau_own_end();
	errno = saved_errno;
	return frames;
}

static void set_busy(bool busy)
{
	cmm_barrier();
	stack.busy = busy;
	cmm_barrier();
}

/* End the calls above @frame, which will never reach their exit hooks. */
static void stack_unwind_to(const struct frame *frame)
{
	for (; stack.top > frame; stack.top--)
		if (stack.top->region)
			ktau_unwind(stack.top->region);
}

static void stack_free(void *unused)
{
	set_busy(true);
	stack_unwind_to(stack.base);
	ktau_own_begin();
	munmap(stack.base, stack_bytes());
	ktau_own_end();
	stack.span.bytes = 0;
	stack.base = stack.top = stack.last = NULL;
	set_busy(false);
}

static bool stack_peek(const void **calls, size_t *bytes)
{
	*calls = stack.base ? stack.base + 1 : NULL;
	*bytes = (stack.top - stack.base) * sizeof(struct frame);
	return !stack.busy;
}

/* Frames that find no memory are like calls whose entry was missed. */
static void stack_load(const void *calls, size_t bytes)
{
	size_t count = bytes / sizeof(struct frame);

	set_busy(true);
	stack.span.bytes = 0;
	stack.unstored = 0;
	do {
		stack.top = stack.last;
	} while ((size_t)(stack.last - stack.base) < count && stack_grow());
	stack.top = stack.base;
	if (count && count <= (size_t)(stack.last - stack.base)) {
		memcpy(stack.base + 1, calls, bytes);
		stack.top += count;
	}
	set_busy(false);
}

__attribute__((constructor(101))) static void stack_start(void)
{
	static const struct fiber_client client = { stack_peek, stack_load };

	pthread_key_create(&stack_key, stack_free);
	ktau_fiber_client = &client;
}

/* A function that calls setjmp() is never inlined, so frames that share its stack have ended. */
void ktau_fn_jump(uintptr_t sp)
{
	const struct frame *frame = stack.base;

	set_busy(true);
	while (frame < stack.top && frame[1].sp >= sp && frame->sp != sp)
		frame++;
	stack_unwind_to(frame);
	stack.unstored = 0;
	set_busy(false);
}

#ifdef __x86_64__
static bool on_signal_stack(void)
{
	stack_t current = { 0 };

	ktau_own_begin();
	sigaltstack(NULL, &current);
	ktau_own_end();
	return current.ss_flags & SS_ONSTACK;
}

/* Whether @call is made within @frame: if so, its return address is stored below that frame. */
__attribute__((no_sanitize_address))
static bool is_within(const struct frame *call, const struct frame *frame)
{
	const uintptr_t *word = (uintptr_t *)call->sp, *end = (uintptr_t *)frame->sp;

	if (word < end && end[-1] == call->caller)
		return true;
	if (word <= end && call->caller == frame->caller && call->place != frame->place)
		return true;	/* inlined */
	for (; word < end; word++)
		if (*word == call->caller)
			return true;
	return on_signal_stack();
}

/* Clang calls no exit hook while an exception unwinds. The next call shows what is gone. */
static __attribute__((noinline)) void stack_drop_unwound(uintptr_t sp, uintptr_t caller,
							 uintptr_t place)
{
	const struct frame call = { .sp = sp, .caller = caller, .place = place };
	const struct frame *frame = stack.top;

	while (frame->no_unwind && !is_within(&call, frame))
		frame--;

	/* A loop that calls the same function again cannot be told from one inlined into it. */
	for (const struct frame *same = frame; same->no_unwind && same->sp == sp; same--)
		if (same->place == place)
			frame = same - 1;
	stack_unwind_to(frame);
}
#else
static void stack_drop_unwound(uintptr_t sp, uintptr_t caller, uintptr_t place)
{
}
#endif

/* Push a frame, leave the hook, and enter the function's region if it has one. */
static inline void stack_push(uintptr_t function, uintptr_t sp, uintptr_t caller, uintptr_t place,
			      uint64_t value)
{
	struct frame *top = stack.top;
	ktau_region_t region = top->depth < ktau_fn_max_depth ? (ktau_region_t)value : 0;

	top[1] = (struct frame){
		.function = function, .sp = sp, .caller = caller, .place = place, .region = region,
		.depth = top->depth + !!region, .no_unwind = value & FN_NO_UNWIND,
	};
	stack.top = top + 1;
	set_busy(false);
	if (caa_likely(region))
		ktau_enter(region);
}

/*
 * The slow path: the stack is full or may hold unwound calls, or the function is new or not to be
 * measured.
 */
static __attribute__((noinline)) void enter_slow(uintptr_t function, uintptr_t sp,
						 uintptr_t caller, uintptr_t place,
						 unsigned int status)
{
	uint64_t value = 0;

	if (stack.top == stack.last && (stack.unstored || !stack_grow())) {
		stack.unstored++;
		ktau_lose("function_calls", 1);
		set_busy(false);
		return;
	}
	if (stack.top->no_unwind)
		stack_drop_unwound(sp, caller, place);
	if (!(status & NOT_MEASURED))
		value = fn_lookup(function) ?: ktau_fn_resolve(function);
	stack_push(function, sp, caller, place, value);
}

static inline __attribute__((always_inline)) void enter(uintptr_t function, uintptr_t sp,
							uintptr_t caller, uintptr_t place)
{
	unsigned int status = ktau_status();
	uint64_t value;

	if (!(status & KTAU_STATUS_RECORDS))
		return;
	if (caa_unlikely(stack.busy)) {
		ktau_lose("function_calls", 1);
		return;
	}
	set_busy(true);
	value = fn_lookup(function);
	if (caa_unlikely(!value || (status & NOT_MEASURED) || stack.top == stack.last ||
			 stack.top->no_unwind))
		enter_slow(function, sp, caller, place, status);
	else
		stack_push(function, sp, caller, place, value);
}

/* Returns whether the thread has gone to another fiber. */
static bool follow_fiber(uintptr_t sp, bool is_related)
{
	struct stack_span span;
	bool switched = ktau_fiber_notice(sp, is_related, &span);

	stack.span.bytes = 0;
	cmm_barrier();
	stack.span.low = span.low;
	cmm_barrier();
	if (stack.top && !ktau_fn_next_enter && !ktau_fn_next_exit)
		stack.span.bytes = span.bytes;
	return switched;
}

/* Whether the return address @caller is in the innermost function, or in one that it is inlined in. */
static bool is_from_top(uintptr_t caller)
{
	for (const struct frame *frame = stack.top; frame > stack.base && frame->sp == stack.top->sp;
	     frame--)
		if (caller - frame->function <= fn_size(fn_lookup(frame->function)))
			return true;
	return false;
}

/* A fiber that never returned leaves its calls behind. End them if a new one has its stack. */
static void stack_drop_replaced(uintptr_t sp, uintptr_t caller, uintptr_t place)
{
	const struct frame *frame = stack.base;

	set_busy(true);
	for (; frame < stack.top; frame++) {
		const struct frame *next = frame + 1;
		bool is_inlined = next->sp == sp && next->caller == caller && next->place != place;

		if (!is_inlined && (next->sp <= sp || (frame == stack.base && next->caller == caller)))
			break;
	}
	stack_unwind_to(frame);
	set_busy(false);
}

static __attribute__((noinline)) void enter_elsewhere(void *function, void *caller, uintptr_t sp,
						      uintptr_t place)
{
	if ((ktau_status() & KTAU_STATUS_RECORDS) && !stack.busy &&
	    follow_fiber(sp, is_from_top((uintptr_t)caller)))
		stack_drop_replaced(sp, (uintptr_t)caller, place);
	enter((uintptr_t)function, sp, (uintptr_t)caller, place);
	if (ktau_fn_next_enter)
		ktau_fn_next_enter(function, caller);
}

WRAP_EXPORT void __cyg_profile_func_enter(void *function, void *caller)
{
	uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
	uintptr_t place = (uintptr_t)__builtin_return_address(0);

	if (caa_likely(span_holds(&stack.span, sp)))
		enter((uintptr_t)function, sp, (uintptr_t)caller, place);
	else
		enter_elsewhere(function, caller, sp, place);
}

/* Pop a frame, leave the hook, and leave the function's region if it has one. */
static inline void stack_pop(void)
{
	ktau_region_t region = stack.top->region;

	stack.top--;
	set_busy(false);
	if (caa_likely(region))
		ktau_leave(region);
}

/*
 * The function is not the innermost. Either its callees skipped their exit hooks, or its own entry
 * was missed.
 */
static __attribute__((noinline)) void exit_slow(uintptr_t function)
{
	const struct frame *frame = stack.top;

	while (frame->function != function && frame > stack.base)
		frame--;
	if (frame == stack.base) {
		set_busy(false);
		return;
	}
	stack_unwind_to(frame);
	stack_pop();
}

static inline __attribute__((always_inline)) void leave(uintptr_t function)
{
	if (stack.busy)
		return;
	if (caa_unlikely(stack.unstored)) {
		stack.unstored--;
		return;
	}

	set_busy(true);
	if (caa_likely(stack.top->function == function))
		stack_pop();
	else
		exit_slow(function);
}

/* A function may jump to this hook when its frame is gone, and so seem to be far away. */
static __attribute__((noinline)) void exit_elsewhere(void *function, void *caller, uintptr_t sp)
{
	if ((ktau_status() & KTAU_STATUS_RECORDS) && !stack.busy)
		follow_fiber(sp, stack.top && sp > stack.top->sp &&
				 stack.top->function == (uintptr_t)function &&
				 stack.top->caller == (uintptr_t)caller);
	if (stack.top || stack.unstored)
		leave((uintptr_t)function);
	if (ktau_fn_next_exit)
		ktau_fn_next_exit(function, caller);
}

WRAP_EXPORT void __cyg_profile_func_exit(void *function, void *caller)
{
	uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();

	if (caa_likely(span_holds(&stack.span, sp)))
		leave((uintptr_t)function);
	else
		exit_elsewhere(function, caller, sp);
}
