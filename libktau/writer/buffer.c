// SPDX-License-Identifier: MIT
/* Buffers that grow without malloc(), and chunks with tables built in them. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "writer.h"

#define FIRST_ROOM	4096

/* A sandbox may allow mmap() but not mremap(). */
static void *move_to_new_pages(const struct rec_buffer *buffer, size_t room)
{
	void *data = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (data != MAP_FAILED && buffer->data) {
		memcpy(data, buffer->data, buffer->room);
		munmap(buffer->data, buffer->room);
	}
	return data;
}

static bool buffer_enlarge(struct rec_buffer *buffer, size_t needed)
{
	size_t room = buffer->room ?: FIRST_ROOM;
	int saved = errno;
	void *data;

	while (room < needed)
		room *= 2;
	data = buffer->data ? mremap(buffer->data, buffer->room, room, MREMAP_MAYMOVE) : MAP_FAILED;
	if (data == MAP_FAILED)
		data = move_to_new_pages(buffer, room);
	errno = saved;
	if (data == MAP_FAILED)
		return false;

	buffer->data = data;
	buffer->room = room;
	return true;
}

void *ktau_buffer_grow(struct rec_buffer *buffer, size_t bytes)
{
	size_t start = buffer->size;

	if (bytes > SIZE_MAX / 4 - start)
		return NULL;
	if ((!buffer->data || start + bytes > buffer->room) &&
	    !buffer_enlarge(buffer, start + bytes))
		return NULL;
	buffer->size += bytes;
	return buffer->data + start;
}

void ktau_buffer_free(struct rec_buffer *buffer)
{
	if (buffer->data)
		munmap(buffer->data, buffer->room);
	*buffer = (struct rec_buffer){};
}

void ktau_build_begin(struct rec_builder *b, struct rec_chunk *head, size_t head_bytes)
{
	*b = (struct rec_builder){ .head = head, .head_bytes = head_bytes };
}

void ktau_build_table(struct rec_builder *b, struct ktau_array *table, size_t stride)
{
	/* The padding is within the buffer's pages, which are zero where nothing was put. */
	b->body.size = rec_align(b->body.size);
	*table = (struct ktau_array){ .offset = b->head_bytes + b->body.size, .stride = stride };
	b->table = table;
}

void ktau_build_rows(struct rec_builder *b, const void *rows, size_t count)
{
	size_t bytes = count * b->table->stride;
	void *to;

	if (!count || b->failed)
		return;
	to = ktau_buffer_grow(&b->body, bytes);
	if (!to) {
		b->failed = true;
		return;
	}
	memcpy(to, rows, bytes);
	b->table->count += count;
}

void ktau_build_string(struct rec_builder *b, const char *text)
{
	ktau_build_rows(b, text, strlen(text) + 1);
}

int ktau_build_end(struct rec_builder *b, struct rec_writer *writer)
{
	const struct iovec parts[] = {
		{ b->head, b->head_bytes },
		{ b->body.data, b->body.size },
	};
	int err = -ENOMEM;

	if (b->failed)
		ktau_writer_lose(writer, REC_LOST_PROFILES, 1);
	else
		err = ktau_writer_put(writer, parts, 2);
	ktau_buffer_free(&b->body);
	return err;
}
