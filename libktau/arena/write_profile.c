// SPDX-License-Identifier: MIT
/* From the arena of a thread, which may be running, to its REC_PROFILE. */
#include <string.h>

#include "arena/layout.h"
#include "base/clock.h"
#include "writer/writer.h"

static void build_rows(const struct ktau_arena *arena, struct rec_builder *b,
		       struct ktau_array *table)
{
	const struct obj_row *row;

	ktau_build_table(b, table, sizeof(row->row));
	for_each_object(row, walk, arena, OBJ_ROW)
		ktau_build_rows(b, &row->row, 1);
}

/* Returns the time that the nodes account for. */
static uint64_t build_nodes(const struct ktau_arena *arena, struct rec_builder *b,
			    struct ktau_array *table)
{
	const struct obj_node *node;
	uint64_t total_ns = 0;

	ktau_build_table(b, table, sizeof(node->row));
	for_each_object(node, walk, arena, OBJ_NODE) {
		struct rec_node row = node->row;

		total_ns += row.self_ns;
		ktau_build_rows(b, &row, 1);
	}
	/* The owner makes the root just after it hands the arena over. */
	if (!table->count)
		ktau_build_rows(b, &(struct rec_node){}, 1);
	return total_ns;
}

static void build_spans(const struct ktau_arena *arena, struct rec_builder *b,
			struct ktau_array *table)
{
	const struct obj_region *region;

	ktau_build_table(b, table, sizeof(region->span));
	for_each_object(region, walk, arena, OBJ_REGION) {
		struct rec_span span = region->span;

		if (span.min_ns <= span.max_ns)
			ktau_build_rows(b, &span, 1);
	}
}

static void build_octave(const struct ktau_arena *arena, struct rec_builder *b,
			 const struct obj_octave *octave)
{
	uint32_t number = uatomic_read(&octave->octave);

	for (uint64_t step = 0; number < OCTAVES && step < OCTAVE_STEPS; step++) {
		struct rec_bucket bucket = {
			.region = octave->region,
			.from_ns = number ? (OCTAVE_STEPS + step) << (number - 1) : step,
			.width_ns = number ? 1ULL << (number - 1) : 1,
			.count = load_acquire(&octave->counts[step]),
		};

		if ((uintptr_t)uatomic_read(&arena->head->deferred_count) ==
		    octave->counts_at + step * sizeof(*octave->counts))
			bucket.count++;
		if (bucket.count)
			ktau_build_rows(b, &bucket, 1);
	}
}

/* Append the rows of @slow to @rows. False if the owner is replacing it. */
static bool copy_slow(const struct obj_slow *slow, size_t room, struct rec_slow *call,
		      struct rec_buffer *rows, struct rec_builder *b, uint32_t owner)
{
	uint32_t version = load_acquire(&slow->version);
	size_t count = uatomic_read(&slow->nr_rows);
	struct rec_row *copy = NULL;

	if (version & 1 || count > room / sizeof(*copy))
		return false;
	if (count) {
		copy = ktau_buffer_grow(rows, count * sizeof(*copy));
		if (!copy) {
			b->failed = true;
			return false;
		}
	}
	*call = slow->call;
	for (size_t i = 0; i < count; i++) {
		copy[i] = slow->rows[i];
		copy[i].owner = owner;
	}
	/* Pairs with the barrier in begin_change(). */
	cmm_smp_rmb();
	if (uatomic_read(&slow->version) == version)
		return true;
	rows->size -= count * sizeof(*copy);
	return false;
}

static void build_slowest(const struct ktau_arena *arena, struct rec_builder *b,
			  struct rec_profile *profile)
{
	struct rec_buffer rows = {};
	const struct obj_slow *slow;
	struct rec_slow call;

	ktau_build_table(b, &profile->slow, sizeof(call));
	for_each_object(slow, walk, arena, OBJ_SLOW) {
		if (copy_slow(slow, walk.size - sizeof(*slow), &call, &rows, b,
			      profile->slow.count))
			ktau_build_rows(b, &call, 1);
	}
	ktau_build_buffer(b, &profile->slow_rows, &rows, sizeof(struct rec_row));
}

static void build_stat(struct rec_builder *b, struct obj_stat stat)
{
	struct rec_stat row = { stat.quantity, stat.node, stat.count, stat.min, stat.max,
				stat.sum, 0 };

	if (!stat.count)
		return;
	row.m2 = stat.squares - stat.distances * (stat.distances / stat.count);
	if (row.m2 < 0)
		row.m2 = 0;
	ktau_build_rows(b, &row, 1);
}

static void build_marks(const struct ktau_arena *arena, struct rec_builder *b,
			struct rec_profile *profile)
{
	struct rec_buffer strings = {};
	const struct obj_mark *mark;

	ktau_build_table(b, &profile->marks, sizeof(mark->row));
	for_each_object(mark, walk, arena, OBJ_MARK) {
		struct rec_mark row = mark->row;

		if (!ktau_strings_add_pair(&strings, mark->text, walk.size - sizeof(*mark),
					   &row.text, &row.file))
			b->failed = true;
		if (row.count)
			ktau_build_rows(b, &row, 1);
	}
	ktau_build_buffer(b, &profile->strings, &strings, 1);
}

/* Build every table except that of the nodes. */
static void build_figures(const struct ktau_arena *arena, struct rec_builder *b,
			  struct rec_profile *profile)
{
	const struct obj_traffic *traffic;
	const struct obj_octave *octave;
	const struct obj_stat *stat;

	build_rows(arena, b, &profile->rows);
	build_spans(arena, b, &profile->spans);
	ktau_build_table(b, &profile->buckets, sizeof(struct rec_bucket));
	for_each_object(octave, walk, arena, OBJ_OCTAVE)
		build_octave(arena, b, octave);
	build_slowest(arena, b, profile);
	ktau_build_table(b, &profile->stats, sizeof(struct rec_stat));
	for_each_object(stat, walk, arena, OBJ_STAT)
		build_stat(b, *stat);
	build_marks(arena, b, profile);
	ktau_build_table(b, &profile->traffic, sizeof(traffic->row));
	for_each_object(traffic, walk, arena, OBJ_TRAFFIC)
		ktau_build_rows(b, &traffic->row, 1);
	ktau_arena_build_losses(arena, b, &profile->lost);
}

int ktau_arena_write_profile(struct ktau_arena *arena, struct rec_writer *writer)
{
	const struct ktau_arena_identity *identity = &arena->identity;
	struct rec_profile profile = {
		.chunk = { .type = REC_PROFILE, .id = identity->id },
		.serial = arena->serial,
		.process = identity->process,
		.container = identity->container,
		.start_ns = identity->start_ns,
		.own_ns = arena->head->own_ns,
		.tid = identity->tid,
	};
	struct rec_builder b;
	uint64_t last_ns;

	memcpy(profile.comm, arena->head->comm, sizeof(profile.comm) - 1);
	ktau_build_begin(&b, &profile.chunk, sizeof(profile));
	build_figures(arena, &b, &profile);
	/* Nodes come last, so that they hold all that the other tables refer to. */
	profile.current = load_acquire(&arena->head->current);
	last_ns = profile.start_ns + build_nodes(arena, &b, &profile.nodes);
	if (profile.current >= profile.nodes.count)
		profile.current = 0;
	profile.end_ns = uatomic_read(&arena->head->end_ns) ?: ktau_clock_now(&identity->clock);
	if (profile.end_ns < last_ns)
		profile.end_ns = last_ns;
	return ktau_arena_put_profile(arena, &b, writer);
}
