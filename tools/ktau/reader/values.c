// SPDX-License-Identifier: MIT
/* A profile's values, marks, messages and throttled regions. */
#include "format/openmp.h"
#include "internal.h"

void rd_value_add(struct rd_value *value, const struct rd_value *more)
{
	double a = value->count, b = more->count, apart;

	if (!more->count)
		return;
	apart = value->count ? more->sum / b - value->sum / a : 0;
	value->min = value->count ? MIN(value->min, more->min) : more->min;
	value->max = value->count ? MAX(value->max, more->max) : more->max;
	value->deviance += more->deviance + apart * apart * (a * b / (a + b));
	value->sum += more->sum;
	value->count += more->count;
}

/* The value of the whole thread is the first of its name, and the others are linked to it. */
static void load_values(const struct rd_loader *l)
{
	g_autoptr(GHashTable) wholes = g_hash_table_new(NULL, NULL);
	struct rd_profile *p = l->profile;
	const struct rec_stat *stat;

	p->values = g_new0(struct rd_value, 2 * (size_t)l->chunk->stats.count);
	rd_each_row(stat, l->chunk, l->chunk->stats) {
		struct rd_quantity quantity = rd_quantity(l->reader, p->thread->process,
							  stat->quantity);
		struct rd_value *whole = g_hash_table_lookup(wholes, quantity.name);
		struct rd_value part = {
			.name = quantity.name, .node = &p->nodes[stat->node],
			.monotonic = quantity.flags & REC_QUANTITY_MONOTONIC,
			.count = stat->count, .min = stat->min, .max = stat->max,
			.sum = stat->sum, .deviance = MAX(stat->m2, 0),
		};

		if (!part.count || g_str_has_prefix(part.name, OMP_QUANTITY_PREFIX))
			continue;
		if (!whole) {
			whole = &p->values[p->nr_values++];
			whole->name = part.name;
			whole->monotonic = part.monotonic;
			g_hash_table_insert(wholes, (void *)part.name, whole);
		}
		rd_value_add(whole, &part);
		if (quantity.flags & REC_QUANTITY_BY_REGION)
			p->values[p->nr_values++] = part;
	}
	for (uint32_t i = p->nr_values; i--;) {
		struct rd_value *part = &p->values[i];
		struct rd_value *whole = g_hash_table_lookup(wholes, part->name);

		if (part != whole) {
			part->next = whole->next;
			whole->next = part;
		}
	}
}

static void load_marks(const struct rd_loader *l)
{
	g_autoptr(GHashTable) cache = g_hash_table_new(rd_hash_pointer, NULL);
	const char *strings = rd_strings(l->chunk, &l->chunk->strings);
	struct rd_profile *p = l->profile;
	const struct rec_mark *mark;

	p->marks = g_new(struct rd_mark, l->chunk->marks.count);
	rd_each_row(mark, l->chunk, l->chunk->marks)
		p->marks[p->nr_marks++] = (struct rd_mark){
			.text = mark->flags & REC_MARK_OTHERS ?
				NULL : rd_string_at(l->reader, cache, strings, mark->text),
			.file = rd_string_at(l->reader, cache, strings, mark->file),
			.line = mark->line,
			.count = mark->count,
			.first_ns = mark->first_ns,
			.last_ns = mark->last_ns,
		};
}

static void load_throttling(const struct rd_loader *l)
{
	const struct rec_span *span;

	rd_each_row(span, l->chunk, l->chunk->spans) {
		struct rd_region *region = rd_find_region(l, span->region);

		if (region) {
			region->throttled |= span->flags & REC_SPAN_THROTTLED;
			region->skipped += span->skipped;
		}
	}
}

void rd_load_values(const struct rd_loader *l)
{
	struct rd_profile *p = l->profile;
	const struct rec_traffic *traffic;

	load_values(l);
	load_marks(l);
	load_throttling(l);
	p->traffic = g_new(struct rec_traffic, l->chunk->traffic.count);
	rd_each_row(traffic, l->chunk, l->chunk->traffic) {
		if (traffic->kind <= REC_MESSAGE_GET && traffic->count)
			p->traffic[p->nr_traffic++] = *traffic;
	}
}
