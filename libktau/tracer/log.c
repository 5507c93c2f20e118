// SPDX-License-Identifier: MIT
/* The log of definitions, and its copy in the arena of the process. */
#include <string.h>
#include <sys/mman.h>

#include "tracer/log.h"
#include "tracer/memory.h"
#include "tracer/work.h"

#define LOG_CHUNK	(16 << 10)

uint32_t ktau_nr_regions;
uint32_t ktau_nr_quantities;

static struct name *first_name, *last_name;
static char *log_next, *log_end;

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

static bool copy_to_arena(const struct object *object)
{
	struct object *copy = ktau_arena_alloc(&ktau_process->arena, object->size);

	if (!copy)
		return false;
	memcpy(copy + 1, object + 1, object->size - sizeof(*object));
	ktau_object_publish(copy, object->type);
	return true;
}

void ktau_names_publish(void)
{
	struct process *process = ktau_process;
	struct name *entry = process->published ? process->published->next : first_name;

	for (; process->has_arena && entry && copy_to_arena(&entry->object); entry = entry->next)
		process->published = entry;
}

uint32_t *ktau_log_counter(enum name_kind kind)
{
	if (kind == NAME_REGION)
		return &ktau_nr_regions;
	return kind == NAME_QUANTITY ? &ktau_nr_quantities : NULL;
}

/*
 * The last step of an append. A child repeats it, in case its fork interrupted another thread's
 * append.
 */
static void finish_append(void)
{
	struct name *entry = last_name ? last_name->next : first_name;
	uint32_t *counter;

	if (!entry)
		return;
	counter = entry->object.type == OBJ_NAME ? ktau_log_counter(entry->name.kind) : NULL;
	if (counter)
		store_release(counter, entry->name.id);
	store_release(&last_name, entry);
}

void ktau_log_append(struct name *entry)
{
	store_release(last_name ? &last_name->next : &first_name, entry);
	finish_append();
	ktau_names_publish();
}

void ktau_log_lock(struct work *work)
{
	ktau_work_begin(work);
	pthread_mutex_lock(&ktau_process->names_lock);
	finish_append();
}

void ktau_log_unlock(const struct work *work)
{
	pthread_mutex_unlock(&ktau_process->names_lock);
	ktau_work_end(work);
}
