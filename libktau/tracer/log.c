// SPDX-License-Identifier: MIT
/* The log of definitions, and its copy in the arena of the process. */
#include <string.h>
#include <sys/mman.h>

#include "tracer/log.h"
#include "tracer/memory.h"
#include "tracer/work.h"

#define LOG_CHUNK	(16 << 10)
#define MAX_NAMES	(1U << 24)	/* of one kind */

/* A child repeats this much metadata, and as much in blobs. For more it refers to an ancestor. */
#define MAX_REPEATED_BYTES	2048
/* It then still repeats the first keys, by which wrappers announce themselves. */
#define FIRST_KEYS_BYTES	256

/* Entries by number lie in arrays that double in size, so that none has to move. */
#define FIRST_NUMBERS	512
#define NUMBER_ARRAYS	16

_Static_assert(FIRST_NUMBERS * ((1ULL << NUMBER_ARRAYS) - 1) > MAX_NAMES, "too few arrays");

/* @end may lag, if a fork interrupted another thread's append. */
struct name_list {
	struct name *first;
	struct name **end;
};

uint32_t ktau_nr_regions;
uint32_t ktau_nr_quantities;

static struct name **numbered[REC_NAME_QUANTITY + 1][NUMBER_ARRAYS];
static struct name_list keys = { .end = &keys.first }, blobs = { .end = &blobs.first };
static char *log_next, *log_end;

/*
 * What is in the arena of this process, and what a child that is forked now would refer to. The
 * second stays the ancestor's until the arena has all that it inherits.
 */
static struct rec_inherited contents[2], *own_contents, *inheritable = contents;

struct name *ktau_log_new(enum object_type type, size_t bytes)
{
	size_t size = (bytes + 7) & ~(size_t)7, needed = sizeof(struct name) + size;
	struct name *entry;

	if (!log_end || needed > (size_t)(log_end - log_next)) {
		size_t chunk = needed > LOG_CHUNK ? needed : LOG_CHUNK;
		char *base = ktau_alloc_pages(chunk, MADV_NORMAL);

		if (!base)
			return NULL;
		store_release(&log_end, NULL);
		store_release(&log_next, base);
		store_release(&log_end, base + chunk);
	}
	entry = (struct name *)log_next;
	store_release(&log_next, log_next + offsetof(struct name, object) + size);
	entry->object = (struct object){ type, size };
	return entry;
}

void ktau_log_publish(struct object *object, enum object_type type)
{
	ktau_object_publish(object, type);
	if (type == OBJ_BLOB)
		own_contents->blobs++;
	else
		own_contents->names++;
}

static bool copy_to_arena(const struct name *entry)
{
	const struct object *object = &entry->object;
	struct object *copy = ktau_arena_alloc(&ktau_process->arena, object->size);

	if (!copy)
		return false;
	memcpy(copy + 1, object + 1, object->size - sizeof(*object));
	ktau_log_publish(copy, object->type);
	return true;
}

static uint32_t *counter_of(enum rec_name_kind kind)
{
	return kind == REC_NAME_REGION ? &ktau_nr_regions : &ktau_nr_quantities;
}

static unsigned int array_of(uint32_t number)
{
	return 31 - __builtin_clz(number / FIRST_NUMBERS + 1);
}

static struct name **slot_of(enum rec_name_kind kind, uint32_t number)
{
	unsigned int array = array_of(number);

	return &numbered[kind][array][number + FIRST_NUMBERS - (FIRST_NUMBERS << array)];
}

struct name *ktau_log_find(enum rec_name_kind kind, uint32_t number)
{
	return number - 1 < load_acquire(counter_of(kind)) ? *slot_of(kind, number) : NULL;
}

static bool is_in_arena(const struct name *entry)
{
	return load_acquire(&ktau_process->has_arena) &&
	       load_acquire(&entry->generation) == ktau_process->generation;
}

static bool copy_numbered(struct name *entry)
{
	if (!copy_to_arena(entry) || (entry->latest && !copy_to_arena(entry->latest)))
		return false;
	store_release(&entry->generation, ktau_process->generation);
	return true;
}

bool ktau_log_use(enum rec_name_kind kind, uint32_t number)
{
	struct name *entry = ktau_log_find(kind, number);
	struct work work;
	bool named;

	/* Without an arena, this is a recorder from which nothing is written. */
	if (!entry || !load_acquire(&ktau_process->has_arena) || is_in_arena(entry))
		return true;
	ktau_log_lock(&work);
	named = is_in_arena(entry) || copy_numbered(entry);
	ktau_log_unlock(&work);
	return named;
}

bool ktau_log_add_numbered(struct name *entry)
{
	enum rec_name_kind kind = entry->name.kind;
	uint32_t number = *counter_of(kind) + 1;
	struct name ***array = &numbered[kind][array_of(number)];

	if (number > MAX_NAMES)
		return false;
	if (!*array)
		*array = ktau_alloc_pages((FIRST_NUMBERS << array_of(number)) * sizeof(**array),
					  MADV_NORMAL);
	if (!*array)
		return false;
	entry->name.number = number;
	*slot_of(kind, number) = entry;
	store_release(counter_of(kind), number);
	/* This spares the first use a lock. If it fails, that use tries again. */
	if (ktau_process->has_arena)
		copy_numbered(entry);
	return true;
}

static bool add_to_list(struct name_list *list, struct name *entry)
{
	if (!ktau_process->has_arena || !copy_to_arena(entry))
		return false;
	entry->latest = entry;
	while (*list->end)
		list->end = &(*list->end)->next;
	store_release(list->end, entry);
	return true;
}

bool ktau_log_add_key(struct name *entry)
{
	return add_to_list(&keys, entry);
}

bool ktau_log_add_blob(struct name *entry)
{
	return add_to_list(&blobs, entry);
}

bool ktau_log_change(struct name *subject, struct name *entry)
{
	/* The detail of a region that is not yet in the arena will go there with it. */
	bool waits = entry->name.kind == REC_NAME_DETAIL && !is_in_arena(subject);

	if (!waits && (!ktau_process->has_arena || !copy_to_arena(entry)))
		return false;
	store_release(&subject->latest, entry);
	return true;
}

static bool is_small(const struct name_list *list)
{
	size_t bytes = 0;

	for (struct name *entry = list->first; entry && bytes <= MAX_REPEATED_BYTES;
	     entry = entry->next)
		bytes += entry->latest->object.size;
	return bytes <= MAX_REPEATED_BYTES;
}

/* Copy the first entries of @list, up to @most bytes. Returns whether that was all. */
static bool repeat(const struct name_list *list, size_t most)
{
	size_t bytes = 0;

	for (struct name *entry = list->first; entry; entry = entry->next) {
		bytes += entry->latest->object.size;
		if (bytes > most || !copy_to_arena(entry->latest))
			return false;
	}
	return true;
}

void ktau_log_inherit(void)
{
	struct ktau_arena *arena = &ktau_process->arena;
	struct rec_inherited inherited = *inheritable;

	own_contents = &contents[inheritable == contents];
	*own_contents = (struct rec_inherited){ .process = arena->identity.id };
	if (!repeat(&keys, is_small(&keys) ? MAX_REPEATED_BYTES : FIRST_KEYS_BYTES))
		inherited.flags |= REC_INHERITS_METADATA;
	/* Blobs have no key by which a reader could match a copy, so it is all of them or none. */
	if (!is_small(&blobs) || !repeat(&blobs, MAX_REPEATED_BYTES))
		inherited.flags |= REC_INHERITS_BLOBS;
	if (inherited.flags)
		arena->head->inherited = inherited;
	store_release(&inheritable, own_contents);
}

void ktau_log_lock(struct work *work)
{
	ktau_work_begin(work);
	pthread_mutex_lock(&ktau_process->names_lock);
}

void ktau_log_unlock(const struct work *work)
{
	pthread_mutex_unlock(&ktau_process->names_lock);
	ktau_work_end(work);
}
