/* SPDX-License-Identifier: MIT */
/*
 * The names and inherited blobs of a process are appended to a log in private memory, and copied
 * from there to the arena. A forked child inherits the log, but not the arena. It copies a name only
 * when it uses it, so a fork costs the same however many there are.
 *
 * The names' lock guards appending. An entry never moves and its object never changes, so reading
 * that needs no lock.
 */
#ifndef KTAU_TRACER_LOG_H
#define KTAU_TRACER_LOG_H

#include "tracer/recorder.h"

struct name {
	struct name *next;	/* the next key of metadata, or the next blob */
	struct name *latest;	/* a region's detail, or NULL; a key's text, which may be itself */
	uint64_t hash;
	uint32_t generation;	/* of the last process that copied this region or quantity */
	union {
		struct object object;
		struct obj_name name;
		struct obj_blob blob;
	};
};

/* These only rise. They change under the names' lock, and any thread may read them. */
extern uint32_t ktau_nr_regions HIDDEN;
extern uint32_t ktau_nr_quantities HIDDEN;

/* The entry of a region or a quantity, or NULL. */
struct name *ktau_log_find(enum rec_name_kind kind, uint32_t number);

/*
 * A thread is about to record its first figure for this region or quantity. Make sure that the
 * arena of the process names it, which may take the names' lock. False if there is no room.
 */
bool ktau_log_use(enum rec_name_kind kind, uint32_t number);

/* Begin own work, and take the names' lock. All the functions below need it. */
void ktau_log_lock(struct work *work);
void ktau_log_unlock(const struct work *work);

/* A zeroed entry for an object of @bytes, or NULL. Fill it in, and give it to one of the next four. */
struct name *ktau_log_new(enum object_type type, size_t bytes);

/* Add a region or a quantity, and give it the next number. Like the next three, false without room. */
bool ktau_log_add_numbered(struct name *entry);
/* Add a new key of metadata, with its first text. */
bool ktau_log_add_key(struct name *entry);
bool ktau_log_add_blob(struct name *entry);
/* Make @entry the detail of the region @subject, or the text of the key @subject. */
bool ktau_log_change(struct name *subject, struct name *entry);

/* ktau_object_publish() for a name or a blob in the arena of the process. */
void ktau_log_publish(struct object *object, enum object_type type);

/* Give the new arena of the process the metadata and blobs of its ancestors. */
void ktau_log_inherit(void);

#endif /* KTAU_TRACER_LOG_H */
