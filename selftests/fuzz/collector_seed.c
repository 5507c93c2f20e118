// SPDX-License-Identifier: GPL-2.0
/*
 * usage: collector_seed [OCTAVES [REPLY_BYTES]]
 *
 * Print an input for fuzz_collector.c that has every step and every kind of object. The unwinder's
 * reply is cut after REPLY_BYTES.
 */
#include <stdio.h>
#include <stdlib.h>

#include "collector_steps.h"
#include "format/openmp.h"
#include "fuzz.h"
#include "unwind/protocol.h"

enum { PROCESS = 1, THREAD, CONTAINER };

#define RING_UNITS	8

static void put_padded(const void *data, size_t size)
{
	fwrite(data, 1, size, stdout);
	fwrite(&(uint64_t){ 0 }, 1, rec_align(size) - size, stdout);
}

static void put_step(enum step_type type, uint64_t id, const void *data, size_t size)
{
	put_padded(&(struct rec_chunk){ type, sizeof(struct rec_chunk) + rec_align(size), id },
		   sizeof(struct rec_chunk));
	put_padded(data, size);
}

/* @text goes at the offset @fixed, which is a multiple of 4. */
static void put_object(enum object_type type, void *start, size_t fixed, const char *text,
		       size_t text_size)
{
	struct object *object = start;

	*object = (struct object){ type, rec_align(fixed + text_size) };
	fwrite(object, 1, fixed, stdout);
	fwrite(text, 1, text_size, stdout);
	fwrite(&(uint64_t){ 0 }, 1, object->size - fixed - text_size, stdout);
}

#define PUT(type, name, ...) \
	put_object(type, &(struct name){ __VA_ARGS__ }, sizeof(struct name), "", 0)
#define PUT_TEXT(type, name, field, text, ...)						\
	put_object(type, &(struct name){ __VA_ARGS__ }, offsetof(struct name, field),	\
		   text, sizeof(text))

static void put_request(enum ktaud_request_type type)
{
	put_step(STEP_REQUEST, 0, &(uint64_t){ type }, sizeof(uint64_t));
}

static void put_registration(void)
{
	const struct {
		struct ktaud_request request;
		char texts[40];
	} message = { { KTAUD_REGISTER, 0, "run", 50, REC_TRACE_KERNEL, 4096 },
		      "vfs_read\0no module\0/bin/solver\0-v" };

	put_step(STEP_REGISTER, 0, &message, sizeof(message));
	for (uint32_t type = KTAU_HANDOVER_WAKE; type <= KTAU_HANDOVER_FORKED; type++)
		put_step(STEP_MESSAGE, sizeof(struct ktau_handover), &(struct ktau_handover){ .type = type },
			 sizeof(struct ktau_handover));
}

static void put_stacks(size_t reply_bytes)
{
	const struct {
		struct unwind_reply head;
		struct unwind_frame frames[2];
		char texts[48];
	} reply = { { 0, 2 }, { { 0, REC_FRAME_LIBRARY }, { 7, 0 } },
		    "read\0\0libc.so\0main\0main.c\0solver\0lock" };
	const struct sample {
		struct ktau_sample head;
		struct ktau_weight weight;
		struct ktau_map_row map;
		char path[8];
	} sample = {
		.head = {
			.msg = { STEP_SAMPLE, sizeof(sample), CONTAINER },
			.flags = KTAU_SAMPLE_MAPS, .wake = 1,
			.weights = { offsetof(struct sample, weight), 1, sizeof(sample.weight), 0 },
			.maps = { offsetof(struct sample, map), 1, sizeof(sample.map), 0 },
			.strings = { offsetof(struct sample, path), sizeof(sample.path), 1, 0 },
		},
		.weight = { .ns = 100, .waker = 1 }, .path = "solver",
	};

	put_step(STEP_REPLY, 0, &reply, MIN(reply_bytes, sizeof(reply)));
	put_padded(&sample, sizeof(sample));
}

static void put_process(void)
{
	const struct arena_head head = {
		.magic = ARENA_MAGIC, .identity = { PROCESS, PROCESS, .pid = 7 }, .program = "solver",
		.clocks = { { .time_ns = 1000 } }, .lost = { 1 },
	};
	const struct {
		struct omp_code code;
		char texts[16];
	} place = { .texts = "key\0name\0solver" };

	put_step(STEP_ARENA, 0, &head, sizeof(head));
	PUT_TEXT(OBJ_NAME, obj_name, text, "solve\0", .kind = REC_NAME_REGION, .number = 1);
	PUT_TEXT(OBJ_NAME, obj_name, text, "function\0solve.c", .kind = REC_NAME_DETAIL, .number = 1);
	PUT_TEXT(OBJ_NAME, obj_name, text, "bytes\0", .kind = REC_NAME_QUANTITY, .number = 1);
	put_request(KTAUD_OFF);
	PUT_TEXT(OBJ_NAME, obj_name, text, "key\0value", .kind = REC_NAME_METADATA);
	put_object(OBJ_BLOB, &(struct obj_blob){ .bytes = sizeof(place), .type = OMP_BLOB_CODE },
		   sizeof(struct obj_blob), (const char *)&place, sizeof(place));
}

/* With many @octaves, a profile is written as its difference from the one before. */
static void put_thread(int octaves)
{
	const struct {
		union {
			struct arena_head head;
			char room[ARENA_HEAD_BYTES];
		};
		uint16_t blocks[32];	/* the smallest table */
		struct rec_record ring[2];
	} arena = {
		.head = {
			.magic = ARENA_MAGIC, .comm = "solver", .ring_head = 2, .end_ns = 9000,
			.identity = { THREAD, PROCESS, 0, CONTAINER, 1000, 7, 7, RING_UNITS },
		},
		.ring = { { 1100, REC_ENTER, .arg = 1 }, { 1200, REC_LEAVE, .arg = 1 } },
	};

	put_step(STEP_ARENA, 0, &arena, sizeof(arena));
	PUT(OBJ_NODE, obj_node, .row.self_ns = 500);
	PUT(OBJ_NODE, obj_node, .row = { 0, 1, 1, 100 });
	PUT(OBJ_ROW, obj_row, .row = { 1, 2, 1, 10, 10 });
	PUT(OBJ_REGION, obj_region, .span = { 1, 0, 100, 100, 0 });
	for (int i = 0; i < octaves; i++)
		PUT(OBJ_OCTAVE, obj_octave, .region = 1, .octave = i, .counts = { [0 ... 15] = 1 });
	put_object(OBJ_SLOW, &(struct obj_slow){ .nr_rows = 1, .call = { 1, .incl_ns = 100 } },
		   sizeof(struct obj_slow), (const char *)&(struct rec_row){ 0, 2, 1, 10, 10 },
		   sizeof(struct rec_row));
	PUT(OBJ_STAT, obj_stat, .quantity = 1, .count = 2, .min = 1, .max = 3, .sum = 4);
	PUT_TEXT(OBJ_MARK, obj_mark, text, "mark\0solve.c", .row.count = 1);
	put_request(KTAUD_FLUSH);
	PUT(OBJ_TRAFFIC, obj_traffic, .row = { REC_MESSAGE_SEND, 1, 1, 8, 8, 8 });
	PUT(OBJ_LOSS, obj_loss, .row = { .cause = "calls", .count = 1 });
	put_request(KTAUD_FLUSH);
	put_step(STEP_STORE, offsetof(struct arena_head, ended), &(uint32_t){ 1 }, sizeof(uint32_t));
}

int main(int argc, char **argv)
{
	put_padded(&(uint64_t){ 0 }, FUZZ_CHOICE_BYTES);
	put_registration();
	put_stacks(argc > 2 ? strtoul(argv[2], NULL, 10) : SIZE_MAX);
	put_process();
	put_thread(argc > 1 ? atoi(argv[1]) : 1);
	put_request(KTAUD_STATUS);
	return 0;
}
