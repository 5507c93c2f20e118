// SPDX-License-Identifier: MIT
/* Read a chunk from its file. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"
#include "snapshot.h"

int rd_source_fd(struct rd_reader *r, const struct rd_source *source)
{
	if (rd_file_of(source)->fd)
		return rd_file_of(source)->fd;
	if (r->open_source != source || r->open_fd < 0) {
		if (r->open_fd >= 0)
			close(r->open_fd);
		/* O_NONBLOCK keeps the open of a FIFO from waiting. */
		r->open_fd = open(source->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		r->open_source = source;
	}
	return r->open_fd;
}

bool rd_read(struct rd_reader *r, struct rd_source *source, void *to, size_t size, uint64_t offset)
{
	int fd = rd_source_fd(r, source);
	ssize_t got = fd;

	while (size && fd >= 0 && (got = pread(fd, to, size, offset)) > 0) {
		to += got;
		size -= got;
		offset += got;
	}
	if (size && !rd_file_of(source)->damaged) {
		rd_file_of(source)->damaged = true;
		rd_problem(&r->rec, "cannot read %s: %s", source->path,
			   got ? strerror(errno) : "it has shrunk");
	}
	return !size;
}

/*
 * A snapshot's fixed part ends at its first table. Give that of an older module today's size.
 * The memory of @c has room for that.
 */
static void widen_snapshot(struct ktau_thread *c)
{
	const size_t first_size = offsetof(struct ktau_thread, setup_ns);
	size_t size = c->msg.size, fixed = size, added;
	struct ktau_array *table;

	if (size < first_size || size > UINT32_MAX - sizeof(*c))
		return;
	for (size_t i = 0; (table = rd_snapshot_table(c, i)); i++) {
		if ((char *)table < (char *)c + first_size && table->count)
			fixed = MIN(fixed, table->offset);
	}
	if (fixed >= sizeof(*c) || fixed < first_size || fixed % 8)
		return;

	added = sizeof(*c) - fixed;
	memmove(c + 1, (char *)c + fixed, size - fixed);
	memset((char *)c + fixed, 0, added);
	c->msg.size += added;
	for (size_t i = 0; (table = rd_snapshot_table(c, i)); i++)
		table->offset += added;
}

void *rd_chunk_load_stored(struct rd_reader *r, const struct rd_chunk *chunk)
{
	size_t spare = chunk->type == REC_KERNEL_THREAD ? sizeof(struct ktau_thread) : 0;
	struct rec_chunk *head;

	if (!chunk->size)
		return NULL;
	head = g_try_malloc(chunk->size + spare);
	/* The file may have changed since it was scanned. */
	if (head && rd_read(r, chunk->source, head, chunk->size, chunk->offset) &&
	    head->type == chunk->type && head->size == chunk->size) {
		if (head->type == REC_KERNEL_THREAD)
			widen_snapshot((struct ktau_thread *)head);
		if (rd_chunk_fits(head))
			return head;
	}
	g_free(head);
	rd_damaged(r, chunk->source, chunk->offset);
	return NULL;
}

void *rd_chunk_load(struct rd_reader *r, const struct rd_chunk *chunk)
{
	g_autofree struct rec_chunk *head = NULL;

	if (chunk->type != REC_UPDATE)
		return rd_chunk_load_stored(r, chunk);
	head = rd_update_load(r, chunk);
	if (head && rd_chunk_fits(head))
		return g_steal_pointer(&head);
	rd_damaged(r, chunk->source, chunk->offset);
	return NULL;
}

const struct rd_blob *rd_next_blob(const struct rd_process *process, const char *type, unsigned int *at)
{
	while (*at < process->blobs->len) {
		const struct rd_blob *blob = &g_array_index(process->blobs, struct rd_blob, (*at)++);

		if (!strcmp(blob->type, type))
			return blob;
	}
	return NULL;
}

void *rd_blob_load(struct rd_recording *rec, const struct rd_blob *blob, size_t *size)
{
	struct rec_blob *chunk = rd_chunk_load(rd_reader_of(rec), &blob->chunk);

	*size = chunk ? chunk->data.count : 0;
	if (*size)
		memmove(chunk, rd_strings(chunk, &chunk->data), *size);
	return chunk;
}
