/* SPDX-License-Identifier: MIT */
/*
 * The writer of all JSON that the tool prints. It streams, because the report of a large job has
 * hundreds of megabytes, and building a tree first would take most of the time.
 *
 * A @key must be a short literal that needs no escaping. Pass NULL for an element of an array, and
 * for the value that follows json_put_key().
 */
#ifndef KTAU_JSON_WRITER_H
#define KTAU_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Open the outer object and write its "version". The writer buffers what goes to @out. */
struct json_writer *json_begin(FILE *out);
/* Close the outer object, end the line, pass the buffer to the file and free @w. */
void json_end(struct json_writer *w);

/* @bracket is '{' or '[' to open, and '}' or ']' to close. */
void json_put_open(struct json_writer *w, const char *key, char bracket);
void json_put_close(struct json_writer *w, char bracket);
/* Open if @known, and else write null. Returns @known. */
bool json_put_open_if(struct json_writer *w, const char *key, bool known, char bracket);

/* Write a key that may hold any bytes. Its value comes next. */
void json_put_key(struct json_writer *w, const char *bytes);

void json_put_null(struct json_writer *w, const char *key);
void json_put_boolean(struct json_writer *w, const char *key, bool truth);
void json_put_number(struct json_writer *w, const char *key, uint64_t number);
/* Write null unless @known. */
void json_put_number_if(struct json_writer *w, const char *key, bool known, uint64_t number);
void json_put_signed(struct json_writer *w, const char *key, int64_t number);
/* Both write null unless @number is finite. The first writes 2 as 2.0, and the second as 2. */
void json_put_double(struct json_writer *w, const char *key, double number);
void json_put_real(struct json_writer *w, const char *key, double number);
/* @bytes may hold anything. NULL is written as null. */
void json_put_string(struct json_writer *w, const char *key, const char *bytes);

/* Write "@name": {"calls": ..., "incl_ns": ..., "excl_ns": ...}. @name may hold any bytes. */
void json_put_reading(struct json_writer *w, const char *name, uint64_t calls, uint64_t incl_ns,
		      uint64_t excl_ns);

/* Start a new line. If @more is true, a value must come next. */
void json_put_line(struct json_writer *w, bool more);

#endif /* KTAU_JSON_WRITER_H */
