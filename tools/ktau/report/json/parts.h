/* SPDX-License-Identifier: MIT */
/* The parts of ktau report --json. */
#ifndef KTAU_REPORT_JSON_PARTS_H
#define KTAU_REPORT_JSON_PARTS_H

#include "report/report.h"

/* json.c: the members "events", "sums", "culprits" and "waits", which are null unless @known. */
void report_json_usage(struct json_writer *w, bool known, const struct rd_usage *usage);

/* episodes.c: the members "episodes" and "nr_episodes". */
void report_json_episodes(struct json_writer *w, const struct episodes *episodes);

/* intervals.c */
void report_json_intervals(struct json_writer *w, const struct report *r);

/* waits.c: each writes the member of its name, which is null without kernel data. */
void report_json_waits(struct json_writer *w, bool known, const struct rd_usage *usage);
void report_json_samples(struct json_writer *w, const struct rd_thread *thread,
			 const struct rd_usage *usage);
/* The member "syscall_latency". */
void report_json_syscall_latencies(struct json_writer *w, const struct rd_profile *profile);
/* The members "kind", "name" and "id". */
void report_json_culprit(struct json_writer *w, const struct rd_cell *culprit);
/* The members "function", "file", "line" and "module". */
void report_json_frame(struct json_writer *w, const struct rd_stack *frame);

/* processes.c */

/* The members "ppid" and "argv". */
void report_json_command(struct json_writer *w, const struct rd_process *process);
/* The members "processes" and "chain". */
void report_json_processes(struct json_writer *w, const struct processes *processes);

/* openmp.c: the member "openmp". */
void report_json_openmp(struct json_writer *w, const struct report *r);

#endif /* KTAU_REPORT_JSON_PARTS_H */
