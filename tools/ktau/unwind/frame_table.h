/* SPDX-License-Identifier: MIT */
/* Numbers for frames and texts, and the REC_FRAMES that define them. */
#ifndef KTAU_UNWIND_FRAME_TABLE_H
#define KTAU_UNWIND_FRAME_TABLE_H

#include <glib.h>

#include "format/stacks.h"
#include "writer/writer.h"

struct frame_table {
	uint64_t id;
	GHashTable *texts;	/* a text -> its number */
	GHashTable *frames;	/* struct rec_frame -> its number */
	size_t bytes;		/* about what they take in memory */
	GString *new_texts;	/* this and the next are not yet written */
	GArray *new_frames;
	uint32_t nr_written_texts;
};

void frame_table_init(struct frame_table *table);
void frame_table_clear(struct frame_table *table);

/* An empty text is number 0. */
uint32_t frame_table_text(struct frame_table *table, const char *text);
uint32_t frame_table_frame(struct frame_table *table, const struct rec_frame *frame);

/* Write what is new. If that fails, it is kept for the next call. */
bool frame_table_write(struct frame_table *table, struct rec_writer *writer);

static inline uint64_t hash_add(uint64_t hash, uint64_t word)
{
	return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15ULL;
}

/* For tables whose keys are @count words without padding. */
static inline unsigned int hash_words(const void *key, size_t count)
{
	const uint32_t *words = key;
	uint64_t hash = 0;

	while (count--)
		hash = hash_add(hash, *words++);
	return hash >> 32;
}

#endif /* KTAU_UNWIND_FRAME_TABLE_H */
