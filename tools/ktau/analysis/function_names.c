// SPDX-License-Identifier: MIT
/*
 * The names of compiled functions. A recording has each with its binary. A name shows that only
 * where it would otherwise stand for two functions, in any of the recording's processes.
 */
#include <string.h>

#include "analysis.h"
#include "format/functions.h"

/* All strings are the recording's own, so they compare as pointers. */
struct function {
	const char *symbol;
	const char *origin;	/* or "" */
	const char *path;	/* of its binary, or "" */
	const char *name;
};

/* What is added to names that are still equal, in this order. */
enum detail {
	DETAIL_NONE,
	DETAIL_BINARY,
	DETAIL_PATH,
	DETAIL_SYMBOL,
};

static const char *binary_id(const struct rd_metadata *item)
{
	return g_str_has_prefix(item->key, FN_BINARY_KEY) ? item->key + strlen(FN_BINARY_KEY) : NULL;
}

bool has_functions(const struct rd_recording *rec)
{
	const struct rd_process *process;

	rd_for_each(process, rec->processes)
		for (uint32_t i = 0; i < process->nr_metadata; i++)
			if (binary_id(&process->metadata[i]))
				return true;
	return false;
}

/* From ids to paths. Copies of a binary all get one path, and so do the builds at one path. */
static GHashTable *find_binaries(struct rd_recording *rec)
{
	GHashTable *paths = g_hash_table_new(NULL, NULL);
	const struct rd_process *process;

	rd_for_each(process, rec->processes) {
		for (uint32_t i = 0; i < process->nr_metadata; i++) {
			const char *id = binary_id(&process->metadata[i]), *known;
			const char *path = process->metadata[i].text;

			if (!id)
				continue;
			id = rd_intern(rec, id);
			known = g_hash_table_lookup(paths, id);
			if (!known || strcmp(path, known) < 0)
				g_hash_table_insert(paths, (void *)id, (void *)path);
		}
	}
	return paths;
}

static struct function *parse(struct rd_recording *rec, GHashTable *paths, const char *recorded)
{
	g_autofree char *text = g_strdup(recorded);
	struct function *function = g_new0(struct function, 1);
	char *id = g_strrstr(text, FN_BINARY_PREFIX), *origin;

	function->path = rd_intern(rec, "");
	function->origin = function->path;
	if (id && strlen(id) == strlen(FN_BINARY_PREFIX) + FN_BINARY_DIGITS) {
		const char *key = rd_intern(rec, id + strlen(FN_BINARY_PREFIX));

		function->path = g_hash_table_lookup(paths, key) ?: key;
		*id = '\0';
	}
	origin = strstr(text, FN_SOURCE_PREFIX);
	if (origin && g_str_has_suffix(origin, "]")) {
		origin[strlen(origin) - 1] = '\0';
		function->origin = rd_intern(rec, origin + strlen(FN_SOURCE_PREFIX));
		*origin = '\0';
	}
	function->symbol = rd_intern(rec, text);
	return function;
}

static void set_name(struct rd_recording *rec, struct function *function, enum detail detail)
{
	g_autofree char *plain = demangle(function->symbol);
	g_autoptr(GString) name = g_string_new(plain);
	const char *slash = strrchr(function->path, '/');
	const char *more = detail == DETAIL_BINARY ? (slash ? slash + 1 : function->path) :
			   detail == DETAIL_PATH ? function->path :
			   detail == DETAIL_SYMBOL ? function->symbol : "";

	if (detail == DETAIL_SYMBOL)
		g_string_printf(name, "%s [%s]", function->name, more);
	else if (*more || *function->origin)
		g_string_append_printf(name, " [%s%s%s]", function->origin,
				       *more && *function->origin ? ", " : "", more);
	function->name = rd_intern(rec, name->str);
}

/* Add @detail to the functions of each name that stands for several which differ in it. */
static void tell_apart(struct rd_recording *rec, const GPtrArray *functions, enum detail detail)
{
	g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);
	struct function *function;

	rd_for_each(function, functions) {
		const struct function *first = g_hash_table_lookup(firsts, function->name);

		if (!first)
			g_hash_table_insert(firsts, (void *)function->name, function);
		else if (*first->path && *function->path &&
			 (detail == DETAIL_SYMBOL ? first->symbol != function->symbol :
						    first->path != function->path))
			g_hash_table_add(shared, (void *)function->name);
	}
	rd_for_each(function, functions)
		if (g_hash_table_contains(shared, function->name))
			set_name(rec, function, detail);
}

static bool is_function(const struct rd_process *process, uint32_t i, const char *group)
{
	return process->details && process->details[i].group == group;
}

void name_functions(struct rd_recording *rec)
{
	g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_recorded = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) paths = find_binaries(rec);
	const char *group = rd_intern(rec, FN_GROUP);
	struct rd_process *process;
	struct function *function;

	rd_for_each(process, rec->processes) {
		for (uint32_t i = 0; i < process->nr_regions; i++) {
			if (!is_function(process, i, group) ||
			    g_hash_table_contains(by_recorded, process->regions[i]))
				continue;
			function = parse(rec, paths, process->regions[i]);
			set_name(rec, function, DETAIL_NONE);
			g_hash_table_insert(by_recorded, (void *)process->regions[i], function);
			g_ptr_array_add(functions, function);
		}
	}
	for (enum detail detail = DETAIL_BINARY; detail <= DETAIL_SYMBOL; detail++)
		tell_apart(rec, functions, detail);

	rd_for_each(process, rec->processes) {
		for (uint32_t i = 0; i < process->nr_regions; i++) {
			function = g_hash_table_lookup(by_recorded, process->regions[i]);
			if (function)
				process->regions[i] = function->name;
		}
	}
}
