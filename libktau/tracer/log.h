/* SPDX-License-Identifier: MIT */
/*
 * What a process defines lies in a log in private memory, which a forked child
 * inherits, and is copied from there to the arena. Entries never move.
 */
#ifndef KTAU_TRACER_LOG_H
#define KTAU_TRACER_LOG_H

#include "tracer/recorder.h"

struct name {
	struct name *next;
	uint64_t hash;
	union {
		struct object object;
		struct obj_name name;
		struct obj_blob blob;
	};
};

/* These only rise. They change under the names' lock, and any thread may read them. */
extern uint32_t ktau_nr_regions HIDDEN;
extern uint32_t ktau_nr_quantities HIDDEN;

/* Begin own work, and take the lock that all the rest needs. */
void ktau_log_lock(struct work *work);
void ktau_log_unlock(const struct work *work);

/* A zeroed entry for an object of @bytes, or NULL. Fill it in, and then append it. */
struct name *ktau_log_new(enum object_type type, size_t bytes);
void ktau_log_append(struct name *entry);

/* Copy the entries that are new to the arena of the process. */
void ktau_names_publish(void);

/* How many names of @kind there are, or NULL if they have no numbers. */
uint32_t *ktau_log_counter(enum name_kind kind);

#endif /* KTAU_TRACER_LOG_H */
