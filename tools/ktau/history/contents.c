// SPDX-License-Identifier: MIT
/* What the collector's own file holds, and which chunks later ones have replaced. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/stacks.h"
#include "internal.h"

union head {
	struct rec_chunk chunk;
	struct ktau_thread thread;
	struct rec_process process;
	struct rec_profile profile;
	struct rec_trace trace;
	struct rec_interval interval;
	struct rec_weights weights;
};

static bool read_at(struct contents *c, void *to, size_t size, uint64_t offset)
{
	ssize_t got = c->error ? 0 : pread(c->fd, to, size, offset);

	if (!c->error && got != (ssize_t)size)
		c->error = got < 0 ? errno : EIO;
	return !c->error;
}

void *contents_load(struct contents *c, const struct stored *chunk)
{
	g_byte_array_set_size(c->buffer, chunk->size);
	return read_at(c, c->buffer->data, chunk->size, chunk->offset) ? c->buffer->data : NULL;
}

/* Both kinds of item start with their id. */
static void *get(GHashTable *table, uint64_t id, size_t size)
{
	uint64_t *item = g_hash_table_lookup(table, &id);

	if (!item) {
		item = g_malloc0(size);
		*item = id;
		g_hash_table_add(table, item);
	}
	return item;
}

struct container *contents_container(const struct contents *c, uint64_t id)
{
	struct container *container = g_hash_table_lookup(c->containers, &id);

	return container && container->snapshot ? container : NULL;
}

static void note_snapshot(struct contents *c, struct stored *chunk, const struct ktau_thread *head)
{
	struct container *container = get(c->containers, chunk->id, sizeof(*container));
	g_autofree char *program = g_strndup(head->program, sizeof(head->program));

	chunk->stale = container->state != KTAU_THREAD_LIVE || container->end_ns > head->end_ns;
	if (chunk->stale)
		return;
	if (container->snapshot)
		container->snapshot->stale = true;
	else
		g_ptr_array_add(c->in_order, container);
	container->snapshot = chunk;
	container->state = head->state;
	container->pid = head->pid;
	container->tid = head->tid;
	container->start_ns = head->start_ns;
	container->end_ns = head->end_ns;
	container->program = g_string_chunk_insert_const(c->strings, program);
}

static void note_owned(struct contents *c, const struct stored *chunk, const union head *head)
{
	struct owner *owner = get(c->owners, chunk->id, sizeof(*owner));

	if (chunk->type == REC_PROFILE) {
		owner->process = head->profile.process;
		owner->container = head->profile.container;
		owner->whole_offset = chunk->offset;
	} else if (chunk->type == REC_TRACE) {
		owner->process = head->trace.process;
		owner->container = head->trace.container;
	} else if (chunk->type == REC_PROCESS) {
		owner->ended = head->process.state != REC_PROCESS_RUNNING;
	}
}

static void note_chunk(struct contents *c, struct stored *chunk, const union head *head)
{
	struct container *container;

	switch (chunk->type) {
	case REC_KERNEL_THREAD:
		note_snapshot(c, chunk, &head->thread);
		break;
	case REC_KERNEL_SLICES:
		container = get(c->containers, chunk->id, sizeof(*container));
		container->slice_bytes += chunk->size;
		break;
	case REC_SUM:
		container = get(c->containers, chunk->id, sizeof(*container));
		container->about = chunk;
		break;
	case REC_INTERVAL:
		chunk->time_ns = head->interval.start_ns;
		break;
	case REC_WEIGHTS:
		chunk->time_ns = head->weights.time_ns;
		break;
	case REC_PROCESS:
	case REC_PROFILE:
	case REC_TRACE:
		note_owned(c, chunk, head);
		break;
	}
}

static void list_chunks(struct contents *c, uint64_t size)
{
	union head head;

	for (uint64_t offset = sizeof(struct rec_header); offset < size; offset += head.chunk.size) {
		struct stored *chunk;

		memset(&head, 0, sizeof(head));
		if (!read_at(c, &head, MIN(sizeof(head), size - offset), offset))
			return;
		if (head.chunk.size < sizeof(head.chunk) || head.chunk.size > size - offset) {
			c->error = EIO;
			return;
		}
		chunk = g_new(struct stored, 1);
		*chunk = (struct stored){ offset, head.chunk.id, .size = head.chunk.size,
					  .type = head.chunk.type };
		g_ptr_array_add(c->chunks, chunk);
		note_chunk(c, chunk, &head);
	}
}

/* Of some types, only the last chunk of each id counts, or the first and the last. */
static void find_replaced(struct contents *c, uint32_t type, bool keep_first, bool by_id)
{
	g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
	struct stored *chunk, *before;

	rd_for_each(chunk, c->chunks) {
		void *key = GSIZE_TO_POINTER(by_id ? chunk->id : 0);
		bool known;

		if (chunk->type != type)
			continue;
		known = g_hash_table_lookup_extended(latest, key, NULL, (void **)&before);
		if (known && before)
			before->stale = true;
		g_hash_table_insert(latest, key, known || !keep_first ? chunk : NULL);
	}
}

static void sum_owners(struct contents *c)
{
	struct stored *chunk;

	rd_for_each(chunk, c->chunks) {
		struct owner *owner = g_hash_table_lookup(c->owners, &chunk->id);

		if (!owner)
			continue;
		if (chunk->type == REC_PROFILE || chunk->type == REC_UPDATE)
			chunk->stale = chunk->offset < owner->whole_offset;
		owner->bytes += chunk->stale ? 0 : chunk->size;
	}
}

static int by_start(const void *a, const void *b)
{
	return rd_ascending((*(struct container **)a)->start_ns, (*(struct container **)b)->start_ns);
}

static void container_free(void *data)
{
	g_free(((struct container *)data)->map);
	g_free(data);
}

void contents_list(struct contents *c, const struct rec_writer *writer)
{
	struct stat own, named;

	*c = (struct contents){
		.chunks = g_ptr_array_new_with_free_func(g_free),
		.containers = g_hash_table_new_full(g_int64_hash, g_int64_equal, container_free, NULL),
		.in_order = g_ptr_array_new(),
		.owners = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.strings = g_string_chunk_new(1024),
		.buffer = g_byte_array_new(),
	};
	c->fd = open(writer->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (c->fd < 0 || fstat(c->fd, &named) || fstat(writer->fd, &own))
		c->error = errno;
	else if (own.st_dev != named.st_dev || own.st_ino != named.st_ino)
		c->error = ENOENT;
	list_chunks(c, writer->size);
	find_replaced(c, REC_WATCH, false, true);
	find_replaced(c, REC_PROCESS, false, true);
	find_replaced(c, REC_LOST, false, true);
	find_replaced(c, REC_CLOCK, true, true);
	find_replaced(c, REC_COLLECTOR, true, false);
	sum_owners(c);
	g_ptr_array_sort(c->in_order, by_start);
	for (unsigned int i = 0; i < c->in_order->len; i++)
		((struct container *)c->in_order->pdata[i])->number = i;
}

void contents_free(struct contents *c)
{
	if (c->fd >= 0)
		close(c->fd);
	g_ptr_array_unref(c->chunks);
	g_ptr_array_unref(c->in_order);
	g_hash_table_unref(c->containers);
	g_hash_table_unref(c->owners);
	g_string_chunk_free(c->strings);
	g_byte_array_unref(c->buffer);
}
