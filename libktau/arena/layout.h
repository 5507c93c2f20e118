/* SPDX-License-Identifier: MIT */
/*
 * The layout of an arena: a head, a trace ring with its table of blocks (see ring.h), and then
 * objects, which are only ever appended. It is private to one release of libktau and its collector.
 *
 * The owner, which is a thread or the process, writes the arena. A reader in any thread or process
 * may copy it at the same time, without a lock. So the owner fills an object in before it releases
 * the object's type, and a reader may get figures that are a moment old.
 *
 * An object's leading fields are for the reader. Only the owner follows the pointers.
 */
#ifndef KTAU_ARENA_LAYOUT_H
#define KTAU_ARENA_LAYOUT_H

#include "arena.h"
#include "base/atomic.h"

#define ARENA_MAGIC		0x33616e657261746bULL
#define ARENA_HEAD_BYTES	1024
#define ARENA_OBJECT_BYTES	(1UL << 30)	/* of all objects together */
#define ARENA_RING_UNITS_MAX	(1U << 27)
#define RING_BLOCK_UNITS	2048UL

#define LESSER(a, b)	((a) < (b) ? (a) : (b))

enum arena_loss {
	LOST_FORCED_CLOSES,
	LOST_DROPPED_CALLS,	/* made in a handler that hit libktau, or with no room for them */
	LOST_TRACE_RECORDS,
	LOST_REGION_NAMES,
	LOST_PROFILE_ROWS,
	LOST_VALUES,
	LOST_MARK_TEXT,
	LOST_BLOBS,
	LOST_KERNEL_THREADS,	/* whose container could not be mapped */
	LOST_PROFILES,
	ARENA_LOSSES,
};

#define ARENA_OFF		(1U << 0)	/* by ktau_control() */
#define ARENA_CLOSED		(1U << 1)	/* the recording is over */

/*
 * The owner writes every field, with these exceptions. The reader alone writes @ring_tail and
 * @confirmed. Both sides change @lost, @off and @switched_off, atomically. Releasing @used,
 * @ring_head, @ring_tail, @state or @ended publishes the data that it describes.
 */
struct arena_head {
	uint64_t magic;
	struct ktau_arena_identity identity;
	uint64_t used;			/* bytes of objects */
	uint64_t end_ns;		/* or 0 while the owner goes on */
	uint32_t ended;
	uint64_t lost[ARENA_LOSSES];	/* added to atomically */

	/* Of a process. */
	uint32_t off;			/* ARENA_OFF and ARENA_CLOSED */
	uint32_t switched_off;
	uint32_t state;			/* enum rec_process_state */
	uint32_t writes_itself;		/* it has a thread whose arena the collector lacks */
	int32_t rank;
	uint64_t cost_ps;
	uint64_t confirmed;		/* ended threads that the collector has written */
	struct rec_clock clocks[2];	/* without a watch: the first and the latest instant */
	char program[256];
	struct rec_inherited inherited;

	/* Of a thread. */
	char comm[16];
	uint64_t own_ns;
	uint32_t current __attribute__((aligned(64)));
	uint64_t ring_head;		/* units written */
	uint64_t *deferred_count;	/* the histogram count that still lacks the latest call */
	uint64_t ring_tail __attribute__((aligned(64)));	/* units drained */
};

_Static_assert(sizeof(struct arena_head) <= ARENA_HEAD_BYTES, "the head outgrew its room");

enum object_type {
	OBJ_PRIVATE = 1,	/* the owner's own, not yet filled in, or padding */
	OBJ_NAME,
	OBJ_BLOB,
	OBJ_NODE,
	OBJ_ROW,
	OBJ_REGION,
	OBJ_OCTAVE,
	OBJ_SLOW,
	OBJ_STAT,
	OBJ_MARK,
	OBJ_TRAFFIC,
	OBJ_LOSS,
	OBJ_CELL_STATE,
};

struct object {
	uint32_t type;		/* released once the object is filled in */
	uint32_t size;		/* with this header, a multiple of 8 */
};

/* The fields are those of struct rec_name. */
struct obj_name {
	struct object object;
	uint32_t kind;
	uint32_t number;
	uint32_t value;
	char text[];		/* two strings; the second is often empty */
};

struct obj_blob {
	struct object object;
	uint64_t profile;
	uint64_t bytes;
	char type[32];
	char data[];
};

#define OCTAVE_STEPS	16
#define OCTAVES		61

/*
 * Octave 0 counts calls of 0 to 15 ns. In any other, step S starts at
 * (16 + S) << (octave - 1) ns.
 */
struct obj_octave {
	struct object object;
	uint32_t region;
	uint32_t octave;
	uint64_t counts[OCTAVE_STEPS];
	uintptr_t counts_at;	/* for the owner */
};

/*
 * @version is a sequence count. It is odd while the call is being replaced, and stays odd once the
 * call has moved to a larger object.
 */
struct obj_slow {
	struct object object;
	uint32_t version;
	uint32_t nr_rows;
	struct rec_slow call;
	struct obj_slow *next;
	struct rec_row rows[];
};

#define REGION_OCTAVES	8

/* One thread's figures for a region. */
struct obj_region {
	struct object object;
	struct rec_span span;
	uint64_t entered;
	uint64_t total_ns;
	uint64_t slow_threshold_ns;		/* a call this long is among the slowest */
	struct obj_slow *slowest;
	uint32_t nr_slowest;
	struct obj_octave *octaves[REGION_OCTAVES];	/* a cache, by the octave's low bits */
};

#define NODE_CALLEES	4

/* Nodes are numbered in order of appearance. */
struct obj_node {
	struct object object;
	struct rec_node row;
	struct obj_region *region;
	struct obj_node *parent;
	struct obj_node *scope;		/* where callees hang: itself, or if it recurs its parent */
	struct obj_node *callees[NODE_CALLEES];	/* a cache, by the region's low bits */
	uint32_t index;
};

struct obj_row {
	struct object object;
	struct rec_row row;
};

/* The variance is computed from distances to the first value, which avoids cancellation. */
struct obj_stat {
	struct object object;
	uint32_t quantity;
	uint32_t node;
	uint64_t count;
	double min;
	double max;
	double sum;
	double first;
	double distances;
	double squares;
};

struct obj_mark {
	struct object object;
	struct rec_mark row;
	char text[];		/* the text and the file */
};

struct obj_traffic {
	struct object object;
	struct rec_traffic row;
};

struct obj_loss {
	struct object object;
	struct rec_loss row;
};

/* The table of blocks lies between the head and the ring, and takes whole cache lines. */
static inline size_t ktau_arena_ring_offset(const struct ktau_arena *arena)
{
	size_t blocks = (arena->identity.ring_units + RING_BLOCK_UNITS - 1) / RING_BLOCK_UNITS;

	return ARENA_HEAD_BYTES + (blocks * sizeof(uint16_t) + 63) / 64 * 64;
}

static inline size_t ktau_arena_objects_offset(const struct ktau_arena *arena)
{
	return ktau_arena_ring_offset(arena) + arena->identity.ring_units * sizeof(struct rec_record);
}

static inline void ktau_arena_lose(struct ktau_arena *arena, enum arena_loss cause, uint64_t count)
{
	uatomic_add(&arena->head->lost[cause], count);
}

/* A pass over the objects of one type. */
struct arena_walk {
	const struct ktau_arena *arena;
	enum object_type type;
	size_t min_size;
	uint64_t left;		/* bytes of objects still to pass */
	uint64_t position;	/* bytes of objects passed */
	unsigned int segment;
	size_t offset;
	size_t size;		/* of the object last returned: trust this, not the object */
};

struct arena_walk ktau_arena_walk(const struct ktau_arena *arena, enum object_type type,
				  size_t min_size);
void *ktau_arena_next(struct arena_walk *walk);

/* Make a new @walk start at @position, which an earlier one has reached. */
void ktau_arena_seek(struct arena_walk *walk, uint64_t position);

/* Each object of @type that is as large as *@pos. @walk is declared for the loop. */
#define for_each_object(pos, walk, arena, type)						\
	for (struct arena_walk walk = ktau_arena_walk(arena, type, sizeof(*(pos)));	\
	     ((pos) = ktau_arena_next(&(walk)));)

/* The halves of ktau_arena_write(), and what they share. */

int ktau_arena_write_process(struct ktau_arena *arena, struct rec_writer *writer);
int ktau_arena_write_profile(struct ktau_arena *arena, struct rec_writer *writer);
/* Write the REC_PROFILE in @b, or its difference from the last one, and free @b. */
int ktau_arena_put_profile(struct ktau_arena *arena, struct rec_builder *b,
			   struct rec_writer *writer);
void ktau_arena_build_losses(const struct ktau_arena *arena, struct rec_builder *b,
			     struct ktau_array *table);

/*
 * Append to @strings the two strings that lie in the @room bytes at @text, and
 * give their offsets. What is unterminated is cut. False without memory.
 */
bool ktau_strings_add_pair(struct rec_buffer *strings, const char *text, size_t room,
			   uint32_t *first, uint32_t *second);

/* Make a table of @rows, and free them. */
void ktau_build_buffer(struct rec_builder *b, struct ktau_array *table, struct rec_buffer *rows,
		       size_t stride);

#endif /* KTAU_ARENA_LAYOUT_H */
