/* SPDX-License-Identifier: MIT */
/* What libktau-io recorded, summed over the threads of a report. */
#ifndef KTAU_REPORT_IO_H
#define KTAU_REPORT_IO_H

#include "format/io.h"
#include "reader/profile.h"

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
	uint64_t early_calls;	/* made before it was ready, or by the loader or malloc() */
	bool has_kernel;	/* every thread has kernel data */
};

/* Whether any process of the recording had libktau-io. */
bool io_recorded(const struct rd_recording *rec);

/* For a quantity of one file, returns the file's name for g_free() and sets *@which; else NULL. */
char *io_parse_quantity(const char *name, enum io_quantity *which);

/* Add the transfers that the kernel saw and the wrapper did not to the recording's losses. */
void io_count_unwrapped(struct rd_recording *rec);

/* io_names.c: give each file one name in all quantities, and each name one file. */
void io_name_files(struct rd_recording *rec);

void io_totals_load(struct io_totals *totals, struct rd_recording *rec, const GPtrArray *threads);
void io_totals_clear(struct io_totals *totals);

/* The time of all calls on the file. */
static inline uint64_t io_row_ns(const struct io_row *row)
{
	return row->sums[IO_TIME + IO_READ] + row->sums[IO_TIME + IO_WRITE] +
	       row->sums[IO_TIME + IO_OTHER];
}

uint64_t io_row_calls(const struct io_row *row);
/* The part of that time which no kernel cause explains. */
uint64_t io_row_user_ns(const struct io_row *row);
/* The bytes divided by the time of the calls that moved them, in MB/s; or 0. */
double io_row_bandwidth(const struct io_row *row, enum io_direction direction);

#endif /* KTAU_REPORT_IO_H */
