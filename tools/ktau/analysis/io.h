/* SPDX-License-Identifier: MIT */
/* What libktau-io recorded, summed over the threads of a report. */
#ifndef KTAU_REPORT_IO_H
#define KTAU_REPORT_IO_H

#include "format/io.h"
#include "report/text/print.h"
#include "util/json_out.h"

struct io_row {
	char *name;
	uint64_t sums[IO_NR_QUANTITIES];
	uint64_t counts[IO_NR_QUANTITIES];
	bool has_kernel;	/* every thread that used the file has kernel data */
};

struct io_totals {
	GPtrArray *rows;	/* struct io_row, most time first */
	/* System calls that move bytes. Only their counts mean anything. */
	struct rd_usage unseen;	/* made around the wrapper */
	uint64_t early_calls;	/* made before it was ready */
	bool has_kernel;	/* every thread has kernel data */
};

/* Whether any process of the recording had libktau-io. */
bool io_recorded(const struct rd_recording *rec);

void io_totals_load(struct io_totals *totals, const struct report *r);
void io_totals_clear(struct io_totals *totals);

/* Of all its calls. */
static inline uint64_t io_row_ns(const struct io_row *row)
{
	return row->sums[IO_TIME + IO_READ] + row->sums[IO_TIME + IO_WRITE] +
	       row->sums[IO_TIME + IO_OTHER];
}

/* The section of the full report, if the run was one with --io. */
void report_io(const struct report *r);
/* ktau report --io */
void report_io_alone(const struct report *r);

/* NULL unless io_recorded(). */
struct json_object *report_io_json(const struct report *r);

#endif /* KTAU_REPORT_IO_H */
