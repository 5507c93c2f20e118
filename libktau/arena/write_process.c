// SPDX-License-Identifier: MIT
/* From the arena of a process to its REC_PROCESS, REC_BLOB, REC_CLOCK and REC_LOST. */
#include <string.h>

#include "arena/layout.h"
#include "writer/writer.h"

#define FEW_NAMES_BYTES	(16 << 10)

static size_t text_room(const struct arena_walk *walk)
{
	return walk->size - offsetof(struct obj_name, text);
}

static void build_regions(const struct ktau_arena *arena, struct rec_builder *b,
			  struct ktau_array *table)
{
	struct rec_buffer names = {};
	const struct obj_name *name;
	uint32_t offset;

	for_each_object(name, walk, arena, OBJ_NAME) {
		if (name->kind == NAME_REGION &&
		    !ktau_strings_add_pair(&names, name->text, text_room(&walk), &offset, NULL))
			b->failed = true;
	}
	ktau_build_buffer(b, table, &names, 1);
}

static void build_names(const struct ktau_arena *arena, struct rec_builder *b,
			enum name_kind kind, struct rec_buffer *strings)
{
	const struct obj_name *name;
	uint32_t first, second;

	for_each_object(name, walk, arena, OBJ_NAME) {
		if (name->kind != kind)
			continue;
		if (!ktau_strings_add_pair(strings, name->text, text_room(&walk), &first,
					   &second)) {
			b->failed = true;
			return;
		}
		if (kind == NAME_DETAIL)
			ktau_build_rows(b, &(struct rec_detail){ name->id, first, second,
								 name->number }, 1);
		else if (kind == NAME_QUANTITY)
			ktau_build_rows(b, &(struct rec_quantity){ first, name->number }, 1);
		else
			ktau_build_rows(b, &(struct rec_metadata){ first, second }, 1);
	}
}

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
	struct rec_buffer strings = {};
	struct rec_builder b;

	memcpy(program, head->program, sizeof(program) - 1);
	ktau_build_begin(&b, &process.chunk, sizeof(process));
	ktau_build_table(&b, &process.program, 1);
	ktau_build_string(&b, program);
	build_regions(arena, &b, &process.regions);
	ktau_build_table(&b, &process.details, sizeof(struct rec_detail));
	build_names(arena, &b, NAME_DETAIL, &strings);
	ktau_build_table(&b, &process.quantities, sizeof(struct rec_quantity));
	build_names(arena, &b, NAME_QUANTITY, &strings);
	ktau_build_table(&b, &process.metadata, sizeof(struct rec_metadata));
	build_names(arena, &b, NAME_METADATA, &strings);
	ktau_build_buffer(&b, &process.strings, &strings, 1);
	return ktau_build_end(&b, writer);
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
	const struct obj_blob *blob;
	uint64_t index = 0;

	for_each_object(blob, walk, arena, OBJ_BLOB) {
		int err;

		if (index++ < arena->written_blobs)
			continue;
		err = write_blob(arena, blob, walk.size - sizeof(*blob), writer);
		if (err)
			return err;
		arena->written_blobs++;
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
	uint64_t before;
	int err;

	arena->written_bytes = uatomic_read(&arena->head->used);
	ktau_writer_lock(writer);
	write_new_clocks(arena, writer);
	before = writer->size;
	err = write_process(arena, writer);
	if (writer->size - before > FEW_NAMES_BYTES)
		arena->names_due = writer->size + 4 * (writer->size - before);
	write_losses(arena, writer);
	if (!err)
		err = write_new_blobs(arena, writer);
	ktau_writer_unlock(writer);
	return err;
}

bool ktau_arena_has_new_names(const struct ktau_arena *arena, const struct rec_writer *writer)
{
	return uatomic_read(&arena->head->used) != arena->written_bytes &&
	       writer->size >= arena->names_due;
}
