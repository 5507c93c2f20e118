// SPDX-License-Identifier: MIT
/* The writer's lock, which signal handlers and forked children can live with. */
#include <linux/futex.h>

#include "base/signals.h"
#include "writer.h"

static void futex_lock(int *lock)
{
	int expected = 0;

	if (__atomic_compare_exchange_n(lock, &expected, 1, false, __ATOMIC_ACQUIRE,
					__ATOMIC_RELAXED))
		return;
	while (__atomic_exchange_n(lock, 2, __ATOMIC_ACQUIRE))
		ktau_sys(futex, lock, FUTEX_WAIT_PRIVATE, 2, NULL);
}

void ktau_writer_lock(struct rec_writer *writer)
{
	int self = ktau_sys(gettid);

	/* Only this thread ever stores its own id there. */
	if (__atomic_load_n(&writer->holder, __ATOMIC_RELAXED) != self) {
		uint64_t before = ktau_signals_block();

		futex_lock(&writer->lock);
		__atomic_store_n(&writer->holder, self, __ATOMIC_RELAXED);
		writer->holder_mask = before;
	}
	writer->depth++;
}

void ktau_writer_unlock(struct rec_writer *writer)
{
	uint64_t before;

	if (--writer->depth)
		return;

	/* A writer that was never opened is all zeros, and descriptor 0 is not its own. */
	if (writer->fd > 0 && !writer->keep_open) {
		ktau_sys(close, writer->fd);
		writer->fd = -1;
	}
	before = writer->holder_mask;
	__atomic_store_n(&writer->holder, 0, __ATOMIC_RELAXED);
	if (__atomic_exchange_n(&writer->lock, 0, __ATOMIC_RELEASE) == 2)
		ktau_sys(futex, &writer->lock, FUTEX_WAKE_PRIVATE, 1);
	ktau_signals_restore(before);
}
