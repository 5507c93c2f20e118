// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include <glib.h>

#include "json_writer.h"
#include "text.h"

/* A string up to this long is copied while it is checked. */
#define SHORT_BYTES	200
/* For a key and a short value, with their punctuation. */
#define MEMBER_BYTES	(2 * SHORT_BYTES)

void json_flush(struct json_stream *s)
{
	fwrite(s->buffer, 1, s->used, s->out);
	s->used = 0;
}

static char *room(struct json_stream *s)
{
	if (s->used + MEMBER_BYTES > sizeof(s->buffer))
		json_flush(s);
	return s->buffer + s->used;
}

/* Returns where the value goes. */
static char *start(struct json_stream *s, const char *key)
{
	char *at = room(s);

	if (s->after_value)
		*at++ = ',';
	if (key) {
		*at++ = '"';
		at = stpcpy(at, key);
		*at++ = '"';
		*at++ = ':';
	}
	return at;
}

static void stop(struct json_stream *s, const char *at, bool after_value)
{
	s->used = at - s->buffer;
	s->after_value = after_value;
}

static void put_char(struct json_stream *s, char *at, char c, bool after_value)
{
	*at = c;
	stop(s, at + 1, after_value);
}

void json_put_open(struct json_stream *s, const char *key, char bracket)
{
	put_char(s, start(s, key), bracket, false);
}

void json_put_close(struct json_stream *s, char bracket)
{
	put_char(s, room(s), bracket, true);
}

void json_put_line(struct json_stream *s, bool more)
{
	put_char(s, more ? start(s, NULL) : room(s), '\n', false);
}

void json_put_number(struct json_stream *s, const char *key, uint64_t number)
{
	stop(s, text_digits(start(s, key), number), true);
}

void json_put_boolean(struct json_stream *s, const char *key, bool truth)
{
	stop(s, stpcpy(start(s, key), truth ? "true" : "false"), true);
}

void json_put_null(struct json_stream *s, const char *key)
{
	stop(s, stpcpy(start(s, key), "null"), true);
}

/* Whatever is not simple is json-c's to spell. */
static void put_object(struct json_stream *s, const char *key, struct json_object *value)
{
	size_t length;
	const char *text =
		json_object_to_json_string_length(value, JSON_C_TO_STRING_NOSLASHESCAPE, &length);

	stop(s, start(s, key), true);
	if (length > sizeof(s->buffer) - s->used) {
		json_flush(s);
		fwrite(text, 1, length, s->out);
	} else {
		stop(s, mempcpy(s->buffer + s->used, text, length), true);
	}
	json_object_put(value);
}

void json_put_real(struct json_stream *s, const char *key, double number)
{
	if (!isfinite(number))
		json_put_null(s, key);
	else if (number == floor(number) && fabs(number) < 0x1p53)
		put_object(s, key, json_object_new_int64(number));
	else
		put_object(s, key, json_object_new_double(number));
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

void json_put_string(struct json_stream *s, const char *key, const char *bytes)
{
	char *at = start(s, key);
	size_t length = 0;

	*at++ = '"';
	for (; bytes && length < SHORT_BYTES && is_plain(bytes[length]); length++)
		at[length] = bytes[length];
	if (!bytes)
		json_put_null(s, key);
	else if (bytes[length])
		put_object(s, key, json_out_string(bytes));
	else
		put_char(s, at + length, '"', true);
}

void json_put_key(struct json_stream *s, const char *bytes)
{
	json_put_string(s, NULL, bytes);
	put_char(s, room(s), ':', false);
}

void json_put_members(struct json_stream *s, struct json_object *object)
{
	json_object_object_foreach(object, key, value) {
		json_put_key(s, key);
		put_object(s, NULL, json_object_get(value));
	}
	json_object_put(object);
}
