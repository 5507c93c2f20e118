// SPDX-License-Identifier: MIT
/*
 * Writing the file anew. What cannot shrink is copied, and the rest shares the room that is left. The
 * new file takes the old one's name only when it is whole and on the disk.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "format/losses.h"
#include "format/stacks.h"
#include "internal.h"
#include "util/util.h"

#define COPY_BYTES	(1 << 20)

/* What the parts of the old file take, or what those of the new may. */
struct room {
	uint64_t ended;
	uint64_t sums;
	uint64_t stacks;
	uint64_t intervals;
};

static bool is_rewritten(const struct stored *chunk)
{
	return chunk->type == REC_INTERVAL || chunk->type == REC_FRAMES || chunk->type == REC_WEIGHTS;
}

/* Returns the bytes of the other chunks that are not stale. */
static uint64_t measure(const struct compaction *k, struct room *room)
{
	const struct stored *chunk;
	uint64_t others = sizeof(struct rec_header);

	rd_for_each(chunk, k->contents.chunks) {
		if (chunk->type == REC_INTERVAL)
			room->intervals += chunk->size;
		else if (is_rewritten(chunk))
			room->stacks += chunk->size;
		else if (!chunk->stale)
			others += chunk->size;
	}
	return others;
}

/* Sum the threads that do not fit. Returns the size that the new file should have. */
static uint64_t share_room(struct compaction *k, struct room *room)
{
	const struct history *h = k->history;
	uint64_t kept = measure(k, room), target = h->keep / 10 * 3, spare;

	if (!h->keep) {
		spare = MAX(h->unbounded_bytes, kept) / 2;
		room->stacks = spare / 2;
		return kept + spare;
	}
	room->ended = ended_list(k);
	kept = rd_minus(kept, room->ended);
	spare = MAX(rd_minus(target, kept), target / 4);
	room->sums = spare / 6;
	room->ended = MAX(spare / 5, rd_minus(spare - room->sums, room->stacks + room->intervals));
	room->stacks = spare / 6;
	ended_sum(k, room->ended, room->sums);
	return kept + spare;
}

static void copy_bytes(struct compaction *k, uint64_t offset, uint64_t end)
{
	for (; offset < end && !k->contents.error; offset += COPY_BYTES) {
		struct stored part = { .offset = offset, .size = MIN(end - offset, COPY_BYTES) };
		const void *bytes = contents_load(&k->contents, &part);
		ssize_t done = bytes ? pwrite(k->out.fd, bytes, part.size, k->out.size) : 0;

		if (bytes && done != part.size)
			k->contents.error = done < 0 ? errno : ENOSPC;
		k->out.size += part.size;
	}
}

static void copy_chunks(struct compaction *k)
{
	uint64_t offset = 0, end = sizeof(struct rec_header);
	const struct stored *chunk;

	rd_for_each(chunk, k->contents.chunks) {
		if (chunk->stale || is_rewritten(chunk))
			continue;
		if (chunk->offset != end) {
			copy_bytes(k, offset, end);
			offset = chunk->offset;
		}
		end = chunk->offset + chunk->size;
	}
	copy_bytes(k, offset, end);
	k->out.reserved = k->out.size;
}

/* Returns the bytes that the next compaction can reduce. */
static uint64_t write_all(struct compaction *k)
{
	struct room room = {};
	uint64_t target = share_room(k, &room), start;
	struct room old = {};
	const struct sum *sum;

	copy_chunks(k);
	rd_for_each(sum, k->sums)
		sum_write(sum, &k->out);
	start = k->out.size;
	measure(k, &old);
	room.intervals = rd_minus(target, start + MIN(room.stacks, old.stacks));
	merge_intervals(k, MAX(room.intervals, room.stacks));
	stacks_rewrite(k, MAX(room.stacks, rd_minus(target, k->out.size)));
	return k->out.size - start;
}

/* A reader skips hidden files. */
static int open_new(struct compaction *k, const struct rec_writer *old)
{
	g_autofree char *directory = g_path_get_dirname(old->path);
	g_autofree char *name = g_path_get_basename(old->path);
	struct rec_writer *out = &k->out;

	*out = (struct rec_writer){ .id = old->id, .fd = -1, .keep_open = true, .warned = true };
	if (snprintf(out->path, PATH_MAX, "%s/.%s", directory, name) >= PATH_MAX)
		return ENAMETOOLONG;
	out->fd = open(out->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (out->fd < 0)
		return errno;
	replace_inherit(out->fd, old->path);
	if (k->history->keep)
		flock(out->fd, LOCK_EX | LOCK_NB);
	return 0;
}

static int replace(struct compaction *k, struct rec_writer *writer)
{
	g_autofree char *directory = g_path_get_dirname(writer->path);
	struct rec_writer *out = &k->out;
	int fd;

	if (out->lost[0].count)
		return ENOSPC;
	if (ftruncate(out->fd, out->size) || fdatasync(out->fd) || rename(out->path, writer->path))
		return errno;
	fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	if (writer->budget)
		*writer->budget += writer->size - out->size;
	writer->omitted += writer->size - out->size;
	close(writer->fd);
	writer->fd = out->fd;
	writer->size = out->size;
	writer->reserved = out->size;
	return 0;
}

static void count_losses(const struct compaction *k, struct rec_writer *writer)
{
	ktau_writer_lose(writer, REC_LOST_REGIONS, k->lost_regions);
	ktau_writer_lose(writer, REC_LOST_TIMELINES, k->lost_timelines);
	ktau_writer_lose(writer, "unwrapped_programs", k->lost_programs);
	ktau_writer_lose(writer, ktau_loss_name(KTAU_LOST_STACKS), k->lost_stacks);
	for (unsigned int i = 0; i < k->losses->len; i++) {
		struct rec_loss loss = g_array_index(k->losses, struct rec_loss, i);

		loss.cause[sizeof(loss.cause) - 1] = '\0';
		ktau_writer_lose(writer, loss.cause, loss.count);
	}
	ktau_writer_note_losses(writer);
}

/* The new file gets the sleeps that are under way before it takes the old one's place. */
static int rewrite(struct compaction *k)
{
	struct history *h = k->history;
	uint64_t bytes;
	int err = open_new(k, h->writer);

	if (err)
		return err;
	bytes = write_all(k);
	history_repeat_sleeps(h);
	history_write(&k->out, history_head(h, &h->open), h->pieces);
	g_byte_array_set_size(h->pieces, 0);
	err = k->contents.error ?: replace(k, h->writer);
	if (err) {
		close(k->out.fd);
		unlink(k->out.path);
		return err;
	}
	h->bytes = bytes;
	g_array_unref(h->intervals);
	h->intervals = g_array_ref(k->merged);
	count_losses(k, h->writer);
	return 0;
}

static void warn(struct history *h, int err)
{
	g_autofree char *needed = g_format_size_full(4 * h->writer->size, G_FORMAT_SIZE_IEC_UNITS);

	if (h->warned)
		return;
	h->warned = err || (h->keep && h->writer->size > h->keep / 2);
	if (err)
		tool_note("cannot write %s anew to merge its old intervals: %s", h->writer->path,
			  strerror(err));
	else if (h->warned)
		tool_note("--keep is too small for %u living threads, so data may be lost; they need about %s",
			  g_hash_table_size(h->threads), needed);
}

void history_compact(struct history *h, const struct rec_clock *now)
{
	struct compaction k = {
		.history = h,
		.now_ns = now->time_ns,
		.families = g_ptr_array_new_with_free_func(g_free),
		.sums = g_ptr_array_new_with_free_func((GDestroyNotify)sum_free),
		.merged = g_array_new(FALSE, FALSE, sizeof(struct history_interval)),
		.losses = g_array_new(FALSE, FALSE, sizeof(struct rec_loss)),
	};
	int err;

	history_write_open(h, now);
	contents_list(&k.contents, h->writer);
	err = k.contents.error ?: rewrite(&k);
	warn(h, err);
	if (err)
		h->unbounded_bytes = 2 * MAX(h->unbounded_bytes, h->bytes);
	h->compacted_bytes = h->writer->size;
	h->nr_ended = 0;
	/* Offsets have changed. */
	if (h->settled != UINT64_MAX)
		h->settled = 0;

	contents_free(&k.contents);
	g_ptr_array_unref(k.families);
	g_ptr_array_unref(k.sums);
	g_array_unref(k.merged);
	g_array_unref(k.losses);
}
