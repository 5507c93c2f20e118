// SPDX-License-Identifier: MIT
/* Wall time by stack as pprof's gzipped profile.proto. One thread is in memory at a time. */
#include <string.h>

#include <zlib.h>

#include "analysis/cause.h"
#include "analysis/stretch.h"
#include "analysis/wall_time.h"
#include "export/export.h"
#include "pprof.pb-c.h"
#include "util/text.h"
#include "util/util.h"

/* Added to zlib's window size, this asks for the header of gzip. */
#define WITH_GZIP_HEADER	16
#define DEFAULT_MEMORY_LEVEL	8

#define MAX_LABELS	4

enum item_kind { STRING, MAPPING, FUNCTION, LOCATION, NR_KINDS };

/* Something that is written once, and then known by its number. */
struct item {
	uint64_t kind;
	uint64_t key[3];
	uint64_t id;
};

struct pprof {
	const struct export *export;
	z_stream zip;
	GByteArray *packed;
	GHashTable *items;
	uint64_t counts[NR_KINDS];
};

RD_DEFINE_KEY(item, offsetof(struct item, id));

static void put_zipped(struct pprof *p, uint8_t *bytes, size_t size, int flush)
{
	uint8_t zipped[BUFSIZ];

	p->zip.next_in = bytes;
	p->zip.avail_in = size;
	do {
		p->zip.next_out = zipped;
		p->zip.avail_out = sizeof(zipped);
		deflate(&p->zip, flush);
		fwrite(zipped, 1, sizeof(zipped) - p->zip.avail_out, p->export->out);
	} while (!p->zip.avail_out);
}

static void put(struct pprof *p, const Pp__Profile *part)
{
	g_byte_array_set_size(p->packed, pp__profile__get_packed_size(part));
	put_zipped(p, p->packed->data, pp__profile__pack(part, p->packed->data), Z_NO_FLUSH);
}

/* Sets *@id, which counts from 1 for each kind. Returns whether the item has yet to be written. */
static bool is_new(struct pprof *p, struct item like, uint64_t *id)
{
	const struct item *item = g_hash_table_lookup(p->items, &like);

	like.id = item ? item->id : ++p->counts[like.kind];
	if (!item)
		g_hash_table_add(p->items, g_memdup(&like, sizeof(like)));
	*id = like.id;
	return !item;
}

static void put_string(struct pprof *p, const char *bytes)
{
	g_autofree char *text = text_safe(bytes);
	Pp__Profile part = PP__PROFILE__INIT;

	part.n_strings = 1;
	part.strings = &text;
	put(p, &part);
}

/* @bytes may be NULL. It is known by its address, so it must last and never change. */
static uint64_t string_id(struct pprof *p, const char *bytes)
{
	uint64_t id = 0;

	if (bytes && is_new(p, (struct item){ STRING, { (uintptr_t)bytes }, 0 }, &id))
		put_string(p, bytes);
	return id;
}

/* The flags keep pprof from looking for the binary, which may be on another host. */
static uint64_t mapping_id(struct pprof *p, const char *module)
{
	Pp__Mapping mapping = PP__MAPPING__INIT, *item = &mapping;
	Pp__Profile part = PP__PROFILE__INIT;

	if (!is_new(p, (struct item){ MAPPING, { (uintptr_t)module }, 0 }, &mapping.id))
		return mapping.id;
	mapping.file = string_id(p, module);
	mapping.has_functions = true;
	mapping.has_files = true;
	mapping.has_lines = true;
	mapping.has_inline_frames = true;
	part.n_mappings = 1;
	part.mappings = &item;
	put(p, &part);
	return mapping.id;
}

static uint64_t function_id(struct pprof *p, const char *name, const char *file)
{
	Pp__Function function = PP__FUNCTION__INIT, *item = &function;
	Pp__Profile part = PP__PROFILE__INIT;

	if (!is_new(p, (struct item){ FUNCTION, { (uintptr_t)name, (uintptr_t)file }, 0 },
		    &function.id))
		return function.id;
	function.name = string_id(p, name);
	function.file = string_id(p, file);
	part.n_functions = 1;
	part.functions = &item;
	put(p, &part);
	return function.id;
}

static uint64_t location_id(struct pprof *p, const struct tree_node *node, const char *program)
{
	const struct rd_stack *frame = node->frame;
	Pp__Location location = PP__LOCATION__INIT, *item = &location;
	Pp__Line line = PP__LINE__INIT, *lines = &line;
	Pp__Profile part = PP__PROFILE__INIT;

	location.mapping = mapping_id(p, frame ? frame->module : node->cell ? "[kernel]" : program);
	line.function = function_id(p, node->name, frame ? frame->file : NULL);
	line.line = frame ? frame->line : 0;
	if (!is_new(p, (struct item){ LOCATION, { location.mapping, line.function, line.line }, 0 },
		    &location.id))
		return location.id;
	location.n_lines = 1;
	location.lines = &lines;
	part.n_locations = 1;
	part.locations = &item;
	put(p, &part);
	return location.id;
}

static const char *state_of(const struct tree_node *node)
{
	const struct rd_cell *event = node->cell ? node->cell->event ?: node->cell : NULL;

	if (!event)
		return "user";
	if (rd_is_spinning(node->cell))
		return "spinning";
	return rd_is_off_cpu(event) ? event->name : "kernel";
}

static void add_label(struct pprof *p, Pp__Sample *sample, const char *key, const char *text)
{
	Pp__Label *label = sample->labels[sample->n_labels++];

	pp__label__init(label);
	label->key = string_id(p, key);
	label->text = string_id(p, text);
}

/* @path has the locations from the program down to @node. */
static void put_sample(struct pprof *p, const struct tree_node *node, const uint64_t *path,
		       const char *thread)
{
	Pp__Label room[MAX_LABELS], *labels[MAX_LABELS] = { room, room + 1, room + 2, room + 3 };
	uint64_t *locations = g_new(uint64_t, node->depth + 1);
	Pp__Sample sample = PP__SAMPLE__INIT, *item = &sample;
	Pp__Profile part = PP__PROFILE__INIT;
	int64_t ns = node->self_ns;

	for (unsigned int i = 0; i <= node->depth; i++)
		locations[i] = path[node->depth - i];
	sample.n_locations = node->depth + 1;
	sample.locations = locations;
	sample.n_values = 1;
	sample.values = &ns;
	sample.labels = labels;
	add_label(p, &sample, "thread", thread);
	add_label(p, &sample, "state", state_of(node));
	if (node->cell && node->cell->kind == RD_WAIT) {
		add_label(p, &sample, "reason", node->cell->name);
		add_label(p, &sample, "idle", node->cell->wait->idle ? "true" : "false");
	}
	part.n_samples = 1;
	part.samples = &item;
	put(p, &part);
	g_free(locations);
}

static void put_tree(struct pprof *p, const struct tree_node *node, const struct rd_thread *thread)
{
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autofree char *text = thread_text(p->export->rec, thread);
	const char *name = rd_intern(p->export->rec, text);

	for (; node; node = tree_next(node, node->total_ns)) {
		if (!node->total_ns)
			continue;
		g_array_set_size(path, node->depth + 1);
		g_array_index(path, uint64_t, node->depth) =
			location_id(p, node, thread->process->program);
		if (node->self_ns)
			put_sample(p, node, (uint64_t *)path->data, name);
	}
}

/* Returns whether there was any time. Sets *@left_out_ns. */
static bool put_threads(struct pprof *p, unsigned int flags, uint64_t *left_out_ns)
{
	struct rd_recording *rec = p->export->rec;
	g_autoptr(GPtrArray) threads = stretch_threads(rec);
	const struct rd_thread *thread;
	bool any = false;

	*left_out_ns = 0;
	rd_for_each(thread, threads) {
		struct rd_profile *profile = rd_profile_load_totals(rec, thread);
		struct tree *tree = tree_new();
		const struct tree_node *first;

		wall_time_add(tree, rec, profile, flags | WALL_TIME_LINES);
		first = tree_finish(tree);
		put_tree(p, first, thread);
		any |= first->total_ns != 0;
		*left_out_ns += profile->regions[0].incl_ns - first->total_ns;
		tree_free(tree);
		rd_profile_free(profile);
		progress("exporting", thread->index, rec->threads->len);
	}
	return any;
}

static void put_header(struct pprof *p)
{
	const struct rd_recording *rec = p->export->rec;
	g_autoptr(GPtrArray) threads = stretch_threads(rec);
	Pp__ValueType wall = PP__VALUE_TYPE__INIT, *item = &wall;
	uint64_t start_ns = UINT64_MAX, end_ns = 0;
	Pp__Profile part = PP__PROFILE__INIT;
	const struct rd_thread *thread;

	rd_for_each(thread, threads) {
		start_ns = MIN(start_ns, rd_time(thread->process, thread->start_ns));
		end_ns = MAX(end_ns, rd_time(thread->process, thread->end_ns));
	}
	put_string(p, "");
	wall.type = string_id(p, "wall");
	wall.unit = string_id(p, "nanoseconds");
	part.n_sample_types = 1;
	part.sample_types = &item;
	part.period_type = &wall;
	part.period = 1;
	part.time_ns = rec->epoch_ns && end_ns ? rec->epoch_ns + start_ns : 0;
	part.duration_ns = rd_minus(end_ns, start_ns);
	put(p, &part);
}

int export_pprof(const struct export *e)
{
	g_autoptr(GHashTable) items = g_hash_table_new_full(item_hash, item_equal, g_free, NULL);
	g_autoptr(GByteArray) packed = g_byte_array_new();
	struct pprof p = { .export = e, .packed = packed, .items = items };
	uint64_t left_out_ns;

	if (deflateInit2(&p.zip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
			 DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return tool_error("zlib cannot start: there is not enough memory");
	put_header(&p);
	if (!put_threads(&p, e->all ? WALL_TIME_IDLE : 0, &left_out_ns) && left_out_ns)
		put_threads(&p, WALL_TIME_IDLE, &left_out_ns);
	put_zipped(&p, NULL, 0, Z_FINISH);
	deflateEnd(&p.zip);
	export_note_idle(left_out_ns);
	return 0;
}
