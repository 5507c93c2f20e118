/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stacks for made-up recordings. Each call writes a chunk at once, so make none while another chunk
 * is being built.
 *
 *	struct mock_stacks s = { .file = file, .id = 1 };
 *	uint32_t top = mock_frame(&s, 0, "main", "app.c", 20, "app", 0);
 *	struct rec_weight row = { .cell = cell, .node = KTAU_CELL_NONE, .ns = 1000 };
 *
 *	row.stack = mock_frame(&s, top, "read", NULL, 0, "libc.so.6", REC_FRAME_LIBRARY);
 *	row.symbol = mock_text(&s, "cache_lock");
 *	mock_weights(&s, container, &row, 1);
 */
#ifndef KTAU_MOCK_STACKS_H
#define KTAU_MOCK_STACKS_H

#include "format/stacks.h"
#include "mock_chunk.h"

/* A table of frames. Files of one host need different ids. */
struct mock_stacks {
	FILE *file;
	uint64_t id;
	uint32_t nr_frames;
	uint32_t nr_texts;
};

static inline void mock_put_frames(struct mock_stacks *s, struct rec_frames *c)
{
	c->nr_earlier_frames = s->nr_frames;
	c->nr_earlier_texts = s->nr_texts;
	put_chunk(s->file, REC_FRAMES, s->id, c, sizeof(*c));
}

/* Returns the number of @text, or 0 for NULL. */
static inline uint32_t mock_text(struct mock_stacks *s, const char *text)
{
	struct rec_frames c = {};

	if (!text)
		return 0;
	c.texts = string(sizeof(c), text);
	mock_put_frames(s, &c);
	return ++s->nr_texts;
}

/* Returns the number of the stack that has this frame innermost. @caller is such a number, or 0. */
static inline uint32_t mock_frame(struct mock_stacks *s, uint32_t caller, const char *function,
				  const char *file, uint32_t line, const char *module,
				  uint32_t flags)
{
	struct rec_frame frame = { .caller = caller, .line = line, .flags = flags };
	struct rec_frames c = {};

	frame.function = mock_text(s, function);
	frame.file = mock_text(s, file);
	frame.module = mock_text(s, module);
	c.frames = ROWS(c, &frame, 1);
	mock_put_frames(s, &c);
	return ++s->nr_frames;
}

/* Add to the weights of a container. */
static inline void mock_weights(const struct mock_stacks *s, uint64_t container,
				const struct rec_weight *rows, size_t count)
{
	struct rec_weights c = { .table = s->id, .weights = ROWS(c, rows, count) };

	put_chunk(s->file, REC_WEIGHTS, container, &c, sizeof(c));
}

#endif /* KTAU_MOCK_STACKS_H */
