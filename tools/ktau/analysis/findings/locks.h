/* SPDX-License-Identifier: MIT */
/* What locks.c knows of each lock, for lock_words.c. */
#ifndef KTAU_FINDINGS_LOCKS_H
#define KTAU_FINDINGS_LOCKS_H

#include "internal.h"

/* What one thread had to do with one lock. */
struct lock_use {
	uint64_t waited_ns;
	uint64_t released_ns;	/* the waits of others that it ended */
};

struct lock {
	const char *noun;	/* "mutex"...; NULL if no stack or system call says what it is */
	GHashTable *uses;	/* struct thread_facts -> struct lock_use */
	bool passed_on;		/* a thread that waited for it also released it */
	bool outside;		/* a release came from no chosen thread, or never came */
	const char *place;	/* of its longest row */
	uint64_t place_ns;
	uint64_t busy_ns;	/* the sum of held_ns() */
};

/* Both add what is not there yet. */
struct lock *lock_of(struct search *s, const struct rd_wait *wait);
struct lock_use *lock_use_of(struct lock *lock, struct thread_facts *t);

static inline bool has_name(const char *object)
{
	return object && !g_str_has_prefix(object, "0x");
}

static inline bool runs_within(const struct rd_stack *stack, const char *function)
{
	while (stack && stack->function != function)
		stack = stack->caller;
	return stack;
}

#endif /* KTAU_FINDINGS_LOCKS_H */
