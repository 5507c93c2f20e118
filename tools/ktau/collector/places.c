// SPDX-License-Identifier: MIT
#include <limits.h>
#include <string.h>

#include "arena/layout.h"
#include "collector/places.h"
#include "format/openmp.h"
#include "unwind/client.h"
#include "unwind/machine.h"

#define MAX_STRINGS	(2 * OMP_KEY_MAX + PATH_MAX)

struct places {
	struct unwind_client client;
	struct rec_writer *writer;
	uint64_t nr_answers;
};

/* What is kept of a request until its reply comes. Three null bytes follow what was sent. */
struct question {
	uint64_t process;
	struct omp_code code;
	char strings[];
};

static const char *next_string(const char *string)
{
	return string + strlen(string) + 1;
}

/* The three strings of the first frame that is the program's own, or else of the first. */
static bool choose_frame(const struct unwind_reply *reply, uint32_t *line, const char **texts)
{
	const struct unwind_frame *frames = (const void *)(reply + 1);
	g_autoptr(GPtrArray) strings = g_ptr_array_new();
	size_t own = 0, chosen;

	if (!reply->nr_frames || !unwind_reply_split(reply, 0, strings))
		return false;
	while (own < reply->nr_frames && frames[own].flags & REC_FRAME_LIBRARY)
		own++;
	chosen = own < reply->nr_frames ? own : 0;
	*line = frames[chosen].line;
	for (int i = 0; i < 3; i++)
		texts[i] = strings->pdata[3 * chosen + i];
	return true;
}

static void on_reply(void *context, void *job, const struct unwind_reply *reply)
{
	g_autofree struct question *question = job;
	const char *texts[5] = { question->strings, next_string(question->strings) };
	struct places *places = context;
	struct rec_blob blob = {
		.chunk = { .type = REC_BLOB, .id = question->process },
		.index = OMP_FIRST_PLACE + places->nr_answers++,
		.type = OMP_BLOB_PLACE,
	};
	struct omp_place place = {};
	struct rec_builder b;

	if (!reply || !choose_frame(reply, &place.line, texts + 2))
		return;
	ktau_build_begin(&b, &blob.chunk, sizeof(blob));
	ktau_build_table(&b, &blob.data, 1);
	ktau_build_rows(&b, &place, sizeof(place));
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		ktau_build_rows(&b, texts[i], strlen(texts[i]) + 1);
	ktau_build_end(&b, places->writer);
}

/* A sample without a stack, in a mapping of one byte whose address is its offset. */
static GByteArray *request_new(const struct omp_code *code, const char *path, pid_t pid)
{
	struct ktau_map_row map = {
		.start = code->offset, .end = code->offset + 1, .offset = code->offset,
		.inode = code->inode, .file_bytes = code->file_bytes, .mtime_ns = code->mtime_ns,
	};
	struct unwind_request head = {
		.pid = pid, .own_pid = pid,
		.flags = code->flags & OMP_CODE_IS_BODY ? UNWIND_FUNCTION_START : 0,
		.maps = { sizeof(head), 1, sizeof(map), 0 },
		.strings = { sizeof(head) + sizeof(map), strlen(path) + 1, 1, 0 },
	};
	GByteArray *request = g_byte_array_new();

	head.regs[arch.pc] = code->offset;
	head.size = head.strings.offset + head.strings.count;
	g_byte_array_append(request, (const void *)&head, sizeof(head));
	g_byte_array_append(request, (const void *)&map, sizeof(map));
	return g_byte_array_append(request, (const void *)path, head.strings.count);
}

/* Each process gets its own answers, since --keep may drop another's. It may be changing @data. */
static void ask(struct places *places, uint64_t process, pid_t pid, const char *data, size_t bytes)
{
	struct question *question = g_malloc0(sizeof(*question) + bytes + 3);
	const char *path;

	question->process = process;
	memcpy(&question->code, data, sizeof(question->code));
	memcpy(question->strings, data + sizeof(question->code), bytes - sizeof(question->code));
	path = next_string(next_string(question->strings));
	if (*path && unwind_client_has_room(&places->client))
		unwind_client_add(&places->client, request_new(&question->code, path, pid), question);
	else
		g_free(question);
}

void places_take(struct places *places, const struct ktau_arena *process, pid_t pid,
		 uint64_t *position)
{
	struct arena_walk walk = ktau_arena_walk(process, OBJ_BLOB, sizeof(struct obj_blob));
	const struct obj_blob *blob;

	for (ktau_arena_seek(&walk, *position); (blob = ktau_arena_next(&walk)); ) {
		size_t bytes = MIN(walk.size - sizeof(*blob), sizeof(struct omp_code) + MAX_STRINGS);

		*position = walk.position;
		if (!memcmp(blob->type, OMP_BLOB_CODE, sizeof(OMP_BLOB_CODE)) &&
		    bytes > sizeof(struct omp_code))
			ask(places, process->identity.id, pid, (const char *)blob->data, bytes);
	}
	unwind_client_pump(&places->client);
}

struct places *places_new(struct rec_writer *writer)
{
	struct places *places = g_new0(struct places, 1);

	places->client = (struct unwind_client){ .handler = on_reply, .context = places };
	places->writer = writer;
	return places;
}

void places_tick(struct places *places)
{
	unwind_client_tick(&places->client);
}

void places_settle(struct places *places)
{
	unwind_client_settle(&places->client);
}

void places_free(struct places *places)
{
	unwind_client_free(&places->client);
	g_free(places);
}
