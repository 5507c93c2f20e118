// SPDX-License-Identifier: GPL-2.0
/* A collector's view of an arena: it follows the owner's growth, and trusts nothing. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <ktau.h>

#include "kselftest_harness.h"
#include "settings/settings.h"
#include "tracer/memory.h"
#include "writer/writer.h"

#define RING_UNITS	1024

FIXTURE(arena)
{
	struct ktau_arena owner;
	struct ktau_arena view;
	struct rec_writer writer;
	int fd;
};

FIXTURE_SETUP(arena)
{
	struct ktau_arena_identity identity = {
		.id = 1, .process = 2, .ring_units = RING_UNITS,
		.clock.kind = KTAU_CLOCK_MONOTONIC,
	};
	struct rec_origin origin = {
		.run = &(struct ktau_run){ .name = "run", .dir = "." },
		.settings = &(struct ktau_settings){},
	};

	ASSERT_TRUE(ktau_arena_create(&self->owner, &identity, 4096, &self->fd));
	ASSERT_EQ(0, ktau_arena_map(&self->view, self->fd));
	ASSERT_EQ(0, ktau_writer_open(&self->writer, &origin));
}

FIXTURE_TEARDOWN(arena)
{
	unlink(self->writer.path);
}

TEST_F(arena, view_follows_growth_after_the_descriptor_is_closed)
{
	uint64_t count = 0;
	struct obj_row *row;

	close(self->fd);
	for (uint64_t i = 0; i < 50000; i++) {
		row = ktau_arena_alloc(&self->owner, sizeof(*row));
		ASSERT_NE(NULL, row);
		row->row.calls = i;
		ktau_object_publish(&row->object, OBJ_ROW);
	}
	EXPECT_GT(self->owner.nr_segments, 5U);
	ASSERT_EQ(0, ktau_arena_write(&self->view, &self->writer));
	for_each_object(row, walk, &self->view, OBJ_ROW)
		ASSERT_EQ(count++, row->row.calls);
	EXPECT_EQ(50000U, count);
}

TEST_F(arena, refuses_what_is_not_one)
{
	int unsealed = memfd_create("unsealed", 0);
	struct ktau_arena view;

	ASSERT_EQ(ARENA_HEAD_BYTES, write(unsealed, self->owner.head, ARENA_HEAD_BYTES));
	ASSERT_EQ(0, ftruncate(unsealed, 1 << 20));
	EXPECT_EQ(-EPROTO, ktau_arena_map(&view, unsealed));
	self->owner.head->identity.ring_units = RING_UNITS + 1;
	EXPECT_EQ(-EPROTO, ktau_arena_map(&view, self->fd));
	self->owner.head->identity.ring_units = ARENA_RING_UNITS_MAX;
	EXPECT_EQ(-EPROTO, ktau_arena_map(&view, self->fd));
	self->owner.head->identity.ring_units = RING_UNITS;
	self->owner.head->magic++;
	EXPECT_EQ(-EPROTO, ktau_arena_map(&view, self->fd));
}

/* Mostly small numbers, so that counts and kinds get past the first check. */
static void scribble(void *start, size_t bytes, unsigned int *seed)
{
	uint32_t *words = start;

	for (size_t i = 0; i < bytes / sizeof(*words); i++)
		words[i] = rand_r(seed) % 3 ? rand_r(seed) % 5U : rand_r(seed) * 2654435761U;
}

static void fill_with_rubbish(struct ktau_arena *arena, unsigned int *seed)
{
	struct arena_head *head = arena->head;
	char *next = arena->segments[0].base, *end = next + arena->segments[0].bytes;

	scribble(head, arena->mapped_bytes, seed);
	while (end - next > 256) {
		struct object *object = (struct object *)next;

		object->type = 1 + rand_r(seed) % OBJ_CELL_STATE;
		object->size = 8 + 8 * (rand_r(seed) % 31);
		next += object->size;
	}
	if (rand_r(seed) % 4)
		head->used = next - arena->segments[0].base;
	if (rand_r(seed) % 4)
		head->ring_head = head->ring_tail + rand_r(seed) % (RING_UNITS + 2);
}

TEST_F(arena, rubbish_is_written_within_bounds)
{
	unsigned int rounds = getenv("KTAU_TORTURE") ? 50000 : 500;

	for (unsigned int round = 0; round < rounds; round++) {
		uint64_t before = self->writer.size;
		unsigned int seed = round;

		fill_with_rubbish(&self->owner, &seed);
		self->view.identity.process = round % 2 ? 1 : 2;
		self->view.names_end = 0;
		self->view.blobs_end = 0;
		ASSERT_EQ(0, ktau_arena_drain(&self->view, &self->writer, NULL, NULL));
		ASSERT_EQ(0, ktau_arena_write(&self->view, &self->writer));
		/* The last object may reach past the memory that was scribbled on. */
		ASSERT_LT(self->writer.size - before, 4 * self->owner.mapped_bytes +
			  (self->owner.head->used > self->owner.segments[0].bytes ? KTAU_BLOB_MAX : 0));
		self->writer.size = before;
	}
}

TEST_F(arena, an_object_larger_than_any_real_one_is_passed_over)
{
	struct obj_blob *blob = ktau_arena_alloc(&self->owner, sizeof(*blob));

	blob->bytes = 2 * KTAU_BLOB_MAX;
	blob->object.size += blob->bytes;
	self->owner.head->used += blob->bytes;
	ktau_object_publish(&blob->object, OBJ_BLOB);
	self->view.identity.process = self->view.identity.id;
	ASSERT_EQ(0, ktau_arena_write(&self->view, &self->writer));
	EXPECT_LT(self->writer.size, 4096U);
}

TEST_HARNESS_MAIN
