// SPDX-License-Identifier: MIT
/* Load a process's names and blobs. */
#include <stdio.h>
#include <string.h>

#include "internal.h"

/* Many rows may share one long string, which is then hashed once. */
const char *rd_string_at(struct rd_reader *r, GHashTable *cache, const char *strings,
			 uint32_t offset)
{
	const char *text = g_hash_table_lookup(cache, GUINT_TO_POINTER(offset));

	if (!text) {
		text = rd_intern(&r->rec, offset && strings[offset - 1] ? "" : strings + offset);
		g_hash_table_insert(cache, GUINT_TO_POINTER(offset), (void *)text);
	}
	return text;
}

static void load_regions(struct rd_reader *r, struct rd_process *p, const struct rec_process *c)
{
	const char *name = rd_strings(c, &c->regions);

	for (uint32_t i = 0; i < c->regions.count; i++)
		p->nr_regions += !name[i];
	p->regions = rd_alloc(r, p->nr_regions, sizeof(*p->regions));
	for (uint32_t i = 0; i < p->nr_regions; i++, name += strlen(name) + 1)
		p->regions[i] = rd_intern(&r->rec, name);
}

static void load_descriptions(struct rd_reader *r, struct rd_process *p,
			      const struct rec_process *c)
{
	g_autoptr(GHashTable) cache = g_hash_table_new(rd_hash_pointer, NULL);
	g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL);
	const char *strings = rd_strings(c, &c->strings);
	const struct rec_metadata *metadata;
	const struct rec_quantity *quantity;
	const struct rec_detail *detail;

	if (c->details.count)
		p->details = rd_alloc(r, p->nr_regions, sizeof(*p->details));
	rd_each_row(detail, c, c->details) {
		const char *group = rd_string_at(r, cache, strings, detail->group);
		const char *file = rd_string_at(r, cache, strings, detail->file);

		if (detail->region - 1 < p->nr_regions)
			p->details[detail->region - 1] = (struct rd_detail){
				*group ? group : NULL, *file ? file : NULL, detail->line
			};
	}

	p->quantities = rd_alloc(r, c->quantities.count, sizeof(*p->quantities));
	rd_each_row(quantity, c, c->quantities)
		p->quantities[p->nr_quantities++] = (struct rd_quantity){
			rd_string_at(r, cache, strings, quantity->name), quantity->flags
		};

	p->metadata = rd_alloc(r, c->metadata.count, sizeof(*p->metadata));
	rd_each_row(metadata, c, c->metadata) {
		const char *key = rd_string_at(r, cache, strings, metadata->key);
		struct rd_metadata *item = g_hash_table_lookup(keys, key);

		item = item ?: &p->metadata[p->nr_metadata++];
		*item = (struct rd_metadata){ key,
					      rd_string_at(r, cache, strings, metadata->text) };
		g_hash_table_insert(keys, (void *)key, item);
	}
}

struct rd_image *rd_image_new(struct rd_reader *r, struct rd_source *source,
			      const struct rd_chunk_group *group)
{
	g_autofree struct rec_process *c = group ? rd_chunk_load(r, &group->chunk) : NULL;
	struct rd_image *image = rd_alloc(r, 1, sizeof(*image));
	struct rd_process *p = &image->process;

	p->id = group ? group->id : 0;
	p->source = source;
	p->program = rd_intern(&r->rec, "");
	p->rank = -1;
	p->threads = g_ptr_array_new();
	p->blobs = g_array_new(FALSE, FALSE, sizeof(struct rd_blob));
	g_ptr_array_add(r->rec.processes, p);
	if (!c)
		return image;

	image->described = true;
	image->state = c->state;
	p->watch = rd_watch_find(r, source, c->watch);
	p->program = rd_intern(&r->rec, rd_strings(c, &c->program));
	p->pid = c->pid;
	p->rank = MAX(c->rank, -1);
	p->cost_ps = c->cost_ps;
	p->switched_off = c->switched_off;
	load_regions(r, p, c);
	load_descriptions(r, p, c);
	return image;
}

static const char *numbered(struct rd_reader *r, const char *what, uint32_t number)
{
	char name[32];

	snprintf(name, sizeof(name), "(%s %u)", what, number);
	return rd_intern(&r->rec, name);
}

/* A cut file may use names that it never got to define. */
const char *rd_region_name(struct rd_reader *r, const struct rd_process *process, uint32_t number)
{
	if (!number)
		return process->program;
	return number <= process->nr_regions ? process->regions[number - 1] :
					       numbered(r, "region", number);
}

struct rd_quantity rd_quantity(struct rd_reader *r, const struct rd_process *process,
			       uint32_t number)
{
	if (number - 1 < process->nr_quantities)
		return process->quantities[number - 1];
	return (struct rd_quantity){ .name = numbered(r, "value", number) };
}

static int by_index(const void *a, const void *b)
{
	return rd_ascending(((const struct rd_blob *)a)->index, ((const struct rd_blob *)b)->index);
}

void rd_image_add_blobs(struct rd_reader *r, const struct rd_chunk_group *group)
{
	GArray *blobs = ((struct rd_process *)group->joined)->blobs;
	struct rd_blob *all;
	size_t kept = 0;

	for (size_t i = 0; group->extents && i < group->extents->len; i++) {
		struct rd_found_blob found = g_array_index(group->extents, struct rd_found_blob, i);
		const struct rd_chunk_group *profile =
			rd_group_find(r, RD_PROFILES, found.blob.chunk.source, found.profile);

		found.blob.thread = profile ? profile->joined : NULL;
		g_array_append_val(blobs, found.blob);
	}

	g_array_sort(blobs, by_index);
	all = (struct rd_blob *)blobs->data;
	for (size_t i = 0; i < blobs->len; i++) {
		if (!kept || all[kept - 1].index != all[i].index)
			all[kept++] = all[i];
	}
	g_array_set_size(blobs, kept);
}
