// SPDX-License-Identifier: MIT
/* A sum as the chunks of a file: a snapshot, and for a program a REC_SUM. */
#include "sum.h"

/* With no more rows than this, a sum is to be as small as it can be. */
#define FEW_ROWS	8

struct packer {
	const struct sum *sum;
	struct ktau_thread head;
	struct rec_builder b;
	GString *strings;
	GHashTable *offsets;	/* of each text in @strings */
	GHashTable *places;	/* the key of a wait without its waker -> its place plus one */
};

static uint32_t pack_string(struct packer *p, const char *text)
{
	size_t offset = GPOINTER_TO_SIZE(g_hash_table_lookup(p->offsets, text));

	if (offset || !text)
		return offset;
	offset = p->strings->len;
	g_string_append_len(p->strings, text, strlen(text) + 1);
	g_hash_table_insert(p->offsets, (void *)text, GSIZE_TO_POINTER(offset));
	return offset;
}

static uint32_t pack_place(struct packer *p, struct key key)
{
	size_t place;

	key.link = 0;
	place = GPOINTER_TO_SIZE(g_hash_table_lookup(p->places, &key));
	if (!place) {
		place = g_hash_table_size(p->places) + 1;
		g_hash_table_insert(p->places, g_memdup(&key, sizeof(key)), GSIZE_TO_POINTER(place));
	}
	return place - 1;
}

static void pack_row(struct packer *p, const struct row *row)
{
	const struct key *key = &row->key;

	if (key->kind == CULPRIT) {
		struct ktau_culprit_row out = { row->cell, key->event, key->type, key->number,
						row->calls, row->excl_ns, "" };

		g_strlcpy(out.name, key->name ?: "", sizeof(out.name));
		ktau_build_rows(&p->b, &out, 1);
	} else if (key->kind == CGROUP) {
		struct ktau_cgroup_row out = { row->cell, 0, row->calls, row->excl_ns, "" };

		g_strlcpy(out.path, key->name ?: "", sizeof(out.path));
		ktau_build_rows(&p->b, &out, 1);
	} else if (key->kind == WAIT) {
		ktau_build_rows(&p->b, &(struct ktau_wait_row){
			row->cell, pack_place(p, *key), key->type, key->flags, key->event, key->link,
			pack_string(p, key->name), pack_string(p, key->object), key->number,
			row->calls, row->excl_ns, row->max_ns,
		}, 1);
	} else {
		ktau_build_rows(&p->b, &(struct ktau_path_row){ row->cell, key->link, key->event, 0,
								row->calls, row->excl_ns }, 1);
	}
}

static void pack_rows(struct packer *p, enum row_kind kind, struct ktau_array *table, size_t stride)
{
	const struct row *row;

	ktau_build_table(&p->b, table, stride);
	rd_for_each(row, p->sum->rows) {
		if (row->key.kind == kind)
			pack_row(p, row);
	}
}

static void pack_parts(struct packer *p, const GArray *calls)
{
	for (unsigned int i = 0; i < calls->len; i++) {
		struct call call = g_array_index(calls, struct call, i);

		for (uint32_t n = 0; n < call.nr_parts; n++)
			call.parts[n].cell = sum_moved_cell(p->sum, p->sum->moved, call.parts[n].cell);
		ktau_build_rows(&p->b, call.parts, call.nr_parts);
	}
}

static void pack_calls(struct packer *p)
{
	const struct sum *sum = p->sum;
	uint32_t first = 0;

	ktau_build_table(&p->b, &p->head.slow, sizeof(struct ktau_slow_row));
	for (unsigned int i = 0; i < sum->slow->len; i++) {
		struct call call = g_array_index(sum->slow, struct call, i);

		call.slow.culprit = sum_moved_cell(sum, sum->moved, call.slow.culprit);
		call.slow.first_part = first;
		call.slow.nr_parts = call.nr_parts;
		first += call.nr_parts;
		ktau_build_rows(&p->b, &call.slow, 1);
	}
	ktau_build_table(&p->b, &p->head.stalls, sizeof(struct ktau_stall_row));
	for (unsigned int i = 0; i < sum->stalls->len; i++) {
		struct call call = g_array_index(sum->stalls, struct call, i);

		call.stall.first_part = first;
		call.stall.nr_parts = call.nr_parts;
		first += call.nr_parts;
		ktau_build_rows(&p->b, &call.stall, 1);
	}
	ktau_build_table(&p->b, &p->head.parts, sizeof(struct ktau_part));
	pack_parts(p, sum->slow);
	pack_parts(p, sum->stalls);
}

/* By how many bits @count numbers must be shifted for each to fit 32 bits. */
static unsigned int excess_bits(const uint64_t *numbers, size_t count)
{
	uint64_t all = 0;

	while (count--)
		all |= *numbers++;
	return all >> 32 ? g_bit_storage(all >> 32) : 0;
}

static void pack_latencies(struct packer *p)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct ktau_latency_row));
	const struct histogram *h;

	ktau_build_table(&p->b, &p->head.buckets, sizeof(struct ktau_bucket));
	rd_for_each(h, p->sum->histograms) {
		struct ktau_latency_row row = { h->cell, p->head.buckets.count, 0, 0, h->max_ns };
		unsigned int shift = excess_bits(h->counts, KTAU_NR_BUCKETS);

		if (p->sum->limit <= FEW_ROWS) {
			for (uint32_t i = 0; i < KTAU_NR_BUCKETS; i++)
				p->head.lost[KTAU_LOST_LATENCIES] += h->counts[i];
			continue;
		}
		for (uint32_t i = 0; i < KTAU_NR_BUCKETS; i++)
			ktau_build_rows(&p->b, &(struct ktau_bucket){ i, MAX(h->counts[i] >> shift, 1) },
					!!h->counts[i]);
		row.nr_buckets = p->head.buckets.count - row.first_bucket;
		g_array_append_val(rows, row);
	}
	ktau_build_table(&p->b, &p->head.latencies, sizeof(struct ktau_latency_row));
	ktau_build_rows(&p->b, rows->data, rows->len);
}

static size_t finish(struct rec_builder *b, struct rec_writer *writer)
{
	size_t bytes = b->head_bytes + rec_align(b->body.size);

	if (writer)
		ktau_build_end(b, writer);
	else
		ktau_buffer_free(&b->body);
	return bytes;
}

static size_t write_about(const struct sum *sum, struct rec_writer *writer)
{
	struct rec_sum about = sum->about;
	struct rec_builder b;
	const char *name;

	about.chunk = (struct rec_chunk){ .type = REC_SUM, .id = sum_id(sum) };
	ktau_build_begin(&b, &about.chunk, sizeof(about));
	ktau_build_table(&b, &about.names, 1);
	rd_for_each(name, sum->names)
		ktau_build_string(&b, name);
	return finish(&b, writer);
}

size_t sum_write(const struct sum *sum, struct rec_writer *writer)
{
	g_autoptr(GHashTable) places = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
	g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) strings = g_string_new_len("", 1);
	struct packer p = { sum, sum->head, .strings = strings, .offsets = offsets, .places = places };
	unsigned int shift = excess_bits(sum->ticks, G_N_ELEMENTS(sum->ticks));

	p.head.user_ticks = sum->ticks[0] >> shift;
	p.head.entry_ticks = sum->ticks[1] >> shift;
	p.head.cgroup = pack_string(&p, sum->cgroup);
	ktau_build_begin(&p.b, (struct rec_chunk *)&p.head, sizeof(p.head));
	ktau_build_table(&p.b, &p.head.events, sizeof(struct ktau_event_row));
	for (unsigned int i = 0; i < sum->events->len; i++) {
		const struct rec_row *row = rd_rows_at(sum->events, i);

		ktau_build_rows(&p.b, &(struct ktau_event_row){ row->cell, 0, row->calls, row->incl_ns,
								row->excl_ns }, 1);
	}
	pack_rows(&p, PATH, &p.head.paths, sizeof(struct ktau_path_row));
	pack_rows(&p, CULPRIT, &p.head.culprits, sizeof(struct ktau_culprit_row));
	pack_rows(&p, CGROUP, &p.head.cgroups, sizeof(struct ktau_cgroup_row));
	pack_rows(&p, WAIT, &p.head.waits, sizeof(struct ktau_wait_row));
	pack_calls(&p);
	pack_latencies(&p);
	ktau_build_table(&p.b, &p.head.arguments, 1);
	ktau_build_rows(&p.b, sum->arguments->data, sum->arguments->len);
	ktau_build_table(&p.b, &p.head.strings, 1);
	ktau_build_rows(&p.b, strings->str, strings->len);
	return finish(&p.b, writer) + (sum->of_program ? write_about(sum, writer) : 0);
}
