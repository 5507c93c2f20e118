/* SPDX-License-Identifier: MIT */
/* Bringing running processes into a watch, for ktau attach and ktau top. */
#ifndef KTAU_PROCESSES_H
#define KTAU_PROCESSES_H

#include <stdint.h>

#include <glib.h>

struct attached {
	unsigned int descendants;
	unsigned int refused;		/* descendants that could not be measured */
	uint64_t lost_threads;		/* that those had */
};

/*
 * Attach the watch of @fd, which must follow children, to the uint32_t @pids and to all their
 * descendants. A process that has ended is named in a note, and removed from @pids. Returns an exit
 * status: it is an error if none is left, or if one of @pids may not be measured.
 */
int processes_attach(int fd, GArray *pids, struct attached *attached);

#endif /* KTAU_PROCESSES_H */
