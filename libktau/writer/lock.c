// SPDX-License-Identifier: MIT
/*
 * The writer's lock. It is recursive, and blocks signals so that a handler cannot deadlock on it.
 */
#include <linux/futex.h>

#include "base/atomic.h"
#include "base/signals.h"
#include "writer.h"

static void futex_lock(int *lock)
{
	if (!uatomic_cmpxchg(lock, 0, 1))
		return;
	while (uatomic_xchg(lock, 2))
		ktau_sys(futex, lock, FUTEX_WAIT_PRIVATE, 2, NULL);
}

void ktau_writer_lock(struct rec_writer *writer)
{
	int self = ktau_sys(gettid);

	/* Only this thread ever stores its own id there. */
	if (uatomic_read(&writer->holder) != self) {
		uint64_t before = ktau_signals_block();

		futex_lock(&writer->lock);
		uatomic_set(&writer->holder, self);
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
	if (writer->fd > 0 && !writer->keep_open)
		ktau_writer_close(writer);
	before = writer->holder_mask;
	uatomic_set(&writer->holder, 0);
	if (uatomic_xchg(&writer->lock, 0) == 2)
		ktau_sys(futex, &writer->lock, FUTEX_WAKE_PRIVATE, 1);
	ktau_signals_restore(before);
}
