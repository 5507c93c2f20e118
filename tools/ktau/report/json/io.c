// SPDX-License-Identifier: MIT
/* The member "io" of ktau report --json. */
#include "analysis/io.h"
#include "report/report.h"

static void put_direction(struct json_writer *w, const char *key, const struct io_row *row,
			  enum io_direction direction)
{
	json_put_open(w, key, '{');
	json_put_number(w, "calls", row->counts[IO_TIME + direction]);
	json_put_number(w, "ns", row->sums[IO_TIME + direction]);
	if (direction != IO_OTHER) {
		json_put_number(w, "bytes", row->sums[IO_BYTES + direction]);
		json_put_double(w, "mb_per_s", io_row_bandwidth(row, direction));
	}
	json_put_close(w, '}');
}

static void put_file(struct json_writer *w, const struct io_row *row)
{
	json_put_open(w, NULL, '{');
	json_put_string(w, "name", row->name);
	put_direction(w, "read", row, IO_READ);
	put_direction(w, "write", row, IO_WRITE);
	put_direction(w, "other", row, IO_OTHER);
	json_put_number(w, "mapped_bytes", row->sums[IO_MAPPED]);
	if (json_put_open_if(w, "time_ns", row->has_kernel, '{')) {
		for (int cause = 0; cause < WRAP_NR_CAUSES; cause++)
			json_put_number(w, wrap_cause_name(cause), row->sums[IO_CAUSE + cause]);
		json_put_number(w, "user", io_row_user_ns(row));
		json_put_close(w, '}');
	}
	json_put_close(w, '}');
}

static void put_unattributed(struct json_writer *w, const struct io_totals *totals)
{
	const struct rd_row *row;

	if (!json_put_open_if(w, "unattributed", totals->has_kernel || totals->unseen.count, '{'))
		return;
	rd_usage_for_each(row, &totals->unseen) {
		json_put_key(w, row->cell->name);
		json_put_number(w, NULL, row->calls);
	}
	json_put_close(w, '}');
}

void report_json_io(struct json_writer *w, const struct report *r)
{
	const struct io_row *row;
	struct io_totals totals;

	if (!json_put_open_if(w, "io", !r->rec->partial && io_recorded(r->rec), '{'))
		return;
	io_totals_load(&totals, r->rec, r->threads);
	json_put_open(w, "files", '[');
	rd_for_each(row, totals.rows)
		put_file(w, row);
	json_put_close(w, ']');
	put_unattributed(w, &totals);
	json_put_number(w, "early_calls", totals.early_calls);
	json_put_close(w, '}');
	io_totals_clear(&totals);
}
