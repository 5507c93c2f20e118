/* SPDX-License-Identifier: MIT */
/* A program of which neither the kernel nor libktau has told: only its wall time is known. */
#ifndef KTAU_COLLECTOR_BARE_H
#define KTAU_COLLECTOR_BARE_H

#include "writer/writer.h"

struct bare_process {
	const char *path;
	uint32_t pid;
	uint64_t start_ns;	/* on KTAU_CLOCK_OWN */
	uint64_t end_ns;
	bool exited;		/* and was not killed */
};

void bare_process_write(const struct bare_process *bare, struct rec_writer *writer);

#endif /* KTAU_COLLECTOR_BARE_H */
