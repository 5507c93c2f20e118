// SPDX-License-Identifier: MIT
/* Marks: instants with a text and a position. */
#include <string.h>

#include "base/hash.h"
#include "tracer/memory.h"
#include "tracer/shares.h"
#include "tracer/table.h"
#include "tracer/trace.h"

/* The most texts that a thread's profile keeps separately. The trace has them all. */
#define MAX_MARKS	1000

/* A mark's strings, cut to size, with their NULs: as the profile and the trace hold them. */
struct mark_text {
	size_t text_bytes;
	size_t bytes;
	char both[2 * (KTAU_MARK_MAX + 1)];
};

static void add_text(struct recorder *t, struct mark_text *mark, const char *text)
{
	size_t length = strnlen(text, KTAU_MARK_MAX + 1);

	if (length > KTAU_MARK_MAX) {
		ktau_recorder_lose(t, LOST_MARK_TEXT);
		length = KTAU_MARK_MAX;
		/* Do not cut within a UTF-8 character. */
		while (length > KTAU_MARK_MAX - 3 && (text[length] & 0xc0) == 0x80)
			length--;
	}
	memcpy(mark->both + mark->bytes, text, length);
	mark->both[mark->bytes + length] = '\0';
	mark->bytes += length + 1;
}

/* The row of the @bytes of strings at @both, and the position and flags of @row; or NULL. */
static struct obj_mark *find_mark(struct recorder *t, const char *both, size_t bytes,
				  struct rec_mark row, bool may_add)
{
	uint64_t hash = hash_bytes((uint64_t)row.line << 32 | row.flags, both, bytes), key;
	struct obj_mark *mark;

	for (uint32_t i = 0;
	     (mark = ktau_object_find(t, key = ktau_object_text_key(OBJ_MARK, hash, i))); i++) {
		if (mark->row.line == row.line && mark->row.flags == row.flags &&
		    mark->object.size >= sizeof(*mark) + bytes && !memcmp(mark->text, both, bytes))
			return mark;
	}
	mark = may_add ? ktau_object_new(t, sizeof(*mark) + bytes) : NULL;
	if (!mark)
		return NULL;
	mark->row = row;
	memcpy(mark->text, both, bytes);
	ktau_object_add(t, key, &mark->object);
	t->nr_marks++;
	return mark;
}

static void count_mark(struct recorder *t, const struct mark_text *text, uint32_t line)
{
	struct rec_mark row = { .line = line, .first_ns = t->last_ns };
	struct obj_mark *mark = find_mark(t, text->both, text->bytes, row, t->nr_marks < MAX_MARKS);

	if (!mark) {
		/* From the text's NUL on, the strings read as no text and the same file. */
		row.flags = REC_MARK_OTHERS;
		mark = find_mark(t, text->both + text->text_bytes - 1,
				 text->bytes - text->text_bytes + 1, row, true);
	}
	if (!mark) {
		ktau_recorder_lose(t, LOST_PROFILE_ROWS);
		return;
	}
	mark->row.last_ns = t->last_ns;
	mark->row.count++;
}

void ktau_mark(const char *text, const char *file, int line)
{
	struct recorder *t = ktau_claim_if_on(LOST_DROPPED_CALLS);
	struct rec_record record = { .type = REC_MARK, .arg = line > 0 ? line : 0 };
	struct mark_text *mark;

	if (!t)
		return;
	ktau_advance(t, false);
	/* The text is built in the arena, because a signal handler's stack may be small. */
	t->mark_text = t->mark_text ?: ktau_arena_alloc(&t->arena,
							sizeof(struct object) + sizeof(*mark));
	if (t->mark_text) {
		mark = (struct mark_text *)(t->mark_text + 1);
		mark->bytes = 0;
		add_text(t, mark, text ?: "");
		mark->text_bytes = mark->bytes;
		add_text(t, mark, file ?: "");
		count_mark(t, mark, record.arg);
		if (t->tracing == TRACING_ALL)
			ktau_trace_put(t, record, mark->both, mark->bytes);
	} else {
		ktau_recorder_lose(t, LOST_DROPPED_CALLS);
		if (t->tracing == TRACING_ALL)
			ktau_trace_break(t);
	}
	ktau_release(t);
}
