/* SPDX-License-Identifier: MIT */
/* The internals of the counters in <ktau.h>. */
#ifndef KTAU_COUNTERS_H
#define KTAU_COUNTERS_H

#include <ktau.h>
#include <linux/ktau.h>

/* One place of the list. */
struct ktau_counter {
	struct ktau_reading base;	/* at the open */
	const struct ktau_cell *cell;
} __attribute__((aligned(16)));

/* Identifies the thread that may read a set. */
struct ktau_owner {
	uint64_t serial;	/* the opener's ktau_thread_serial */
	uint64_t fast_serial;	/* the same, or 0 if the first place is user */
};

/*
 * A set belongs to the thread that opened it, and only that thread may read it. No field changes
 * between the open and the close, so there is no lock. The kernel writes @container.
 *
 * The set is mapped so that a page ends after @owner, and the kernel zeroes that page at any fork.
 * After @places, the mapping holds what @scratch and @names point to. Nothing is on the heap, where
 * a leak checker would find no pointer to it.
 */
struct ktau_counters {
	struct ktau_owner owner;
	const struct ktau_container *container;
	const struct ktau_cell *user;		/* which stays zero */
	size_t size;
	size_t first_user;			/* the first place of user, or @size */
	struct ktau_clock clock;
	size_t container_bytes;
	size_t set_bytes;			/* of its mapping */
	struct ktau_reading *scratch;		/* of the open */
	const char **names;			/* of the places */
	struct ktau_counter places[];
};

/*
 * Identifies a thread without a system call, even one that reuses a dead thread's id or stack. It
 * is KTAU_NO_SERIAL until the thread's first open, and is never 0.
 */
#define KTAU_NO_SERIAL	UINT64_MAX
extern __thread uint64_t ktau_thread_serial __attribute__((tls_model("initial-exec")));

#endif /* KTAU_COUNTERS_H */
