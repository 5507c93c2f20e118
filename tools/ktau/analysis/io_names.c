// SPDX-License-Identifier: MIT
/*
 * The names of files. A process records each file with its path and its identity. A file is shown
 * under the last path that it was seen at, and files that had one path in turn are numbered.
 *
 * Identities hold only on one host in one run. Beyond that, equal names are summed.
 */
#include <string.h>

#include "io.h"

/* More files than this at one path share a name. */
#define MAX_NUMBERED	4

/* A path on one host in one run. */
struct place {
	const char *path;
	unsigned int nr_files;	/* that were last seen there */
	bool has_many;		/* a process has stopped telling them apart */
};

struct file {
	struct place *place;
	const struct sighting *last;	/* the one that brought it there */
	unsigned int nr_later;		/* files that came there after it */
};

/* One name in the recording. */
struct sighting {
	struct place *place;
	const char *id;		/* with its host and run; NULL if it has none */
	enum io_identity kind;
	uint64_t time;
	struct file *file;	/* NULL if it has no identity */
};

/* Keys are the recording's own strings. */
struct names {
	struct rd_recording *rec;
	const char *directory;	/* that paths are shown relative to, or NULL */
	GHashTable *places;
	GHashTable *sightings;
	GPtrArray *identified;	/* those sightings that have an id */
	GPtrArray *files;
};

static const char *scoped(struct names *n, const struct rd_process *process, const char *text,
			  size_t length)
{
	g_autofree char *key = g_strdup_printf("%u %p %.*s", process->source->run->index,
					       process->source->boot, (int)length, text);

	return rd_intern(n->rec, key);
}

static struct place *get_place(struct names *n, const struct rd_process *process, const char *name,
			       size_t length)
{
	const char *key = scoped(n, process, name, length);
	struct place *place = g_hash_table_lookup(n->places, key);

	if (!place) {
		place = g_new0(struct place, 1);
		place->path = key + strlen(key) - length;
		g_hash_table_insert(n->places, (void *)key, place);
	}
	return place;
}

static struct sighting *get_sighting(struct names *n, const struct rd_process *process,
				     const char *name)
{
	size_t length = strlen(name), path = io_path_length(name, length);
	const char *key = scoped(n, process, name, length);
	struct sighting *seen = g_hash_table_lookup(n->sightings, key);

	if (seen)
		return seen;
	seen = g_new0(struct sighting, 1);
	seen->place = get_place(n, process, name, path);
	seen->kind = path < length ? name[path + strlen(IO_ID_PREFIX)] : 0;
	if (seen->kind == IO_ID_MANY) {
		seen->place->has_many = true;
	} else if (seen->kind) {
		seen->id = scoped(n, process, name + path + sizeof(IO_ID_PREFIX), IO_ID_DIGITS);
		seen->time = g_ascii_strtoull(name + length - IO_ID_DIGITS, NULL, 16);
		g_ptr_array_add(n->identified, seen);
	}
	g_hash_table_insert(n->sightings, (void *)key, seen);
	return seen;
}

static bool is_stream(const char *path)
{
	static const char *const words[] = { "stdin", "stdout", "stderr", NULL };

	return g_strv_contains(words, path);
}

/* The standard streams come last, since they only join files that are known by a path. */
static int by_time(const void *a, const void *b)
{
	const struct sighting *x = *(struct sighting *const *)a, *y = *(struct sighting *const *)b;

	return is_stream(x->place->path) - is_stream(y->place->path) ?: rd_ascending(x->time, y->time);
}

static void find_files(struct names *n)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
	struct sighting *seen;

	g_ptr_array_sort(n->identified, by_time);
	rd_for_each(seen, n->identified) {
		struct file *file = g_hash_table_lookup(by_id, seen->id);

		if (is_stream(seen->place->path)) {
			seen->file = file;
			continue;
		}
		if (!file || (seen->kind != IO_ID_SURE && file->place != seen->place)) {
			file = g_new0(struct file, 1);
			g_ptr_array_add(n->files, file);
			g_hash_table_insert(by_id, (void *)seen->id, file);
		}
		if (file->place != seen->place)
			*file = (struct file){ .place = seen->place, .last = seen };
		seen->file = file;
	}
	for (unsigned int i = n->identified->len; i--;) {
		seen = n->identified->pdata[i];
		if (seen->file && seen->file->last == seen)
			seen->file->nr_later = seen->place->nr_files++;
	}
}

/* A file must not take the name of a stream, a pipe or a socket. */
static void append_path(GString *name, const char *path, const char *directory)
{
	static const char *const words[] = { "pipe", "socket", "socketpair", "tmpfile", "unknown", NULL };
	size_t length = directory ? strlen(directory) : 0;

	if (length > 1 && !strcmp(path, directory)) {
		path = ".";
	} else if (length > 1 && g_str_has_prefix(path, directory) && path[length] == '/') {
		path += length + 1;
		if (is_stream(path) || g_strv_contains(words, path))
			g_string_append(name, "./");
	}
	g_string_append(name, path);
}

static const char *quantity_name(struct names *n, const struct sighting *seen, enum io_quantity which)
{
	const struct file *file = seen->place->has_many ? NULL : seen->file;
	const struct place *place = file ? file->place : seen->place;
	g_autoptr(GString) name = g_string_new(io_quantity_name(which));

	append_path(g_string_append(name, IO_FILE_PREFIX), place->path, n->directory);
	if (place->has_many || place->nr_files > MAX_NUMBERED)
		g_string_append(name, " (many files)");
	else if (file && file->nr_later)
		g_string_append_printf(name, " (file %u of %u)", place->nr_files - file->nr_later,
				       place->nr_files);
	return rd_intern(n->rec, g_string_append(name, IO_FILE_SUFFIX)->str);
}

static const char *first_directory(const struct rd_recording *rec)
{
	const struct rd_process *process;

	rd_for_each(process, rec->processes)
		for (uint32_t i = 0; i < process->nr_metadata; i++)
			if (!strcmp(process->metadata[i].key, IO_DIRECTORY))
				return process->metadata[i].text;
	return NULL;
}

struct use {
	struct rd_quantity *quantity;
	const struct sighting *seen;
	enum io_quantity which;
};

static void find_uses(struct names *n, const struct rd_process *process, GArray *uses)
{
	for (uint32_t i = 0; i < process->nr_quantities; i++) {
		struct use use = { .quantity = &process->quantities[i] };
		g_autofree char *name = io_parse_quantity(use.quantity->name, &use.which);

		if (name) {
			use.seen = get_sighting(n, process, name);
			g_array_append_val(uses, use);
		}
	}
}

void io_name_files(struct rd_recording *rec)
{
	g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) sightings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) uses = g_array_new(FALSE, FALSE, sizeof(struct use));
	g_autoptr(GPtrArray) identified = g_ptr_array_new();
	struct names n = { rec, first_directory(rec), places, sightings, identified, files };
	const struct rd_process *process;

	if (!io_recorded(rec))
		return;
	rd_for_each(process, rec->processes)
		find_uses(&n, process, uses);
	find_files(&n);
	for (unsigned int i = 0; i < uses->len; i++) {
		const struct use *use = &g_array_index(uses, struct use, i);

		use->quantity->name = quantity_name(&n, use->seen, use->which);
	}
}
