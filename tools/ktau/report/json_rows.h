/* SPDX-License-Identifier: MIT */
/*
 * The rows that are nearly all of a large report's JSON. An object of json-c for each number
 * costs four times as much, so these are values that already hold their text.
 */
#ifndef KTAU_REPORT_JSON_ROWS_H
#define KTAU_REPORT_JSON_ROWS_H

#include "json_out.h"
#include "recording/read/profile.h"

/* The first two are null for a thread without kernel data. */
struct json_object *json_readings(const struct rd_thread *thread, const struct rd_usage *usage,
				  unsigned int kinds);
struct json_object *json_culprits(const struct rd_thread *thread, const struct rd_usage *usage);
struct json_object *json_calls(const struct rd_call *calls, uint32_t count);

#endif /* KTAU_REPORT_JSON_ROWS_H */
