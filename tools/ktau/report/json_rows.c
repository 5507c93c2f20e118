// SPDX-License-Identifier: MIT
#include <string.h>

#include "cause.h"
#include "json_rows.h"

static void put_number(GString *out, const char *lead, uint64_t number)
{
	char digits[24], *at = digits + sizeof(digits);

	do {
		*--at = '0' + number % 10;
		number /= 10;
	} while (number);
	g_string_append(out, lead);
	g_string_append_len(out, at, digits + sizeof(digits) - at);
}

static void put_string(GString *out, const char *lead, const char *bytes)
{
	struct json_object *string;
	const char *end = bytes;

	g_string_append(out, lead);
	while (end && g_ascii_isprint(*end) && *end != '"' && *end != '\\')
		end++;
	if (end && !*end) {
		g_string_append_c(out, '"');
		g_string_append_len(out, bytes, end - bytes);
		g_string_append_c(out, '"');
		return;
	}
	string = json_out_string(bytes);
	g_string_append(out, json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(string);
}

/* End a list whose items each have a comma after them. */
static void put_end(GString *out, char bracket)
{
	g_string_truncate(out, out->len - (out->str[out->len - 1] == ','));
	g_string_append_c(out, bracket);
}

static GString *put_readings(GString *out, const struct rd_thread *thread,
			     const struct rd_usage *usage, unsigned int kinds)
{
	g_autoptr(GPtrArray) rows = rd_usage_ranked(usage, kinds);
	const struct rd_row *row;

	if (!thread->watch)
		return g_string_append(out, "null");
	g_string_append_c(out, '{');
	rd_for_each(row, rows) {
		put_string(out, "", row->cell->name);
		put_number(out, ":{\"calls\":", row->calls);
		put_number(out, ",\"incl_ns\":", row->incl_ns);
		put_number(out, ",\"excl_ns\":", row->excl_ns);
		g_string_append(out, "},");
	}
	put_end(out, '}');
	return out;
}

static GString *put_culprits(GString *out, const struct rd_thread *thread,
			     const struct rd_usage *usage)
{
	g_autoptr(GPtrArray) rows = rd_usage_ranked(usage, RD_KIND(RD_CULPRIT));
	const struct rd_row *row;

	if (!thread->watch)
		return g_string_append(out, "null");
	g_string_append_c(out, '[');
	rd_for_each(row, rows) {
		const struct rd_cell *cell = row->cell;

		put_string(out, "{\"event\":", cell->event->name);
		put_string(out, ",\"kind\":", culprit_kind(cell));
		put_string(out, ",\"name\":", cell->name);
		if (cell->id || cell->culprit == KTAU_CULPRIT_IRQ)
			put_number(out, ",\"id\":", cell->id);
		else
			put_string(out, ",\"id\":", NULL);
		put_number(out, ",\"calls\":", row->calls);
		put_number(out, ",\"excl_ns\":", row->excl_ns);
		g_string_append(out, "},");
	}
	put_end(out, ']');
	return out;
}

static void put_call(GString *out, const struct rd_call *call)
{
	struct cause cause = cause_find(call);
	g_autofree char *words = cause.event ? cause_words(call, &cause) : NULL;

	put_number(out, "{\"index\":", call->index);
	put_number(out, ",\"start_ns\":", rd_time(call->thread->process, call->start_ns));
	put_number(out, ",\"incl_ns\":", call->incl_ns);
	put_readings(g_string_append(out, ",\"events\":"), call->thread, &call->usage, RD_EVENTS);
	put_string(out, ",\"cause\":", cause.event ? cause.event->name : NULL);
	put_string(out, ",\"culprit\":", cause.culprit ? cause.culprit->name : NULL);
	put_string(out, ",\"mostly\":", words);
	if (call->syscall)
		put_string(out, ",\"name\":", call->syscall->name);
	else
		put_culprits(g_string_append(out, ",\"culprits\":"), call->thread, &call->usage);
	g_string_append(out, "},");
}

static struct json_object *verbatim(GString *text)
{
	struct json_object *value = json_object_new_boolean(true);

	json_object_set_serializer(value, json_object_userdata_to_json_string,
				   g_string_free(text, FALSE), json_object_free_userdata);
	return value;
}

struct json_object *json_readings(const struct rd_thread *thread, const struct rd_usage *usage,
				  unsigned int kinds)
{
	return verbatim(put_readings(g_string_sized_new(500), thread, usage, kinds));
}

struct json_object *json_culprits(const struct rd_thread *thread, const struct rd_usage *usage)
{
	return verbatim(put_culprits(g_string_sized_new(500), thread, usage));
}

struct json_object *json_calls(const struct rd_call *calls, uint32_t count)
{
	GString *out = g_string_new("[");

	for (uint32_t i = 0; i < count; i++)
		put_call(out, &calls[i]);
	put_end(out, ']');
	return verbatim(out);
}
