// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <unistd.h>

#include <glib.h>

#include "util.h"

#define FIRST_US	500000
#define NEXT_US		200000

static int64_t due_us;
static int shown_columns;

void progress(const char *what, uint64_t done, uint64_t total)
{
	int64_t now_us = g_get_monotonic_time();

	if (!due_us)
		due_us = now_us + FIRST_US;
	if (now_us < due_us)
		return;
	due_us = now_us + NEXT_US;
	if (isatty(STDERR_FILENO))
		shown_columns = fprintf(stderr, "\rktau: %s: %3.0f%%", what,
					100.0 * MIN(done, total) / MAX(total, 1));
}

void progress_end(void)
{
	if (shown_columns > 0)
		fprintf(stderr, "\r%*s\r", shown_columns, "");
	shown_columns = 0;
	due_us = 0;
}

void progress_profiles(unsigned int done, unsigned int total)
{
	progress("reading profiles", done, total);
	if (done == total)
		progress_end();
}
