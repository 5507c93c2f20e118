/* SPDX-License-Identifier: MIT */
/* The internals of the counters in <ktau.h>. */
#ifndef KTAU_COUNTERS_H
#define KTAU_COUNTERS_H

#include <stdbool.h>

#include <ktau.h>

#include "events/eventlist.h"

/* One place of the list. */
struct ktau_counter {
	const volatile struct ktau_cell *cell;
	struct ktau_reading base;	/* at the open */
};

/*
 * Identifies the thread that may read a set. It has its own page, which the kernel zeroes at any
 * fork.
 */
struct ktau_owner {
	uint64_t serial;	/* the opener's ktau_thread_serial */
	uint64_t fast_serial;	/* the same, or 0 if the first place is user */
};

/*
 * A set belongs to the thread that opened it, and only that thread may read it. No field changes
 * between the open and the close, so there is no lock. The kernel writes @container.
 */
struct ktau_counters {
	struct ktau_owner *owner;
	const volatile struct ktau_container *container;
	const volatile struct ktau_cell *user;	/* which stays zero */
	size_t size;
	size_t first_user;			/* the first place of user, or @size */
	struct ktau_clock clock;
	size_t map_bytes;
	struct ktau_reading *scratch;		/* of the open */
	struct ktau_eventlist list;
	struct ktau_counter places[];
};

/*
 * Identifies a thread without a system call, even one that reuses a dead thread's id or stack. It
 * is KTAU_NO_SERIAL until the thread's first open, and is never 0.
 */
#define KTAU_NO_SERIAL	UINT64_MAX
extern __thread uint64_t ktau_thread_serial __attribute__((tls_model("initial-exec")));

#endif /* KTAU_COUNTERS_H */
