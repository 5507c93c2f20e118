// SPDX-License-Identifier: MIT
#include <string.h>

#include "frame_table.h"
#include "settings/settings.h"

/* What malloc() and a hash table add to an entry. */
#define ENTRY_BYTES	48

/* g_str_hash() takes a byte at a time, and the names of C++ are long. */
static unsigned int text_hash(const void *text)
{
	size_t left = strlen(text);
	uint64_t hash = 0, word;

	if (left < sizeof(word))
		return g_str_hash(text);
	for (; left; left -= MIN(left, sizeof(word))) {
		memcpy(&word, (const char *)text + MAX(left, sizeof(word)) - sizeof(word), sizeof(word));
		hash = hash_add(hash, word);
	}
	return hash_add(hash, 0) >> 32;
}

static unsigned int frame_hash(const void *frame)
{
	return hash_words(frame, sizeof(struct rec_frame) / sizeof(uint32_t));
}

static gboolean frame_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct rec_frame));
}

void frame_table_init(struct frame_table *table)
{
	*table = (struct frame_table){
		.id = ktau_random_id(),
		.texts = g_hash_table_new_full(text_hash, g_str_equal, g_free, NULL),
		.frames = g_hash_table_new_full(frame_hash, frame_equal, g_free, NULL),
		.new_texts = g_string_new(NULL),
		.new_frames = g_array_new(FALSE, FALSE, sizeof(struct rec_frame)),
	};
}

void frame_table_clear(struct frame_table *table)
{
	g_hash_table_unref(table->texts);
	g_hash_table_unref(table->frames);
	g_string_free(table->new_texts, TRUE);
	g_array_unref(table->new_frames);
}

static uint32_t add_key(struct frame_table *table, GHashTable *numbers, const void *key, size_t size)
{
	uint32_t number = g_hash_table_size(numbers) + 1;

	g_hash_table_insert(numbers, memcpy(g_malloc(size), key, size), GUINT_TO_POINTER(number));
	table->bytes += size + ENTRY_BYTES;
	return number;
}

uint32_t frame_table_text(struct frame_table *table, const char *text)
{
	uint32_t number = *text ? GPOINTER_TO_UINT(g_hash_table_lookup(table->texts, text)) : 0;

	if (number || !*text)
		return number;
	g_string_append_len(table->new_texts, text, strlen(text) + 1);
	return add_key(table, table->texts, text, strlen(text) + 1);
}

uint32_t frame_table_frame(struct frame_table *table, const struct rec_frame *frame)
{
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(table->frames, frame));

	if (number)
		return number;
	g_array_append_val(table->new_frames, *frame);
	return add_key(table, table->frames, frame, sizeof(*frame));
}

bool frame_table_write(struct frame_table *table, struct rec_writer *writer)
{
	struct rec_frames head = {
		.chunk = { .type = REC_FRAMES, .id = table->id },
		.nr_earlier_frames = g_hash_table_size(table->frames) - table->new_frames->len,
		.nr_earlier_texts = table->nr_written_texts,
	};
	struct rec_builder b;

	if (!table->new_frames->len && !table->new_texts->len)
		return true;
	ktau_build_begin(&b, &head.chunk, sizeof(head));
	ktau_build_table(&b, &head.frames, sizeof(struct rec_frame));
	ktau_build_rows(&b, table->new_frames->data, table->new_frames->len);
	ktau_build_table(&b, &head.texts, 1);
	ktau_build_rows(&b, table->new_texts->str, table->new_texts->len);
	if (ktau_build_end(&b, writer))
		return false;

	table->nr_written_texts = g_hash_table_size(table->texts);
	g_string_truncate(table->new_texts, 0);
	g_array_set_size(table->new_frames, 0);
	return true;
}
