// SPDX-License-Identifier: MIT
/*
 * A process's regions, quantities and metadata. A forked child's numbers have gaps, so the arrays
 * of struct rd_process hold only what it names, in the order of the numbers.
 */
#include <stdio.h>
#include <string.h>

#include "internal.h"

#define NAME_KINDS	(REC_NAME_METADATA + 1)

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

struct name_loader {
	struct rd_reader *reader;
	GArray **names;			/* of struct rd_name, by kind */
	GHashTable *cache;		/* of @strings */
	const char *strings;		/* of the current chunk */
};

static void begin_chunk(struct name_loader *l, const void *chunk, const struct ktau_array *strings)
{
	g_hash_table_remove_all(l->cache);
	l->strings = rd_strings(chunk, strings);
}

static void add_name(struct name_loader *l, uint64_t row, struct rec_name stored)
{
	struct rd_name name = { .row = row, .number = stored.number, .value = stored.value };

	if (stored.kind >= NAME_KINDS)
		return;
	name.text = rd_string_at(l->reader, l->cache, l->strings, stored.text);
	if (stored.kind >= REC_NAME_DETAIL)
		name.second = rd_string_at(l->reader, l->cache, l->strings, stored.second);
	g_array_append_val(l->names[stored.kind], name);
}

static void read_process(struct name_loader *l, const struct rec_process *c)
{
	const struct rec_metadata *metadata;
	const struct rec_quantity *quantity;
	const struct rec_detail *detail;
	uint32_t number = 0;

	begin_chunk(l, c, &c->regions);
	for (uint32_t at = 0; at < c->regions.count; at += strlen(l->strings + at) + 1)
		add_name(l, 0, (struct rec_name){
			.kind = REC_NAME_REGION, .number = ++number, .text = at,
		});
	begin_chunk(l, c, &c->strings);
	number = 0;
	rd_each_row(quantity, c, c->quantities)
		add_name(l, 0, (struct rec_name){
			.kind = REC_NAME_QUANTITY, .number = ++number, .value = quantity->flags,
			.text = quantity->name,
		});
	rd_each_row(detail, c, c->details)
		add_name(l, 0, (struct rec_name){
			.kind = REC_NAME_DETAIL, .number = detail->region, .value = detail->line,
			.text = detail->group, .second = detail->file,
		});
	rd_each_row(metadata, c, c->metadata)
		add_name(l, 0, (struct rec_name){
			.kind = REC_NAME_METADATA, .text = metadata->key, .second = metadata->text,
		});
}

/* A process whose collector has died writes its names again. */
static void read_names(struct name_loader *l, struct rd_image *image, const struct rd_chunk *chunk)
{
	g_autofree struct rec_names *c = rd_chunk_load(l->reader, chunk);
	const struct rec_name *name;
	uint64_t row;

	if (!c)
		return;
	begin_chunk(l, c, &c->strings);
	row = c->first;
	rd_each_row(name, c, c->names) {
		if (row >= image->nr_names)
			add_name(l, row, *name);
		row++;
	}
	image->nr_names = MAX(image->nr_names, row);
	image->inherited = c->inherited;
}

static int by_order(const void *a, const void *b)
{
	return rd_ascending(((const struct rd_part *)a)->order, ((const struct rd_part *)b)->order);
}

static int by_number(const void *a, const void *b)
{
	return rd_ascending(((const struct rd_name *)a)->number,
			    ((const struct rd_name *)b)->number);
}

/* Sort @names, drop those whose number is 0 or repeated, and return the numbers. */
static uint32_t *sort_numbers(struct rd_reader *r, GArray *names)
{
	uint32_t *numbers = rd_alloc(r, names->len, sizeof(*numbers)), kept = 0;
	struct rd_name *all = (struct rd_name *)names->data;

	g_array_sort(names, by_number);
	for (uint32_t i = 0; i < names->len; i++) {
		if (all[i].number == (kept ? numbers[kept - 1] : 0))
			continue;
		numbers[kept] = all[i].number;
		all[kept++] = all[i];
	}
	g_array_set_size(names, kept);
	return numbers;
}

static int compare_numbers(const void *a, const void *b)
{
	return rd_ascending(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Where @number is among the @count rising @numbers, from 1; or UINT32_MAX. */
static uint32_t find_place(const uint32_t *numbers, uint32_t count, uint32_t number)
{
	const uint32_t *found;

	if (number - 1 < count && numbers[number - 1] == number)
		return number;
	found = count ? bsearch(&number, numbers, count, sizeof(number), compare_numbers) : NULL;
	return found ? found - numbers + 1 : UINT32_MAX;
}

uint32_t rd_region_place(const struct rd_process *process, uint32_t number)
{
	return number ? find_place(rd_image_of(process)->region_numbers, process->nr_regions,
				   number) : 0;
}

static void set_regions(struct rd_reader *r, struct rd_image *image, GArray *names, GArray *details)
{
	struct rd_process *p = &image->process;

	image->region_numbers = sort_numbers(r, names);
	p->regions = rd_alloc(r, names->len, sizeof(*p->regions));
	for (; p->nr_regions < names->len; p->nr_regions++)
		p->regions[p->nr_regions] = g_array_index(names, struct rd_name, p->nr_regions).text;

	if (details->len)
		p->details = rd_alloc(r, p->nr_regions, sizeof(*p->details));
	for (uint32_t i = 0; i < details->len; i++) {
		const struct rd_name *name = &g_array_index(details, struct rd_name, i);
		uint32_t place = rd_region_place(p, name->number);

		if (place - 1 < p->nr_regions)
			p->details[place - 1] = (struct rd_detail){
				*name->text ? name->text : NULL, *name->second ? name->second : NULL,
				name->value
			};
	}
}

static void set_quantities(struct rd_reader *r, struct rd_image *image, GArray *names)
{
	struct rd_process *p = &image->process;

	image->quantity_numbers = sort_numbers(r, names);
	p->quantities = rd_alloc(r, names->len, sizeof(*p->quantities));
	for (; p->nr_quantities < names->len; p->nr_quantities++) {
		const struct rd_name *name = &g_array_index(names, struct rd_name, p->nr_quantities);

		p->quantities[p->nr_quantities] = (struct rd_quantity){ name->text, name->value };
	}
}

/* Add the metadata among the first @nr_names of @image to @all. @places finds a key there. */
static void merge_metadata(GArray *all, GHashTable *places, const struct rd_image *image,
			   uint64_t nr_names)
{
	for (uint32_t i = 0; i < image->nr_metadata && image->metadata[i].row < nr_names; i++) {
		struct rd_metadata item = { image->metadata[i].text, image->metadata[i].second };
		size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, item.key));

		if (place)
			g_array_index(all, struct rd_metadata, place - 1) = item;
		else
			g_hash_table_insert(places, (void *)item.key,
					    GSIZE_TO_POINTER(g_array_append_val(all, item)->len));
	}
}

GArray *rd_metadata_load(const struct rd_process *process)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct rd_metadata));
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) heirs = g_ptr_array_new();
	const struct rd_image *image = rd_image_of(process);

	if (!image->ancestor && process->metadata)
		return g_array_append_vals(all, process->metadata, process->nr_metadata);
	/* In a damaged file, ancestors may form a ring. */
	for (; image->ancestor && g_hash_table_add(seen, (void *)image); image = image->ancestor)
		g_ptr_array_add(heirs, (void *)image);
	for (unsigned int i = heirs->len; i--; ) {
		image = heirs->pdata[i];
		merge_metadata(all, places, image->ancestor, image->inherited.names);
	}
	merge_metadata(all, places, rd_image_of(process), UINT64_MAX);
	return all;
}

static void *copy_rows(struct rd_reader *r, GArray *rows)
{
	size_t size = g_array_get_element_size(rows);

	return rows->len ? memcpy(rd_alloc(r, rows->len, size), rows->data, rows->len * size) : NULL;
}

static void set_metadata(struct rd_reader *r, struct rd_image *image, GArray *names)
{
	g_autoptr(GArray) latest = NULL;

	image->metadata = copy_rows(r, names);
	image->nr_metadata = names->len;
	latest = rd_metadata_load(&image->process);
	image->process.metadata = copy_rows(r, latest);
	image->process.nr_metadata = latest->len;
}

void rd_image_load_names(struct rd_reader *r, struct rd_image *image, const struct rec_process *c,
			 const struct rd_chunk_group *group)
{
	g_autoptr(GHashTable) cache = g_hash_table_new(rd_hash_pointer, NULL);
	GArray *names[NAME_KINDS];
	struct name_loader l = { .reader = r, .names = names, .cache = cache };

	for (int kind = 0; kind < NAME_KINDS; kind++)
		names[kind] = g_array_new(FALSE, FALSE, sizeof(struct rd_name));
	if (c)
		read_process(&l, c);
	if (group->parts)
		g_array_sort(group->parts, by_order);
	for (unsigned int i = 0; group->parts && i < group->parts->len; i++)
		read_names(&l, image, &g_array_index(group->parts, struct rd_part, i).chunk);

	set_regions(r, image, names[REC_NAME_REGION], names[REC_NAME_DETAIL]);
	set_quantities(r, image, names[REC_NAME_QUANTITY]);
	set_metadata(r, image, names[REC_NAME_METADATA]);
	for (int kind = 0; kind < NAME_KINDS; kind++)
		g_array_unref(names[kind]);
}

void rd_image_find_ancestor(struct rd_reader *r, struct rd_image *image)
{
	const struct rd_process *p = &image->process;
	const struct rd_chunk_group *group;

	if (!(image->inherited.flags & REC_INHERITS_METADATA))
		return;
	group = rd_group_find(r, RD_PROCESSES, p->source, image->inherited.process);
	image->ancestor = group ? group->joined : NULL;
	if (!image->ancestor || image->ancestor->nr_names < image->inherited.names)
		rd_problem(&r->rec, "%s[%u] may lack metadata that only its parent was to write",
			   p->program, p->pid);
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
	uint32_t place = rd_region_place(process, number);

	if (!place)
		return process->program;
	return place <= process->nr_regions ? process->regions[place - 1] :
					      numbered(r, "region", number);
}

struct rd_quantity rd_quantity(struct rd_reader *r, const struct rd_process *process,
			       uint32_t number)
{
	uint32_t place = find_place(rd_image_of(process)->quantity_numbers, process->nr_quantities,
				    number);

	if (place <= process->nr_quantities)
		return process->quantities[place - 1];
	return (struct rd_quantity){ .name = numbered(r, "value", number) };
}
