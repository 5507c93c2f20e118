// SPDX-License-Identifier: MIT
/*
 * Writing a large profile as its difference from the one before, so that checkpoints and flushes
 * add to a file only what has changed.
 */
#include <string.h>
#include <sys/mman.h>

#include "arena/layout.h"
#include "base/sys.h"

/* A smaller profile is not worth a page to remember it in. */
#define MIN_KEPT_BYTES	4096

#define TABLE(member)	((offsetof(struct rec_profile, member) -			\
			  offsetof(struct rec_profile, nodes)) / sizeof(struct ktau_array))

_Static_assert(sizeof(struct rec_profile) == offsetof(struct rec_profile, nodes) +
	       REC_PROFILE_TABLES * sizeof(struct ktau_array), "an update must cover every table");

/*
 * Rows keep their order. Most tables only gain rows at the end, but these also in between, so their
 * rows are matched by this many leading bytes. A poor match only makes the update larger.
 */
static const uint8_t key_bytes[REC_PROFILE_TABLES] = {
	[TABLE(spans)] = offsetof(struct rec_span, flags),
	[TABLE(buckets)] = offsetof(struct rec_bucket, width_ns),
	[TABLE(slow_rows)] = offsetof(struct rec_row, cell),
	[TABLE(lost)] = offsetof(struct rec_loss, count),
	[TABLE(stats)] = offsetof(struct rec_stat, count),
	[TABLE(marks)] = offsetof(struct rec_mark, file),
};

struct rows {
	const char *next;
	uint32_t left;
};

struct differ {
	struct rec_builder b;
	struct rec_buffer edits;
	struct rec_edit edit;	/* the latest, which may still grow */
};

static struct rows rows_of(const struct rec_profile *profile, const char *body, uint32_t number)
{
	const struct ktau_array *table = rec_profile_table(profile, number);

	return (struct rows){ body + table->offset - sizeof(*profile), table->count };
}

static void finish_edit(struct differ *d)
{
	struct rec_edit *row;

	if (!d->edit.removed && !d->edit.added)
		return;
	row = ktau_buffer_grow(&d->edits, sizeof(*row));
	if (row)
		*row = d->edit;
	else
		d->b.failed = true;
	d->edit.at += d->edit.removed;
	d->edit.removed = 0;
	d->edit.added = 0;
}

/* A slow call that is replaced may have fewer rows than before. */
static bool has_gone(uint32_t table, const void *old, const void *new)
{
	return table == TABLE(slow_rows) &&
	       ((const struct rec_row *)old)->owner < ((const struct rec_row *)new)->owner;
}

static void diff_table(struct differ *d, uint32_t table, struct rows old, struct rows new)
{
	size_t stride = d->b.table->stride;

	d->edit = (struct rec_edit){ .table = table };
	while (old.left && new.left) {
		bool gone = has_gone(table, old.next, new.next);
		bool inserted = !gone && memcmp(old.next, new.next, key_bytes[table]);

		if (!memcmp(old.next, new.next, stride)) {
			finish_edit(d);
			d->edit.at++;
		} else {
			d->edit.removed += !inserted;
			d->edit.added += !gone;
			ktau_build_rows(&d->b, new.next, !gone);
		}
		if (!inserted)
			old = (struct rows){ old.next + stride, old.left - 1 };
		if (!gone)
			new = (struct rows){ new.next + stride, new.left - 1 };
	}
	d->edit.removed += old.left;
	d->edit.added += new.left;
	ktau_build_rows(&d->b, new.next, new.left);
	finish_edit(d);
}

static int put(const struct rec_builder *b, struct rec_writer *writer)
{
	const struct iovec parts[] = { { b->head, b->head_bytes }, { b->body.data, b->body.size } };

	return ktau_writer_put(writer, parts, 2);
}

/* Write whichever is smaller: @whole, or its difference from @last. */
static int put_smaller(const struct rec_buffer *last, const struct rec_builder *whole,
		       struct rec_writer *writer)
{
	const struct rec_profile *old = (const void *)(last->data + last->size - sizeof(*old));
	const struct rec_profile *new = (const struct rec_profile *)whole->head;
	struct rec_update update = {
		.chunk = { .type = REC_UPDATE, .id = new->chunk.id },
		.base = old->serial,
		.profile = *new,
	};
	struct differ d = {};
	bool smaller;
	int err;

	update.profile.chunk = (struct rec_chunk){};
	ktau_build_begin(&d.b, &update.chunk, sizeof(update));
	for (uint32_t i = 0; i < REC_PROFILE_TABLES; i++) {
		ktau_build_table(&d.b, rec_profile_table(&update.profile, i),
				 rec_profile_table(new, i)->stride);
		diff_table(&d, i, rows_of(old, last->data, i), rows_of(new, whole->body.data, i));
	}
	ktau_build_buffer(&d.b, &update.edits, &d.edits, sizeof(struct rec_edit));

	smaller = !d.b.failed && d.b.body.size + sizeof(update) < whole->body.size;
	ktau_writer_lock(writer);
	err = put(smaller ? &d.b : whole, writer);
	if (smaller && !err)
		writer->omitted += whole->body.size - d.b.body.size;
	ktau_writer_unlock(writer);
	ktau_buffer_free(&d.b.body);
	return err;
}

/* Take the memory of @b, which has been written. If that fails, the next profile is written whole. */
static void keep(struct ktau_arena *arena, struct rec_builder *b, const struct rec_writer *writer)
{
	void *head;

	ktau_buffer_free(&arena->profile);
	b->body.size = rec_align(b->body.size);
	head = ktau_buffer_grow(&b->body, b->head_bytes);
	if (!head)
		return;
	memcpy(head, b->head, b->head_bytes);
	/* A program's child gets arenas of its own, but a collector's child may go on with these. */
	if (!arena->foreign)
		ktau_sys(madvise, b->body.data, b->body.room, MADV_DONTFORK);
	arena->profile = b->body;
	arena->profile_writer = writer->id;
	b->body = (struct rec_buffer){};
}

int ktau_arena_put_profile(struct ktau_arena *arena, struct rec_builder *b,
			   struct rec_writer *writer)
{
	int err;

	/* A file that has a limit drops the earlier chunks. */
	if (b->failed || b->body.size < MIN_KEPT_BYTES || writer->limit)
		return ktau_build_end(b, writer);
	if (arena->profile.data && arena->profile_writer == writer->id)
		err = put_smaller(&arena->profile, b, writer);
	else
		err = put(b, writer);
	if (!err)
		keep(arena, b, writer);
	ktau_buffer_free(&b->body);
	return err;
}
