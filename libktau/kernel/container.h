/* SPDX-License-Identifier: MIT */
/*
 * Reading a thread's own container. The kernel writes it only between two instructions of that
 * thread, so compiler barriers are all that the loop of struct ktau_container needs.
 */
#ifndef KTAU_KERNEL_CONTAINER_H
#define KTAU_KERNEL_CONTAINER_H

#include <stdint.h>

#include <linux/ktau.h>

#include "base/atomic.h"

static inline const struct ktau_cell *ktau_container_cells(const struct ktau_container *c)
{
	return (const void *)((const char *)c + c->cells_offset);
}

/* Start a pass of the loop. */
static inline uint64_t ktau_read_begin(const struct ktau_container *c)
{
	uint64_t seq = uatomic_read(&c->seq);

	cmm_barrier();
	return seq;
}

/*
 * Positive if the kernel has written @c since ktau_read_begin() gave @seq, and else 0. The load is
 * a plain one, which the compiler can join with the comparison.
 */
static inline int64_t ktau_read_retry(const struct ktau_container *c, uint64_t seq)
{
	cmm_barrier();
	return seq ^ c->seq;
}

#endif /* KTAU_KERNEL_CONTAINER_H */
