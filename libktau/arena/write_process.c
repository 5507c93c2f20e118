// SPDX-License-Identifier: MIT
/* From the arena of a process to its REC_PROCESS, REC_NAMES, REC_BLOB, REC_CLOCK and REC_LOST. */
#include <string.h>

#include "arena/layout.h"
#include "writer/writer.h"

static int write_process(const struct ktau_arena *arena, struct rec_writer *writer)
{
	const struct arena_head *head = arena->head;
	struct rec_process process = {
		.chunk = { .type = REC_PROCESS, .id = arena->identity.id },
		.serial = arena->serial,
		.watch = arena->identity.watch,
		.cost_ps = head->cost_ps,
		.pid = arena->identity.pid,
		.state = load_acquire(&head->state),
		.rank = ktau_arena_rank(arena),
		.switched_off = head->switched_off,
	};
	char program[sizeof(head->program)] = "";
	struct rec_builder b;

	memcpy(program, head->program, sizeof(program) - 1);
	ktau_build_begin(&b, &process.chunk, sizeof(process));
	ktau_build_table(&b, &process.program, 1);
	ktau_build_string(&b, program);
	return ktau_build_end(&b, writer);
}

static void build_name(struct rec_builder *b, struct rec_buffer *strings,
		       const struct obj_name *name, size_t size)
{
	struct rec_name row = { .kind = name->kind, .number = name->number, .value = name->value };

	if (!ktau_strings_add_pair(strings, name->text, size - offsetof(struct obj_name, text),
				   &row.text, &row.second))
		b->failed = true;
	ktau_build_rows(b, &row, 1);
}

/* The owner fills in one object at a time, so none before a finished one can still be a name. */
static int write_new_names(struct ktau_arena *arena, struct rec_writer *writer)
{
	struct arena_walk walk = ktau_arena_walk(arena, OBJ_NAME, sizeof(struct obj_name));
	struct rec_names names = {
		.chunk = { .type = REC_NAMES, .id = arena->identity.id },
		.first = arena->written_names,
		.inherited = arena->head->inherited,
	};
	uint64_t end = arena->names_end;
	struct rec_buffer strings = {};
	const struct obj_name *name;
	struct rec_builder b;
	int err;

	ktau_build_begin(&b, &names.chunk, sizeof(names));
	ktau_build_table(&b, &names.names, sizeof(struct rec_name));
	for (ktau_arena_seek(&walk, end); (name = ktau_arena_next(&walk)); end = walk.position)
		build_name(&b, &strings, name, walk.size);
	if (end == arena->names_end && (end || !names.inherited.process))
		return 0;
	ktau_build_buffer(&b, &names.strings, &strings, 1);
	err = ktau_build_end(&b, writer);
	if (err)
		return err;
	arena->written_names += names.names.count;
	arena->names_end = end;
	return 0;
}

static int write_blob(const struct ktau_arena *arena, const struct obj_blob *blob, size_t room,
		      struct rec_writer *writer)
{
	struct rec_blob out = {
		.chunk = { .type = REC_BLOB, .id = arena->identity.id },
		.index = arena->written_blobs,
		.profile = blob->profile,
	};
	uint64_t bytes = uatomic_read(&blob->bytes);
	struct rec_builder b;

	memcpy(out.type, blob->type, sizeof(out.type) - 1);
	ktau_build_begin(&b, &out.chunk, sizeof(out));
	ktau_build_table(&b, &out.data, 1);
	ktau_build_rows(&b, blob->data, bytes < room ? bytes : room);
	return ktau_build_end(&b, writer);
}

static int write_new_blobs(struct ktau_arena *arena, struct rec_writer *writer)
{
	struct arena_walk walk = ktau_arena_walk(arena, OBJ_BLOB, sizeof(struct obj_blob));
	const struct obj_blob *blob;

	ktau_arena_seek(&walk, arena->blobs_end);
	while ((blob = ktau_arena_next(&walk))) {
		int err = write_blob(arena, blob, walk.size - sizeof(*blob), writer);

		if (err)
			return err;
		arena->written_blobs++;
		arena->blobs_end = walk.position;
	}
	return 0;
}

/* The owner takes these instants, since a collector may be in another time namespace. */
static void write_new_clocks(struct ktau_arena *arena, struct rec_writer *writer)
{
	for (int i = 0; i < 2; i++) {
		struct rec_clock clock = arena->head->clocks[i];

		if (clock.time_ns <= arena->written_clock_ns)
			continue;
		arena->written_clock_ns = clock.time_ns;
		clock.chunk = (struct rec_chunk){ .type = REC_CLOCK, .id = arena->identity.id };
		ktau_writer_put(writer, &(struct iovec){ &clock, sizeof(clock) }, 1);
	}
}

static void write_losses(const struct ktau_arena *arena, struct rec_writer *writer)
{
	struct rec_lost lost = { .chunk = { .type = REC_LOST, .id = arena->identity.id } };
	struct rec_builder b;

	ktau_build_begin(&b, &lost.chunk, sizeof(lost));
	ktau_arena_build_losses(arena, &b, &lost.lost);
	if (lost.lost.count)
		ktau_build_end(&b, writer);
	else
		ktau_buffer_free(&b.body);
}

int ktau_arena_write_process(struct ktau_arena *arena, struct rec_writer *writer)
{
	uint64_t used = load_acquire(&arena->head->used);
	int err;

	ktau_writer_lock(writer);
	write_new_clocks(arena, writer);
	err = write_process(arena, writer) ?: write_new_names(arena, writer);
	write_losses(arena, writer);
	if (!err)
		err = write_new_blobs(arena, writer);
	ktau_writer_unlock(writer);
	/* An object that was still being filled in gets another turn. One without room does not. */
	if (!err)
		used = arena->names_end > arena->blobs_end ? arena->names_end : arena->blobs_end;
	arena->written_bytes = used;
	return err;
}

bool ktau_arena_has_new_names(const struct ktau_arena *arena)
{
	return uatomic_read(&arena->head->used) != arena->written_bytes;
}
