// SPDX-License-Identifier: MIT
/* Load a process and its blobs. */
#include "internal.h"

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
	if (group)
		rd_image_load_names(r, image, c, group);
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
	return image;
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

	rd_image_find_ancestor(r, group->joined);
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
