// SPDX-License-Identifier: MIT
/* One pass over a file, which reads the fixed part of each chunk and groups the chunks by id. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/unwrapped.h"
#include "internal.h"

/* How far into a file to look for its first clock. */
#define PEEK_CHUNKS	16
#define MAX_HELD	256

/* The fixed part of any chunk. What a short chunk lacks is zero. */
union head {
	struct rec_chunk chunk;
	struct ktau_thread thread;
	struct rec_clock clock;
	struct rec_watch watch;
	struct rec_process process;
	struct rec_profile profile;
	struct rec_names names;
	struct rec_update update;
	struct rec_blob blob;
	struct rec_end end;
	struct rec_collector collector;
	struct rec_interval interval;
	struct {
		struct rec_trace trace;
		struct rec_record record;
	};
	struct {
		struct ktau_msg msg;
		struct ktau_slice slice;
	};
};

RD_DEFINE_KEY(group, offsetof(struct rd_chunk_group, source));

static void group_free(void *data)
{
	struct rd_chunk_group *group = data;

	if (group->extents)
		g_array_unref(group->extents);
	if (group->checkpoints)
		g_array_unref(group->checkpoints);
	if (group->parts)
		g_array_unref(group->parts);
	g_free(group);
}

void rd_groups_init(struct rd_chunk_groups *groups)
{
	groups->by_id = g_hash_table_new(group_hash, group_equal);
	groups->list = g_ptr_array_new_with_free_func(group_free);
}

struct rd_chunk_group *rd_group_find(struct rd_reader *r, enum rd_group_kind kind,
				     const struct rd_source *source, uint64_t id)
{
	struct rd_chunk_group key = { .scope = rd_file_of(source)->scope, .id = id };

	return g_hash_table_lookup(r->groups[kind].by_id, &key);
}

struct rd_chunk_group *rd_group_get(struct rd_reader *r, enum rd_group_kind kind,
				    struct rd_source *source, uint64_t id)
{
	struct rd_chunk_group *group = rd_group_find(r, kind, source, id);

	if (!group) {
		group = g_new0(struct rd_chunk_group, 1);
		group->scope = rd_file_of(source)->scope;
		group->id = id;
		group->source = source;
		g_hash_table_add(r->groups[kind].by_id, group);
		g_ptr_array_add(r->groups[kind].list, group);
	}
	return group;
}

/* The chunk with the highest @serial is the group's latest. On a tie the later one wins. */
static struct rd_chunk_group *update_latest(struct rd_reader *r, enum rd_group_kind kind,
					    const struct rd_chunk *chunk, uint64_t serial)
{
	struct rd_chunk_group *group = rd_group_get(r, kind, chunk->source, chunk->id);

	if (serial >= group->serial) {
		group->chunk = *chunk;
		group->serial = serial;
	}
	return group;
}

static void append_to(GArray **array, const void *item, size_t size)
{
	if (!*array)
		*array = g_array_new(FALSE, FALSE, size);
	g_array_append_vals(*array, item, 1);
}

static struct rd_chunk_group *add_extent(struct rd_reader *r, enum rd_group_kind kind,
					 const struct rd_chunk *chunk, size_t head_size,
					 uint64_t order)
{
	struct rd_extent extent = {
		.source = chunk->source,
		.offset = chunk->offset + head_size,
		.order = order,
		.size = rd_minus(chunk->size, head_size) & ~(sizeof(struct rec_record) - 1),
	};
	struct rd_chunk_group *group;

	if (!extent.size)
		return NULL;
	group = rd_group_get(r, kind, chunk->source, chunk->id);
	append_to(&group->extents, &extent, sizeof(extent));
	rd_file_of(chunk->source)->last_extent = chunk->offset;
	r->rec.trace_bytes += extent.size;
	return group;
}

static void note_trace(struct rd_reader *r, const struct rd_chunk *chunk, const union head *head)
{
	struct rd_chunk_group *profile =
		add_extent(r, RD_PROFILES, chunk, sizeof(head->trace), head->trace.first);

	if (!profile)
		return;
	profile->traced.process = head->trace.process;
	profile->traced.container = head->trace.container;
	profile->traced.tid = head->trace.tid;
	if (head->record.type != REC_COUNTER && head->record.value <= RD_MAX_NS)
		profile->traced.start_ns = MIN(profile->traced.start_ns ?: RD_MAX_NS,
					       head->record.value);
}

static void note_snapshot(struct rd_reader *r, const struct rd_chunk *chunk,
			  const struct ktau_thread *head)
{
	bool live = head->state == KTAU_THREAD_LIVE;
	struct rd_chunk_group *container =
		update_latest(r, RD_CONTAINERS, chunk, live ? head->end_ns : UINT64_MAX);

	if (live)
		append_to(&container->checkpoints, chunk, sizeof(*chunk));
}

static void note_profile(struct rd_reader *r, const struct rd_chunk *chunk, uint64_t serial,
			 uint64_t base)
{
	append_to(&update_latest(r, RD_PROFILES, chunk, serial)->parts,
		  &(struct rd_part){ *chunk, serial, base }, sizeof(struct rd_part));
}

static void note_watch(struct rd_reader *r, const struct rd_chunk *chunk, const union head *head)
{
	struct rd_chunk_group *watch = update_latest(r, RD_WATCHES, chunk, 0);

	for (size_t i = 0; i < G_N_ELEMENTS(watch->watch_lost); i++)
		watch->watch_lost[i] = MAX(watch->watch_lost[i], head->watch.lost[i]);
}

static void note_blob(struct rd_reader *r, const struct rd_chunk *chunk,
		      const struct rec_blob *head)
{
	struct rd_found_blob found = {
		.blob.type = rd_intern_fixed(r, head->type, sizeof(head->type)),
		.blob.index = head->index,
		.blob.chunk = *chunk,
		.profile = head->profile,
	};

	if (!rd_blob_fits(head))
		rd_damaged(r, chunk->source, chunk->offset);
	else if (!strcmp(found.blob.type, REC_BLOB_PROGRAM))
		rd_group_get(r, RD_UNWRAPPED, chunk->source, chunk->id + head->index)->chunk = *chunk;
	else
		append_to(&rd_group_get(r, RD_PROCESSES, chunk->source, chunk->id)->extents,
			  &found, sizeof(found));
}

static void note_interval(struct rd_reader *r, const struct rd_chunk *chunk,
			  const struct rec_interval *head)
{
	struct rd_interval_part part = { *chunk, head->start_ns, head->end_ns, head->realtime_ns };

	if (part.start_ns > part.end_ns || part.end_ns > RD_MAX_NS || part.realtime_ns > 2 * RD_MAX_NS)
		rd_damaged(r, chunk->source, chunk->offset);
	else
		append_to(&rd_group_get(r, RD_INTERVALS, chunk->source, chunk->id)->parts, &part,
			  sizeof(part));
}

static const char *intern_strings(struct rd_reader *r, const void *chunk,
				  const struct ktau_array *table)
{
	g_autoptr(GString) text = g_string_new_len(rd_strings(chunk, table), table->count);

	for (size_t i = 0; i + 1 < table->count; i++)
		text->str[i] = text->str[i] ?: ' ';
	return rd_intern(&r->rec, text->str);
}

static void set_scope(struct rd_reader *r, struct rd_source *source)
{
	g_autofree char *scope = g_strdup_printf("%u/%s", source->run->index, source->boot);

	rd_file_of(source)->scope = rd_intern(&r->rec, scope);
}

static void note_source(struct rd_reader *r, const struct rd_chunk *chunk)
{
	g_autofree struct rec_source *c = rd_chunk_load(r, chunk);
	struct rd_source *source = chunk->source;

	if (!c || chunk->offset != sizeof(struct rec_header))
		return;
	source->host = intern_strings(r, c, &c->host);
	source->boot = intern_strings(r, c, &c->boot);
	source->release = intern_strings(r, c, &c->release);
	source->command = intern_strings(r, c, &c->command);
	source->no_kernel = intern_strings(r, c, &c->no_kernel);
	source->trace = MIN(c->trace, REC_TRACE_KERNEL);
	source->slower_than_ns = c->slower_than_ns;
	set_scope(r, source);
}

static void note_chunk(struct rd_reader *r, const struct rd_chunk *chunk, const union head *head)
{
	switch (chunk->type) {
	case REC_KERNEL_THREAD:
		note_snapshot(r, chunk, &head->thread);
		break;
	case REC_KERNEL_SLICES:
		add_extent(r, RD_CONTAINERS, chunk, sizeof(head->msg), head->slice.time_ns);
		break;
	case REC_SOURCE:
		note_source(r, chunk);
		break;
	case REC_CLOCK:
		update_latest(r, RD_FIRST_CLOCKS, chunk, UINT64_MAX - head->clock.time_ns);
		update_latest(r, RD_LAST_CLOCKS, chunk, head->clock.time_ns);
		break;
	case REC_WATCH:
		note_watch(r, chunk, head);
		break;
	case REC_PROCESS:
		update_latest(r, RD_PROCESSES, chunk, head->process.serial);
		break;
	case REC_NAMES:
		append_to(&rd_group_get(r, RD_PROCESSES, chunk->source, chunk->id)->parts,
			  &(struct rd_part){ *chunk, head->names.first, 0 }, sizeof(struct rd_part));
		break;
	case REC_BLOB:
		note_blob(r, chunk, &head->blob);
		break;
	case REC_PROFILE:
		note_profile(r, chunk, head->profile.serial, 0);
		break;
	case REC_UPDATE:
		note_profile(r, chunk, head->update.profile.serial, head->update.base);
		break;
	case REC_TRACE:
		note_trace(r, chunk, head);
		break;
	case REC_FRAMES:
	case REC_WEIGHTS:
		append_to(&rd_group_get(r, chunk->type == REC_FRAMES ? RD_FRAMES : RD_WEIGHTS,
					chunk->source, chunk->id)->extents, chunk, sizeof(*chunk));
		break;
	case REC_INTERVAL:
		note_interval(r, chunk, &head->interval);
		break;
	case REC_SUM:
		update_latest(r, RD_SUMS, chunk, 0);
		break;
	case REC_LOST:
		update_latest(r, RD_LOSSES, chunk, 0);
		break;
	case REC_COLLECTOR:
		rd_file_of(chunk->source)->collectors[!!*rd_file_of(chunk->source)->collectors] = chunk->id;
		chunk->source->attached = head->collector.flags & REC_END_ATTACHED;
		chunk->source->collector_cpu_ns = head->collector.cpu_ns ?: UINT64_MAX;
		break;
	case REC_END:
		chunk->source->attached = head->end.flags & REC_END_ATTACHED;
		chunk->source->leader_exited = head->end.flags & REC_END_LEADER_EXITED;
		chunk->source->leader = head->end.leader;
		break;
	}
}

static void scan_chunks(struct rd_reader *r, struct rd_file *file)
{
	struct rd_chunk chunk = { .source = &file->source, .offset = sizeof(struct rec_header) };

	for (; chunk.offset < file->size; chunk.offset += chunk.size) {
		uint64_t left = file->size - chunk.offset;
		union head head;

		file->source.ended = false;
		memset(&head, 0, sizeof(head));
		if (left < sizeof(head.chunk) ||
		    !rd_read(r, chunk.source, &head, MIN(left, sizeof(head)), chunk.offset))
			return;
		/* A crash can leave zeros where a file system had not yet written. */
		if (!head.chunk.size && !head.chunk.type)
			return;
		if (head.chunk.size < sizeof(head.chunk) || head.chunk.size % 8) {
			rd_damaged(r, chunk.source, chunk.offset);
			return;
		}
		chunk.type = head.chunk.type;
		chunk.id = head.chunk.id;
		chunk.size = MIN(head.chunk.size, left);
		if (chunk.size < sizeof(head))
			memset((char *)&head + chunk.size, 0, sizeof(head) - chunk.size);

		/* The records of a timeline are usable even if their chunk is cut short. */
		if (head.chunk.size > left && chunk.type != REC_TRACE &&
		    chunk.type != REC_KERNEL_SLICES)
			return;
		note_chunk(r, &chunk, &head);
		file->source.ended = chunk.type == REC_END;
	}
}

static bool check_header(const struct rec_header *header, size_t size, const char *path,
			 GError **error)
{
	static const struct rec_header unwritten;

	if (!memcmp(header, &unwritten, sizeof(*header)))
		return true;
	if (memcmp(header->magic, REC_MAGIC, MIN(size, sizeof(header->magic))))
		return rd_fail(error, "%s is not a KTAU recording%s", path,
			       memcmp(header->magic, REC_MAGIC, 4) ? "" :
			       " any more: was it copied as text? Copy it again, as binary");
	if (size < sizeof(*header))
		return true;
	if (header->byte_order != REC_BYTE_ORDER)
		return rd_fail(error, "%s has another byte order; read it where it was made", path);
	if (header->version != REC_VERSION)
		return rd_fail(error,
			       "%s has format version %u, and this ktau reads %u; upgrade it", path,
			       header->version, REC_VERSION);
	if (header->required & ~REC_FEATURES)
		return rd_fail(error,
			       "%s needs features (%#" PRIx64 ") of a later ktau; upgrade it", path,
			       (uint64_t)(header->required & ~REC_FEATURES));
	return true;
}

/* A collector that keeps its file within a size holds a lock on it, and may put another in its place. */
static void note_unended(struct rd_reader *r, struct rd_file *file, int fd)
{
	bool locked = file->collectors[0] && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	if (file->collectors[0] && r->nr_held < MAX_HELD) {
		int held = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

		file->fd = MAX(held, 0);
		r->nr_held++;
	}
	if (locked)
		rd_problem(&r->rec, "%s is still being written", file->source.path);
	else if (!file->damaged)
		rd_problem(&r->rec, "%s is cut short%s", file->source.path,
			   file->size ? ", or still being written" : "");
}

bool rd_scan(struct rd_reader *r, struct rd_file *file, GError **error)
{
	struct rd_source *source = &file->source;
	int fd = rd_source_fd(r, source);
	struct rec_header header = {};
	struct stat st;
	ssize_t size;

	if (fd < 0 || fstat(fd, &st))
		return rd_fail(error, "cannot read %s: %s", source->path, strerror(errno));
	if (!S_ISREG(st.st_mode))
		return rd_fail(error, "%s is not a KTAU recording: not a regular file",
			       source->path);
	size = pread(fd, &header, sizeof(header), 0);
	if (size < 0)
		return rd_fail(error, "cannot read %s: %s", source->path, strerror(errno));
	if (!check_header(&header, size, source->path, error))
		return false;

	file->size = size == sizeof(header) && header.version ? st.st_size : 0;
	r->rec.bytes += file->size;
	set_scope(r, source);
	scan_chunks(r, file);
	if (!source->ended)
		note_unended(r, file, fd);
	return true;
}

uint64_t rd_peek_start(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	uint64_t offset = sizeof(struct rec_header), start = 0;
	struct rec_clock clock;

	if (fd < 0)
		return 0;
	for (int i = 0; i < PEEK_CHUNKS && !start; i++, offset += clock.chunk.size) {
		if (pread(fd, &clock, sizeof(clock), offset) != sizeof(clock))
			break;
		if (clock.chunk.type == REC_CLOCK)
			start = clock.realtime_ns;
	}
	close(fd);
	return start;
}
