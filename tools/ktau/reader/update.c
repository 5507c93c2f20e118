// SPDX-License-Identifier: MIT
/* Rebuild a profile from a REC_PROFILE and the REC_UPDATE chunks that follow it. */
#include <string.h>

#include "internal.h"

/* The tables together stay below this, so that they fit a chunk. */
#define MAX_TABLE_BYTES	(1ULL << 31)

struct rebuilt {
	struct rec_profile head;
	struct {
		GString *rows;
		uint32_t stride;
	} tables[REC_PROFILE_TABLES];
	uint64_t bytes;
};

/* The chunks that lead to @last, from that back to a REC_PROFILE. NULL if one is missing. */
static GPtrArray *find_chain(struct rd_reader *r, const struct rd_chunk *last)
{
	GArray *parts = rd_group_find(r, RD_PROFILES, last->source, last->id)->parts;
	g_autoptr(GPtrArray) chain = g_ptr_array_new();
	const struct rd_part *later = NULL;

	for (unsigned int i = parts->len; i--; ) {
		struct rd_part *part = &g_array_index(parts, struct rd_part, i);

		if (part->chunk.source != last->source ||
		    (later ? part->order != later->base : part->chunk.offset != last->offset))
			continue;
		g_ptr_array_add(chain, &part->chunk);
		if (part->chunk.type == REC_PROFILE)
			return g_steal_pointer(&chain);
		later = part;
	}
	return NULL;
}

static bool start(struct rd_reader *r, struct rebuilt *p, const struct rd_chunk *chunk)
{
	g_autofree struct rec_profile *c = rd_chunk_load_stored(r, chunk);

	for (int i = 0; c && i < REC_PROFILE_TABLES; i++) {
		const struct ktau_array *table = rec_profile_table(c, i);
		uint64_t bytes = (uint64_t)table->count * table->stride;

		p->bytes += bytes;
		if (p->bytes > MAX_TABLE_BYTES)
			return false;
		p->tables[i].stride = table->stride;
		g_string_append_len(p->tables[i].rows, rd_strings(c, table), bytes);
	}
	return c;
}

static const struct rec_edit *edit_at(const struct rec_update *c, uint32_t index)
{
	return rd_row_at(c, &c->edits, index);
}

/* The index after the edits of @table that start at @first, or -1 if they do not fit. */
static int64_t check_edits(const struct rec_update *c, uint32_t first, uint32_t table,
			   uint64_t nr_rows)
{
	uint64_t end = 0, added = 0;
	uint32_t i;

	for (i = first; i < c->edits.count && edit_at(c, i)->table == table; i++) {
		const struct rec_edit *edit = edit_at(c, i);

		if (edit->at < end)
			return -1;
		end = (uint64_t)edit->at + edit->removed;
		added += edit->added;
	}
	return end <= nr_rows && added == rec_profile_table(&c->profile, table)->count ? (int64_t)i : -1;
}

/* Rows are replaced in place until an edit changes the length. Only the rows after that move. */
static void edit_table(GString *rows, size_t stride, const struct rec_update *c, uint32_t first,
		       uint32_t end)
{
	const char *added = rd_strings(c, rec_profile_table(&c->profile, edit_at(c, first)->table));
	size_t start, done, size = rows->len;
	char *rest;
	uint32_t i;

	for (i = first; i < end && edit_at(c, i)->removed == edit_at(c, i)->added; i++) {
		memcpy(rows->str + edit_at(c, i)->at * stride, added, edit_at(c, i)->added * stride);
		added += edit_at(c, i)->added * stride;
	}
	if (i == end)
		return;

	start = edit_at(c, i)->at * stride;
	rest = g_memdup(rows->str + start, size - start + 1);
	g_string_truncate(rows, start);
	for (done = start; i < end; i++) {
		const struct rec_edit *edit = edit_at(c, i);

		g_string_append_len(rows, rest + (done - start), edit->at * stride - done);
		g_string_append_len(rows, added, edit->added * stride);
		added += edit->added * stride;
		done = ((size_t)edit->at + edit->removed) * stride;
	}
	g_string_append_len(rows, rest + (done - start), size - done);
	g_free(rest);
}

static bool apply(struct rd_reader *r, struct rebuilt *p, const struct rd_chunk *chunk)
{
	g_autofree struct rec_update *c = rd_chunk_load_stored(r, chunk);
	int64_t first = 0, end;

	if (!c)
		return false;
	for (int i = 0; i < REC_PROFILE_TABLES; i++, first = end) {
		const struct ktau_array *added = rec_profile_table(&c->profile, i);
		GString *rows = p->tables[i].rows;

		if (!rows->len)
			p->tables[i].stride = added->stride;
		end = check_edits(c, first, i, rows->len ? rows->len / p->tables[i].stride : 0);
		if (end < 0 || (added->count && added->stride != p->tables[i].stride))
			return false;
		p->bytes -= rows->len;
		if (end > first)
			edit_table(rows, p->tables[i].stride, c, first, end);
		p->bytes += rows->len;
		if (p->bytes > MAX_TABLE_BYTES)
			return false;
	}
	p->head = c->profile;
	return first == c->edits.count;
}

static struct rec_chunk *assemble(const struct rebuilt *p, uint64_t id)
{
	struct rec_profile *c = g_malloc0(sizeof(*c) + p->bytes + 8UL * REC_PROFILE_TABLES);
	uint32_t size = sizeof(*c);

	*c = p->head;
	for (int i = 0; i < REC_PROFILE_TABLES; i++) {
		const GString *rows = p->tables[i].rows;

		*rec_profile_table(c, i) = (struct ktau_array){
			size, rows->len ? rows->len / p->tables[i].stride : 0, p->tables[i].stride, 0
		};
		memcpy((char *)c + size, rows->str, rows->len);
		size += (rows->len + 7) & ~7UL;
	}
	c->chunk = (struct rec_chunk){ REC_PROFILE, size, id };
	return &c->chunk;
}

struct rec_chunk *rd_update_load(struct rd_reader *r, const struct rd_chunk *chunk)
{
	g_autoptr(GPtrArray) chain = find_chain(r, chunk);
	struct rec_chunk *whole;
	struct rebuilt p = {};
	bool ok;

	if (!chain)
		return NULL;
	for (int i = 0; i < REC_PROFILE_TABLES; i++)
		p.tables[i].rows = g_string_new(NULL);
	ok = start(r, &p, chain->pdata[chain->len - 1]);
	for (unsigned int i = chain->len - 1; ok && i--; )
		ok = apply(r, &p, chain->pdata[i]);
	whole = ok ? assemble(&p, chunk->id) : NULL;
	for (int i = 0; i < REC_PROFILE_TABLES; i++)
		g_string_free(p.tables[i].rows, TRUE);
	return whole;
}
