/* SPDX-License-Identifier: MIT */
/* The work on one request. Its strings last until walk_end(). */
#ifndef KTAU_UNWIND_WALK_H
#define KTAU_UNWIND_WALK_H

#include "binary.h"
#include "machine.h"

struct walk {
	const struct unwind_request *request;
	struct machine machine;
	struct search search;
	struct perf_map *perf_map;	/* NULL until it is needed */
	const struct ktau_map_row *last_map;	/* this and the next save a search for most frames */
	struct binary *last_binary;
	GPtrArray *texts;		/* for g_free() */
	GArray *frames;			/* struct frame, innermost first */
};

void walk_start(struct walk *walk, const struct unwind_request *request);
/* Fill in @frames. */
void walk_stack(struct walk *walk);
/* The name of the variable at an address of the process, or NULL. */
const char *walk_variable(struct walk *walk, uint64_t address);
void walk_end(struct walk *walk);

#endif /* KTAU_UNWIND_WALK_H */
