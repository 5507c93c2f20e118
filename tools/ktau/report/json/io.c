// SPDX-License-Identifier: MIT
/* The member "io" of ktau report --json. */
#include "analysis/io.h"
#include "sections.h"

static struct json_object *direction_json(const struct io_row *row, enum io_direction direction)
{
	struct json_object *object = json_object_new_object();

	json_out_add_number(object, "calls", row->counts[IO_TIME + direction]);
	json_out_add_number(object, "ns", row->sums[IO_TIME + direction]);
	if (direction != IO_OTHER) {
		json_out_add_number(object, "bytes", row->sums[IO_BYTES + direction]);
		json_out_add(object, "mb_per_s", json_object_new_double(io_row_bandwidth(row, direction)));
	}
	return object;
}

static struct json_object *row_json(const struct io_row *row)
{
	struct json_object *object = json_object_new_object();
	struct json_object *causes = row->has_kernel ? json_object_new_object() : NULL;

	json_out_add_string(object, "name", row->name);
	json_out_add(object, "read", direction_json(row, IO_READ));
	json_out_add(object, "write", direction_json(row, IO_WRITE));
	json_out_add(object, "other", direction_json(row, IO_OTHER));
	json_out_add_number(object, "mapped_bytes", row->sums[IO_MAPPED]);
	for (int cause = 0; causes && cause < WRAP_NR_CAUSES; cause++)
		json_out_add_number(causes, wrap_cause_name(cause), row->sums[IO_CAUSE + cause]);
	if (causes)
		json_out_add_number(causes, "user", io_row_user_ns(row));
	json_out_add(object, "time_ns", causes);
	return object;
}

struct json_object *report_io_json(const struct report *r)
{
	struct json_object *object, *files, *unseen;
	const struct rd_row *calls;
	const struct io_row *row;
	struct io_totals totals;

	if (!io_recorded(r->rec))
		return NULL;
	io_totals_load(&totals, r->rec, r->threads);
	object = json_object_new_object();
	files = json_object_new_array();
	rd_for_each(row, totals.rows)
		json_object_array_add(files, row_json(row));
	json_out_add(object, "files", files);

	unseen = totals.has_kernel || totals.unseen.count ? json_object_new_object() : NULL;
	rd_usage_for_each(calls, &totals.unseen)
		json_out_add_number(unseen, calls->cell->name, calls->calls);
	json_out_add(object, "unattributed", unseen);
	json_out_add_number(object, "early_calls", totals.early_calls);
	io_totals_clear(&totals);
	return object;
}
