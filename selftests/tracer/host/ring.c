// SPDX-License-Identifier: GPL-2.0
/* A trace ring gives back each unit in order, and takes only the memory that its backlog needs. */
#include "kselftest_harness.h"
#include "tracer/memory.h"
#include "tracer/ring.h"

/* What the reader has seen. */
struct tally {
	uint64_t drained;
	uint64_t wrong;
};

FIXTURE(ring)
{
	struct ktau_arena owner;
	struct ktau_arena view;
	struct tally tally;
};

FIXTURE_VARIANT(ring)
{
	uint32_t units;
};

FIXTURE_VARIANT_ADD(ring, smallest) { .units = RING_UNITS(16 << 10) };
FIXTURE_VARIANT_ADD(ring, two_blocks) { .units = 2 * RING_BLOCK_UNITS };
FIXTURE_VARIANT_ADD(ring, by_default) { .units = RING_UNITS(1 << 20) };

FIXTURE_SETUP(ring)
{
	struct ktau_arena_identity identity = { .id = 1, .process = 2, .ring_units = variant->units };
	int fd;

	ASSERT_TRUE(ktau_arena_create(&self->owner, &identity, 4096, &fd));
	ASSERT_EQ(0, ktau_arena_map(&self->view, fd));
	self->tally = (struct tally){};
}

FIXTURE_TEARDOWN(ring)
{
}

/* Write up to @count units, each with its position, and return how many found room. */
static uint64_t put(struct ktau_arena *owner, uint64_t count)
{
	uint64_t first = owner->head->ring_head;
	uint64_t room_end = ktau_ring_extend(owner, first + count);
	uint64_t end = LESSER(room_end, first + count);

	for (uint64_t at = first; at < end; at++)
		*ktau_ring_unit(owner, at) = (struct rec_record){ .value = at };
	owner->head->ring_head = end;
	return end - first;
}

static void check_units(void *context, const struct rec_record *units, size_t count)
{
	struct tally *tally = context;

	for (size_t i = 0; i < count; i++)
		tally->wrong += units[i].value != tally->drained++;
}

/* Drain all but the last @left units. The writer has no file, and refuses them. */
static void drain(struct ktau_arena *view, struct tally *tally, uint64_t left)
{
	view->head->ring_head -= left;
	ktau_arena_drain(view, &(struct rec_writer){}, check_units, tally);
	view->head->ring_head += left;
}

TEST_F(ring, stays_within_two_blocks_while_its_reader_keeps_up)
{
	while (self->tally.drained < 4 * variant->units) {
		ASSERT_EQ(100U, put(&self->owner, 100));
		drain(&self->view, &self->tally, 50);
	}
	EXPECT_EQ(0U, self->tally.wrong);
	EXPECT_LE(self->owner.ring_ready, 2 * RING_BLOCK_UNITS);
}

TEST_F(ring, holds_its_whole_size_when_its_reader_stops)
{
	for (int i = 0; i < 77; i++) {
		put(&self->owner, 100);
		drain(&self->view, &self->tally, 0);
	}
	put(&self->owner, 2 * variant->units);
	EXPECT_EQ(ktau_ring_capacity(&self->owner), self->owner.head->ring_head - self->tally.drained);
	EXPECT_EQ(0U, put(&self->owner, 1));
	drain(&self->view, &self->tally, 0);
	EXPECT_EQ(self->owner.head->ring_head, self->tally.drained);
	EXPECT_EQ(0U, self->tally.wrong);
}

TEST_F(ring, keeps_the_order_however_its_reader_lags)
{
	unsigned int seed = 1;

	/* The bursts grow, so the ring gains blocks in the middle of those that it reuses. */
	for (unsigned int round = 1; round <= 200; round++) {
		uint64_t count = rand_r(&seed) % (round * variant->units / 200);
		uint64_t backlog = self->owner.head->ring_head - self->tally.drained;
		uint64_t written = put(&self->owner, count);

		ASSERT_EQ(LESSER(count, ktau_ring_capacity(&self->owner) - backlog), written);
		drain(&self->view, &self->tally, rand_r(&seed) % (backlog + written + 1));
	}
	drain(&self->view, &self->tally, 0);
	EXPECT_EQ(self->owner.head->ring_head, self->tally.drained);
	EXPECT_EQ(0U, self->tally.wrong);
	EXPECT_EQ(self->tally.drained, self->view.head->lost[LOST_TRACE_RECORDS]);
}

TEST_HARNESS_MAIN
