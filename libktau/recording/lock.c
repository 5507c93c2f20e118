// SPDX-License-Identifier: MIT
/* What lets the writer run anywhere: its lock, and a warning that raises no signal. */
#include <linux/futex.h>
#include <string.h>
#include <time.h>

#include "recording/writer.h"
#include "sys.h"

#define SIGNAL_BIT(signal)	(1ULL << ((signal) - 1))

/* The kernel's signal sets are the first 64 bits of the C library's. */
static void block_signals(void *before)
{
	const uint64_t all = ~0ULL;

	ktau_sys(rt_sigprocmask, SIG_BLOCK, &all, before, sizeof(all));
}

static void restore_signals(const void *before)
{
	ktau_sys(rt_sigprocmask, SIG_SETMASK, before, NULL, sizeof(uint64_t));
}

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
	sigset_t before = {};

	/* Only this thread ever stores its own id there. */
	if (__atomic_load_n(&writer->holder, __ATOMIC_RELAXED) != self) {
		block_signals(&before);
		futex_lock(&writer->lock);
		__atomic_store_n(&writer->holder, self, __ATOMIC_RELAXED);
		writer->holder_mask = before;
	}
	writer->depth++;
}

void ktau_writer_unlock(struct rec_writer *writer)
{
	sigset_t before;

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
	restore_signals(&before);
}

static void write_without_signal(const char *bytes, size_t length)
{
	uint64_t before, pending = 0, raised = 0;
	long result;

	block_signals(&before);
	ktau_sys(rt_sigpending, &pending, sizeof(pending));
	result = ktau_sys(write, STDERR_FILENO, bytes, length);
	if (result == -EPIPE)
		raised = SIGNAL_BIT(SIGPIPE) & ~pending;
	else if (result == -EFBIG)
		raised = SIGNAL_BIT(SIGXFSZ) & ~pending;
	if (raised)
		ktau_sys(rt_sigtimedwait, &raised, NULL, &(struct timespec){}, sizeof(raised));
	restore_signals(&before);
}

void ktau_warn(const char *text)
{
	char line[768] = "ktau: ";
	size_t length = strlen(line);

	/* Paths get here, and must not drive the terminal. */
	for (; *text && length < sizeof(line) - 1; text++)
		line[length++] = (unsigned char)*text < ' ' || *text == 0x7f ? '?' : *text;
	line[length++] = '\n';
	write_without_signal(line, length);
}
