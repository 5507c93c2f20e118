// SPDX-License-Identifier: MIT
/* Tables that the chunks of threads and of processes have in common. */
#include <string.h>

#include "arena/layout.h"
#include "writer/writer.h"

static const char *const causes[ARENA_LOSSES] = {
	[LOST_FORCED_CLOSES] = "forced_closes",
	[LOST_DROPPED_CALLS] = "dropped_calls",
	[LOST_TRACE_RECORDS] = REC_LOST_RECORDS,
	[LOST_REGION_NAMES] = "region_names",
	[LOST_PROFILE_ROWS] = "profile_rows",
	[LOST_VALUES] = "values",
	[LOST_MARK_TEXT] = "mark_text",
	[LOST_BLOBS] = "blobs",
	[LOST_KERNEL_THREADS] = "kernel_threads",
	[LOST_PROFILES] = REC_LOST_PROFILES,
};

void ktau_arena_build_losses(const struct ktau_arena *arena, struct rec_builder *b,
			     struct ktau_array *table)
{
	const struct obj_loss *loss;

	ktau_build_table(b, table, sizeof(struct rec_loss));
	for (int i = 0; i < ARENA_LOSSES; i++) {
		struct rec_loss row = { .count = uatomic_read(&arena->head->lost[i]) };

		memcpy(row.cause, causes[i], strlen(causes[i]));
		if (row.count)
			ktau_build_rows(b, &row, 1);
	}
	for_each_object(loss, walk, arena, OBJ_LOSS) {
		struct rec_loss row = loss->row;

		row.cause[sizeof(row.cause) - 1] = '\0';
		ktau_build_rows(b, &row, 1);
	}
}

/* Returns the bytes of @text that it took, or 0 without memory. */
static size_t add_string(struct rec_buffer *strings, const char *text, size_t room,
			 uint32_t *offset)
{
	size_t length = strnlen(text, room);
	char *copy;

	*offset = strings->size;
	copy = ktau_buffer_grow(strings, length + 1);
	if (!copy)
		return 0;
	memcpy(copy, text, length);
	copy[length] = '\0';
	return length + 1;
}

bool ktau_strings_add_pair(struct rec_buffer *strings, const char *text, size_t room,
			   uint32_t *first, uint32_t *second)
{
	size_t taken = add_string(strings, text, room, first);

	if (!taken || !second)
		return taken;
	if (taken > room)
		taken = room;
	return add_string(strings, text + taken, room - taken, second);
}

void ktau_build_buffer(struct rec_builder *b, struct ktau_array *table, struct rec_buffer *rows,
		       size_t stride)
{
	ktau_build_table(b, table, stride);
	if (rows->size)
		ktau_build_rows(b, rows->data, rows->size / stride);
	ktau_buffer_free(rows);
}
