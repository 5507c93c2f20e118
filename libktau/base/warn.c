// SPDX-License-Identifier: MIT
/* Printing a line on standard error, from any context. */
#include <string.h>
#include <time.h>

#include "error.h"
#include "signals.h"

static void write_without_signal(const char *bytes, size_t length)
{
	uint64_t before = ktau_signals_block(), pending = ktau_signals_pending(), raised = 0;
	long result = ktau_sys(write, STDERR_FILENO, bytes, length);

	if (result == -EPIPE)
		raised = KTAU_SIGNAL_BIT(SIGPIPE) & ~pending;
	else if (result == -EFBIG)
		raised = KTAU_SIGNAL_BIT(SIGXFSZ) & ~pending;
	if (raised)
		ktau_sys(rt_sigtimedwait, &raised, NULL, &(struct timespec){}, sizeof(raised));
	ktau_signals_restore(before);
}

void ktau_warn(const char *text)
{
	char line[768] = "ktau: ";
	size_t length = strlen(line);

	/* The text may hold a path, whose control characters must not reach the terminal. */
	for (; *text && length < sizeof(line) - 1; text++)
		line[length++] = (unsigned char)*text < ' ' || *text == 0x7f ? '?' : *text;
	line[length++] = '\n';
	write_without_signal(line, length);
}
