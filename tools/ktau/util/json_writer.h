/* SPDX-License-Identifier: MIT */
/*
 * JSON that is printed as it is made. A large job's threads are hundreds of megabytes, and an
 * object of json-c for each number would take most of the report's time.
 *
 * A @key is a plain word. It is NULL in an array, and after json_put_key().
 */
#ifndef KTAU_REPORT_JSON_STREAM_H
#define KTAU_REPORT_JSON_STREAM_H

#include <stdbool.h>

#include "json_out.h"

/* Start with zeros, and the file. */
struct json_stream {
	FILE *out;
	bool after_value;	/* so a comma is due */
	size_t used;
	char buffer[64 << 10];
};

/* @bracket is one of "{[", and of "]}". */
void json_put_open(struct json_stream *s, const char *key, char bracket);
void json_put_close(struct json_stream *s, char bracket);

/* A key of any bytes, for the next value. */
void json_put_key(struct json_stream *s, const char *bytes);
void json_put_number(struct json_stream *s, const char *key, uint64_t number);
/* Null unless it is finite. */
void json_put_real(struct json_stream *s, const char *key, double number);
void json_put_boolean(struct json_stream *s, const char *key, bool truth);
void json_put_null(struct json_stream *s, const char *key);
/* Any bytes, or NULL for null. */
void json_put_string(struct json_stream *s, const char *key, const char *bytes);
/* The members of @object, which is freed, within the object that is open. */
void json_put_members(struct json_stream *s, struct json_object *object);

/* Go on in a new line. With @more, a value must come next. */
void json_put_line(struct json_stream *s, bool more);
void json_flush(struct json_stream *s);

#endif /* KTAU_REPORT_JSON_STREAM_H */
