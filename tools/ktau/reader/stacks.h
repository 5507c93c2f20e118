/* SPDX-License-Identifier: MIT */
/* The reader's own: the stacks of a thread, as they are stored. */
#ifndef KTAU_READ_STACKS_H
#define KTAU_READ_STACKS_H

#include "internal.h"

/* The time for which a stack stands: see struct ktau_weight. */
struct rd_sample {
	uint32_t cell;			/* a number of the thread's, which may mean nothing */
	uint32_t node;			/* ktau_sample.context; likewise */
	uint64_t ns;			/* never 0 */
	const struct rd_stack *stack;	/* NULL if no frame could be found */
	const struct rd_stack *waker;	/* or NULL */
	const char *symbol;		/* of the futex, or NULL */
	bool chosen;			/* some intervals are chosen, and it was taken in them */
};

/*
 * The thread's struct rd_sample, for g_array_unref(); never NULL. No two differ only in @ns, and
 * together they have at most RD_MAX_NS. No stack has more than REC_MAX_FRAMES frames.
 */
GArray *rd_samples_load(struct rd_reader *r, const struct rd_thread_priv *priv);

/* The recording's own copy of @stack, whose caller must be one too; NULL if it is too deep. */
const struct rd_stack *rd_intern_stack(struct rd_reader *r, const struct rd_stack *stack);

#endif /* KTAU_READ_STACKS_H */
