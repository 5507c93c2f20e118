// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include <glib.h>

#include "json_writer.h"
#include "text.h"

/* Adding a key does not change the version, and keys are never removed. */
#define JSON_VERSION	1
/* A string up to this long is copied while it is checked. */
#define SHORT_BYTES	200
/* This is enough for a key and a short value, with their punctuation. */
#define MEMBER_BYTES	(2 * SHORT_BYTES)

struct json_writer {
	FILE *out;
	bool after_value;	/* the next value needs a comma before it */
	size_t used;
	char buffer[64 << 10];
};

static void flush(struct json_writer *w)
{
	fwrite(w->buffer, 1, w->used, w->out);
	w->used = 0;
}

/* Returns the end of the buffered text, with at least MEMBER_BYTES free after it. */
static char *room(struct json_writer *w)
{
	if (w->used + MEMBER_BYTES > sizeof(w->buffer))
		flush(w);
	return w->buffer + w->used;
}

/* Write the comma and the key. Returns where the value goes. */
static char *begin_value(struct json_writer *w, const char *key)
{
	char *at = room(w);

	if (w->after_value)
		*at++ = ',';
	if (key) {
		*at++ = '"';
		at = stpcpy(at, key);
		*at++ = '"';
		*at++ = ':';
	}
	return at;
}

static void advance(struct json_writer *w, const char *at, bool after_value)
{
	w->used = at - w->buffer;
	w->after_value = after_value;
}

static void put_char(struct json_writer *w, char *at, char c, bool after_value)
{
	*at = c;
	advance(w, at + 1, after_value);
}

void json_put_open(struct json_writer *w, const char *key, char bracket)
{
	put_char(w, begin_value(w, key), bracket, false);
}

void json_put_close(struct json_writer *w, char bracket)
{
	put_char(w, room(w), bracket, true);
}

void json_put_line(struct json_writer *w, bool more)
{
	put_char(w, more ? begin_value(w, NULL) : room(w), '\n', false);
}

void json_put_number(struct json_writer *w, const char *key, uint64_t number)
{
	advance(w, text_digits(begin_value(w, key), number), true);
}

void json_put_boolean(struct json_writer *w, const char *key, bool truth)
{
	advance(w, stpcpy(begin_value(w, key), truth ? "true" : "false"), true);
}

void json_put_null(struct json_writer *w, const char *key)
{
	advance(w, stpcpy(begin_value(w, key), "null"), true);
}

void json_put_signed(struct json_writer *w, const char *key, int64_t number)
{
	char *at = begin_value(w, key);

	if (number < 0)
		*at++ = '-';
	advance(w, text_digits(at, number < 0 ? -(uint64_t)number : (uint64_t)number), true);
}

void json_put_double(struct json_writer *w, const char *key, double number)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (!isfinite(number)) {
		json_put_null(w, key);
		return;
	}
	g_ascii_formatd(text, sizeof(text), "%.17g", number);
	advance(w, stpcpy(stpcpy(begin_value(w, key), text), strpbrk(text, ".e") ? "" : ".0"),
		true);
}

void json_put_real(struct json_writer *w, const char *key, double number)
{
	if (number == floor(number) && fabs(number) < 0x1p53)
		json_put_signed(w, key, number);
	else
		json_put_double(w, key, number);
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* The slow path: write the rest of a string that is long or needs escapes. */
static void put_escaped(struct json_writer *w, const char *bytes)
{
	static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
	g_autofree char *valid = text_valid(bytes);

	for (const char *c = valid; *c; c++) {
		const char *found = strchr(special, *c);
		char *at = room(w);

		if (found)
			at += sprintf(at, "\\%c", letters[found - special]);
		else if ((unsigned char)*c < ' ')
			at += sprintf(at, "\\u%04x", *c);
		else
			*at++ = *c;
		advance(w, at, false);
	}
}

void json_put_string(struct json_writer *w, const char *key, const char *bytes)
{
	char *at;

	if (!bytes) {
		json_put_null(w, key);
		return;
	}
	at = begin_value(w, key);
	*at++ = '"';
	for (size_t length = 0; length < SHORT_BYTES && is_plain(*bytes); length++)
		*at++ = *bytes++;
	if (*bytes) {
		advance(w, at, false);
		put_escaped(w, bytes);
		at = room(w);
	}
	put_char(w, at, '"', true);
}

void json_put_key(struct json_writer *w, const char *bytes)
{
	json_put_string(w, NULL, bytes);
	put_char(w, room(w), ':', false);
}

void json_put_number_if(struct json_writer *w, const char *key, bool known, uint64_t number)
{
	if (known)
		json_put_number(w, key, number);
	else
		json_put_null(w, key);
}

bool json_put_open_if(struct json_writer *w, const char *key, bool known, char bracket)
{
	if (known)
		json_put_open(w, key, bracket);
	else
		json_put_null(w, key);
	return known;
}

void json_put_reading(struct json_writer *w, const char *name, uint64_t calls, uint64_t incl_ns,
		      uint64_t excl_ns)
{
	json_put_key(w, name);
	json_put_open(w, NULL, '{');
	json_put_number(w, "calls", calls);
	json_put_number(w, "incl_ns", incl_ns);
	json_put_number(w, "excl_ns", excl_ns);
	json_put_close(w, '}');
}

struct json_writer *json_begin(FILE *out)
{
	struct json_writer *w = g_new0(struct json_writer, 1);

	w->out = out;
	json_put_open(w, NULL, '{');
	json_put_number(w, "version", JSON_VERSION);
	return w;
}

void json_end(struct json_writer *w)
{
	json_put_close(w, '}');
	json_put_line(w, false);
	flush(w);
	g_free(w);
}
