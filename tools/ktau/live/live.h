/* SPDX-License-Identifier: MIT */
/* What ktau dump has gathered, and its two ways of printing that. */
#ifndef KTAU_DUMP_H
#define KTAU_DUMP_H

#include "inspect.h"
#include "util/json_writer.h"

/* One thread in one watch. */
struct dump_entry {
	struct ktau_thread *thread;
	const struct ktau_eventlist *events;
};

struct dump {
	GArray *entries;		/* by process and thread; a thread's main one is first */
	GPtrArray *lists;		/* owns the entries' events */
	uint64_t lost[KTAU_LOST_MAX];
};

void dump_print_text(const struct dump *dump);
void dump_print_json(const struct dump *dump);

/* Print the watches that the caller may see, with their functions. Returns an exit status. */
int dump_watches(bool json);

/* Write the member "lost" with the counts that are not zero. @lost is by enum ktau_loss. */
void dump_put_lost(struct json_writer *w, const uint64_t *lost);

#endif /* KTAU_DUMP_H */
