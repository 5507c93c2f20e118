// SPDX-License-Identifier: MIT
#include <glib.h>

#include "json_out.h"
#include "text.h"

void json_out_add(struct json_object *object, const char *key, struct json_object *value)
{
	g_autofree char *valid = text_valid(key);

	json_object_object_add(object, valid, value);
}

void json_out_add_number(struct json_object *object, const char *key, uint64_t number)
{
	json_out_add(object, key, json_object_new_uint64(number));
}

void json_out_add_string(struct json_object *object, const char *key, const char *bytes)
{
	json_out_add(object, key, json_out_string(bytes));
}

struct json_object *json_out_string(const char *bytes)
{
	g_autofree char *valid = bytes ? text_valid(bytes) : NULL;

	return valid ? json_object_new_string(valid) : NULL;
}

struct json_object *json_out_reading(uint64_t calls, uint64_t incl_ns, uint64_t excl_ns)
{
	struct json_object *reading = json_object_new_object();

	json_object_object_add(reading, "calls", json_object_new_uint64(calls));
	json_object_object_add(reading, "incl_ns", json_object_new_uint64(incl_ns));
	json_object_object_add(reading, "excl_ns", json_object_new_uint64(excl_ns));
	return reading;
}

void json_out_print(FILE *out, struct json_object *value)
{
	fputs(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE), out);
	json_object_put(value);
}
