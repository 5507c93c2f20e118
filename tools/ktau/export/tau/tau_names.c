// SPDX-License-Identifier: MIT
#include <string.h>

#include "tau_names.h"
#include "util/text.h"

#define FIRST_RESERVED_ID	60000
#define LAST_RESERVED_ID	70006
#define MAX_NAME_BYTES		4000
#define MAX_GROUP_BYTES		63
#define MAX_SERIES_BYTES	200	/* it names a directory */

static void name_free(void *name)
{
	g_free(((struct tau_name *)name)->text);
	g_free(name);
}

void tau_names_init(struct tau_names *names, const struct rd_recording *rec)
{
	static const char *const reserved[] = {
		TAU_EV_INIT, TAU_FLUSH_CLOSE, TAU_WALL_CLOCK, TAU_MESSAGE_SEND, TAU_MESSAGE_RECV,
		"FLUSH", "FLUSH_INITM", "CONT_EVENT",
	};
	const struct rd_process *process;

	*names = (struct tau_names){};
	for (int kind = 0; kind < TAU_KINDS; kind++)
		names->by_key[kind] = g_hash_table_new(NULL, NULL);
	names->taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	names->all = g_ptr_array_new_with_free_func(name_free);
	names->regions = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
		g_hash_table_insert(names->taken, g_strdup(reserved[i]), GUINT_TO_POINTER(1));
	rd_for_each(process, rec->processes) {
		for (uint32_t i = 0; i < process->nr_regions; i++)
			g_hash_table_add(names->regions, (void *)process->regions[i]);
	}
}

void tau_names_clear(struct tau_names *names)
{
	for (int kind = 0; kind < TAU_KINDS; kind++)
		g_hash_table_unref(names->by_key[kind]);
	g_hash_table_unref(names->taken);
	g_ptr_array_unref(names->all);
	g_hash_table_unref(names->regions);
}

static void cut(GString *text, size_t bytes)
{
	if (text->len <= bytes)
		return;
	g_string_truncate(text,
			  g_utf8_find_prev_char(text->str, text->str + bytes - 2) - text->str);
	g_string_append(text, "...");
}

/* "=>" would make a timer a call path, and tools trim blanks from both ends. */
static GString *escape(enum tau_kind kind, const char *raw)
{
	g_autofree char *safe = export_escape(*raw ? raw : "(empty)", "\"");
	GString *text = g_string_new(safe);

	cut(text, MAX_NAME_BYTES);
	if (kind <= TAU_KERNEL)
		text_replace(text, "=>", "=\\x3e");
	if (text->str[text->len - 1] == ' ')
		g_string_append(g_string_truncate(text, text->len - 1), "\\x20");
	if (text->str[0] == ' ')
		g_string_prepend(g_string_erase(text, 0, 1), "\\x20");
	if (kind == TAU_MARK)
		g_string_prepend(text, "Mark: ");
	return text;
}

static char *make_unique(struct tau_names *names, GString *text)
{
	unsigned int wanted;

	while ((wanted = GPOINTER_TO_UINT(g_hash_table_lookup(names->taken, text->str)))) {
		g_hash_table_insert(names->taken, g_strdup(text->str),
				    GUINT_TO_POINTER(wanted + 1));
		g_string_append_printf(text, "~%u", wanted + 1);
	}
	g_hash_table_insert(names->taken, g_strdup(text->str), GUINT_TO_POINTER(1));
	return g_string_free(text, FALSE);
}

static struct tau_name *new_name(struct tau_names *names, enum tau_kind kind, const char *raw)
{
	GString *text = escape(kind, raw);
	struct tau_name *name;

	if (kind != TAU_REGION && g_hash_table_contains(names->regions, raw))
		g_string_append(text, kind == TAU_ROOT ? " [program]" :
				      kind == TAU_KERNEL ? " [kernel]" : " [value]");
	name = g_new0(struct tau_name, 1);
	name->text = make_unique(names, text);
	name->raw = raw;
	name->kind = kind;
	name->id = names->all->len + 1;
	if (name->id >= FIRST_RESERVED_ID)
		name->id += LAST_RESERVED_ID + 1 - FIRST_RESERVED_ID;
	g_hash_table_insert(names->by_key[kind], (void *)raw, name);
	g_ptr_array_add(names->all, name);
	return name;
}

/* Every record of a trace comes here. */
struct tau_name *tau_name(struct tau_names *names, enum tau_kind kind, const char *raw)
{
	struct tau_name **recent = &names->recent[(uintptr_t)raw / 16 % TAU_RECENT_NAMES];

	if (!*recent || (*recent)->raw != raw || (*recent)->kind != kind)
		*recent = g_hash_table_lookup(names->by_key[kind], raw) ?:
			  new_name(names, kind, raw);
	return *recent;
}

const char *tau_series_name(struct rd_recording *rec, const struct rd_series *series)
{
	g_autofree char *plain = export_series_name(series);
	g_autofree char *safe = text_safe(plain);
	g_autoptr(GString) text = g_string_new("KTAU_");

	g_string_append(text, g_strdelimit(safe, " /\\?%*:|\"<>=", '_'));
	cut(text, MAX_SERIES_BYTES);
	return rd_intern(rec, text->str);
}

char *tau_groups(enum tau_kind kind, const char *groups, bool only_first)
{
	static const char *const standard[TAU_KINDS] = {
		"TAU_DEFAULT", "TAU_USER", "KTAU", "TAUEVENT", "TAUEVENT", "TAUEVENT",
	};
	g_auto(GStrv) parts = g_strsplit(groups ?: "", "|", 0);
	GString *words = g_string_new(NULL);

	for (char **part = parts; *part && !(only_first && words->len); part++) {
		g_autofree char *safe = export_escape(g_strstrip(*part), "\"");
		g_autoptr(GString) word = g_string_new(g_strdelimit(safe, " ", '_'));

		cut(word, MAX_GROUP_BYTES);
		if (word->len && words->len < MAX_NAME_BYTES)
			g_string_append_printf(words, "%s%s", words->len ? "|" : "", word->str);
	}
	if (!words->len)
		g_string_append(words, standard[kind]);
	return g_string_free(words, FALSE);
}
