// SPDX-License-Identifier: MIT
/* The names of OpenMP's constructs, from the places that collectors found. */
#include <string.h>

#include "openmp.h"
#include "stacks.h"

#define MAX_NESTING	16

/* All strings are the recording's. */
struct place {
	const char *outer;	/* a key, or "" */
	const char *function;	/* "" if the compiler or strip has left none */
	const char *file;
	const char *module;
	uint32_t line;
};

/* Compilers move a construct's body into a function of its own. Clang 14 gives that no name. */
static const char *source_function(struct rd_reader *r, const char *name, const struct place *place)
{
	const char *suffix = strstr(name, "._omp_fn.") ?: strstr(name, ".omp_");
	const char *extension = strrchr(place->file, '.');
	g_autofree char *plain = g_strndup(name, suffix ? (size_t)(suffix - name) : strlen(name));

	if (g_str_has_prefix(name, place->module) && name[strlen(place->module)] == '+')
		*plain = '\0';
	/* The name of a body has the underscore that gfortran adds to a symbol. */
	if (suffix && extension && g_ascii_tolower(extension[1]) == 'f' &&
	    g_str_has_suffix(plain, "_") && !g_str_has_suffix(plain, "__"))
		plain[strlen(plain) - 1] = '\0';
	return rd_intern(&r->rec, plain);
}

static void add_place(struct rd_reader *r, GHashTable *places, const struct rd_blob *blob)
{
	size_t size = 0, at = sizeof(struct omp_place);
	g_autofree struct omp_place *stored = rd_blob_load(&r->rec, blob, &size);
	const char *texts[5];
	struct place *place;

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		if (!stored || at >= size || !memchr((char *)stored + at, 0, size - at))
			return;
		texts[i] = rd_intern(&r->rec, (char *)stored + at);
		at += strlen(texts[i]) + 1;
	}
	place = g_new(struct place, 1);
	*place = (struct place){ texts[1], NULL, texts[3], texts[4], stored->line };
	place->function = source_function(r, texts[2], place);
	g_hash_table_insert(places, (void *)texts[0], place);
}

static GHashTable *load_places(struct rd_reader *r)
{
	GHashTable *places = g_hash_table_new_full(rd_hash_pointer, NULL, NULL, g_free);
	const struct rd_process *process;
	const struct rd_blob *blob;

	rd_for_each(process, r->rec.processes) {
		rd_each_blob(blob, process, OMP_BLOB_PLACE)
			add_place(r, places, blob);
	}
	return places;
}

static const char *function_at(GHashTable *places, const struct place *place)
{
	for (int i = 0; place && !*place->function && i < MAX_NESTING; i++)
		place = g_hash_table_lookup(places, place->outer);
	return place ? place->function : "";
}

/* Returns OMP_NONE unless @name is a construct's, whose key then starts at *@key. */
static enum omp_kind parse(const char *name, const char **key)
{
	*key = strstr(name, " (");
	if (!*key || !g_str_has_prefix(name, OMP_PREFIX))
		return OMP_NONE;
	name += strlen(OMP_PREFIX);
	for (enum omp_kind kind = OMP_NONE + 1; kind < OMP_NR_KINDS; kind++) {
		if (g_str_has_prefix(name, omp_kind_name(kind)) &&
		    name + strlen(omp_kind_name(kind)) == *key) {
			++*key;
			return kind;
		}
	}
	return OMP_NONE;
}

/* Without a line, the offset stays to tell the constructs of one function apart. */
static void locate(struct rd_reader *r, GHashTable *places, const char *key,
		   struct rd_construct *construct)
{
	const struct place *place = g_hash_table_lookup(places, rd_intern(&r->rec, key));
	const char *function = function_at(places, place), *end = strrchr(key, ')');
	g_autofree char *offset = g_strndup(key + 1, end ? end - key - 1 : 0);
	g_autofree char *module = g_strndup(offset, (strrchr(offset, '+') ?: offset) - offset);
	struct rd_stack frame = {
		.function = *function ? function : rd_intern(&r->rec, offset),
		.module = rd_intern(&r->rec, module),
	};
	g_autofree char *text = NULL;

	if (place && *place->file) {
		frame.file = place->file;
		frame.line = place->line;
		text = g_strdup_printf("%s (%s:%u)", frame.function, basename(frame.file), frame.line);
	} else {
		text = *function ? g_strdup_printf("%s (%s)", function, offset) : g_strdup(offset);
	}
	construct->place = rd_intern(&r->rec, text);
	construct->frame = rd_intern_stack(r, &frame);
}

static void name_region(struct rd_reader *r, GHashTable *places, struct rd_process *process, uint32_t i)
{
	const char *key;
	struct rd_construct made = { .kind = parse(process->regions[i], &key) };
	g_autofree char *name = NULL;

	if (!made.kind)
		return;
	locate(r, places, key, &made);
	name = g_strconcat(OMP_PREFIX, omp_kind_name(made.kind), " ", made.place, NULL);
	process->regions[i] = rd_intern(&r->rec, name);
	process->details[i].file = made.frame->file;
	process->details[i].line = made.frame->line;
	if (!g_hash_table_contains(r->constructs, process->regions[i]))
		g_hash_table_insert(r->constructs, (void *)process->regions[i],
				    g_memdup(&made, sizeof(made)));
}

void rd_openmp_name(struct rd_reader *r)
{
	const char *work = rd_intern(&r->rec, OMP_GROUP), *wait = rd_intern(&r->rec, OMP_WAIT_GROUP);
	g_autoptr(GHashTable) places = NULL;
	struct rd_process *process;

	rd_for_each(process, r->rec.processes) {
		for (uint32_t i = 0; process->details && i < process->nr_regions; i++) {
			if (process->details[i].group != work && process->details[i].group != wait)
				continue;
			if (!places) {
				places = load_places(r);
				r->constructs = g_hash_table_new_full(rd_hash_pointer, NULL, NULL, g_free);
			}
			name_region(r, places, process, i);
			process->has_openmp = true;
		}
	}
}
