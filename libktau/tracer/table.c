// SPDX-License-Identifier: MIT
/* Finding a thread's objects by key. The table lies in the arena, and stays half empty. */
#include "tracer/memory.h"
#include "tracer/recorder.h"
#include "tracer/table.h"
#include "tracer/work.h"

#define FIRST_SLOTS	512

static bool resize(struct recorder *t, uint32_t nr_slots)
{
	struct object *object = ktau_arena_alloc(&t->arena,
						 sizeof(*object) + nr_slots * sizeof(struct slot));
	struct table table = { .mask = nr_slots - 1, .count = t->table.count };
	struct work work;

	if (!object)
		return false;
	table.slots = (struct slot *)(object + 1);
	ktau_work_begin(&work);
	for (uint32_t i = 0; t->table.slots && i <= t->table.mask; i++) {
		const struct slot *slot = &t->table.slots[i];

		if (slot->key)
			*ktau_table_slot(&table, slot->key) = *slot;
	}
	t->table = table;
	ktau_work_end(&work);
	return true;
}

bool ktau_table_init(struct recorder *t)
{
	return resize(t, FIRST_SLOTS);
}

void *ktau_object_new(struct recorder *t, size_t bytes)
{
	if (t->table.count > t->table.mask / 2 && !resize(t, 2 * (t->table.mask + 1)))
		return NULL;
	return ktau_arena_alloc(&t->arena, bytes);
}

void ktau_object_add(struct recorder *t, uint64_t key, struct object *object)
{
	struct slot *slot = ktau_table_slot(&t->table, key);

	ktau_object_publish(object, key >> 60);
	t->table.count++;
	slot->object = object;
	cmm_barrier();
	slot->key = key;
}
