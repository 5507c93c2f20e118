/* SPDX-License-Identifier: MIT */
/* The members of ktau report --json that have files of their own. */
#ifndef KTAU_REPORT_JSON_SECTIONS_H
#define KTAU_REPORT_JSON_SECTIONS_H

#include "report/report.h"
#include "util/json_out.h"

struct json_object *report_io_json(const struct report *r);
void job_add_json(struct json_object *object, const struct job *job);

#endif /* KTAU_REPORT_JSON_SECTIONS_H */
