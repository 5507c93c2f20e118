/* SPDX-License-Identifier: MIT */
/* Pieces of the tools' JSON, on top of json-c. */
#ifndef KTAU_JSON_OUT_H
#define KTAU_JSON_OUT_H

#include <stdint.h>
#include <stdio.h>

#include <json.h>

/* Of the outer object. Keys are only ever added. */
#define JSON_OUT_VERSION	1

/* Keys and strings may hold any bytes. @object takes @value, and NULL is null. */
void json_out_add(struct json_object *object, const char *key, struct json_object *value);
void json_out_add_number(struct json_object *object, const char *key, uint64_t number);
void json_out_add_string(struct json_object *object, const char *key, const char *bytes);

/* NULL for NULL. */
struct json_object *json_out_string(const char *bytes);
/* {"calls": ..., "incl_ns": ..., "excl_ns": ...} */
struct json_object *json_out_reading(uint64_t calls, uint64_t incl_ns, uint64_t excl_ns);

/* Prints @value without a newline, and frees it. */
void json_out_print(FILE *out, struct json_object *value);

#endif /* KTAU_JSON_OUT_H */
