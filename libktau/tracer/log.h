/* SPDX-License-Identifier: MIT */
/*
 * The names and inherited blobs of a process are appended to a log in private memory, and copied
 * from there to the arena. A forked child inherits the log, but not the arena.
 *
 * The names' lock guards appending. An entry never moves or changes, so reading one needs no lock.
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

/* Begin own work, and take the names' lock. All the other functions need it. */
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
