/* SPDX-License-Identifier: MIT */
/*
 * Fibers: the stacks that a thread runs on, its own among them. Each has its own open calls, and
 * only those of the running one are in the thread's frames. The others are suspended, gain no time,
 * and may be resumed by any thread.
 *
 * A switch is either announced by a wrapper of the function that makes it, or noticed at the next
 * enter or leave, whose stack pointer lies outside the running fiber's span.
 */
#ifndef KTAU_TRACER_FIBERS_H
#define KTAU_TRACER_FIBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct stack_span {
	uintptr_t low;
	uintptr_t bytes;
};

static inline bool span_holds(const struct stack_span *span, uintptr_t sp)
{
	return sp - span->low < span->bytes;
}

/* The function hooks have open calls of their own, which go with a fiber too. */
struct fiber_client {
	/* Where they are and their size; false if a signal handler has interrupted a hook. */
	bool (*peek)(const void **calls, size_t *bytes);
	/* Replace them. */
	void (*load)(const void *calls, size_t bytes);
};

extern const struct fiber_client *ktau_fiber_client;

/* What a wrapper knows of a switch that is about to happen. */
struct fiber_switch {
	uintptr_t from_sp;
	uintptr_t to_sp;
	struct stack_span new_stack;	/* if a fiber starts, and the bounds are known */
	const void *from_context;	/* the ucontext_t of a swapcontext(), or NULL */
	const void *to_context;
	bool has_ended;			/* the running fiber will never go on */
};

void ktau_fiber_switch(const struct fiber_switch *to);

/*
 * Follow the thread to @sp, and return whether that is on another fiber. @is_related says that the
 * code there looks like part of the innermost call. @span gets what is known to be on the fiber.
 */
bool ktau_fiber_notice(uintptr_t sp, bool is_related, struct stack_span *span);

#endif /* KTAU_TRACER_FIBERS_H */
