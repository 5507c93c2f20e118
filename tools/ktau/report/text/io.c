// SPDX-License-Identifier: MIT
/* The report's section on I/O, as text and as JSON. */
#include <inttypes.h>
#include <string.h>

#include "analysis/io.h"
#include "util/table.h"
#include "util/text.h"

#define FILES_SHOWN	12

static uint64_t row_calls(const struct io_row *row)
{
	return row->counts[IO_TIME + IO_READ] + row->counts[IO_TIME + IO_WRITE] +
	       row->counts[IO_TIME + IO_OTHER];
}

static uint64_t row_user_ns(const struct io_row *row)
{
	uint64_t ns = io_row_ns(row);

	for (int cause = 0; cause < WRAP_NR_CAUSES; cause++)
		ns = rd_minus(ns, row->sums[IO_CAUSE + cause]);
	return ns;
}

/* All bytes over the time in the calls that moved them, in MB/s; or 0. */
static double row_bandwidth(const struct io_row *row, enum io_direction direction)
{
	uint64_t ns = row->sums[IO_TIME + direction];

	return ns ? 1e3 * row->sums[IO_BYTES + direction] / ns : 0;
}

static struct text bytes_text(const struct io_row *row, enum io_direction direction)
{
	if (row->counts[IO_TIME + direction])
		return text_count(row->sums[IO_BYTES + direction]);
	return (struct text){ .s = "-" };
}

static struct text bandwidth_text(const struct io_row *row, enum io_direction direction)
{
	double bandwidth = row_bandwidth(row, direction);
	struct text text = { "-" };

	if (bandwidth)
		g_snprintf(text.s, sizeof(text.s), "%.*f", (bandwidth < 100) + (bandwidth < 10),
			   bandwidth);
	return text;
}

static void print_bytes(const struct report *r, const GPtrArray *rows, unsigned int shown)
{
	struct table *table = table_new("<file|>read|>MB/s|>written|>MB/s|>mapped|>calls|>time");

	for (unsigned int i = 0; i < shown; i++) {
		const struct io_row *row = rows->pdata[i];

		table_row(table, row->name, bytes_text(row, IO_READ).s,
			  bandwidth_text(row, IO_READ).s, bytes_text(row, IO_WRITE).s,
			  bandwidth_text(row, IO_WRITE).s,
			  row->sums[IO_MAPPED] ? text_count(row->sums[IO_MAPPED]).s : NULL,
			  text_count(row_calls(row)).s, text_duration(io_row_ns(row)).s);
	}
	table_print(table, r->out);
	report_more(r, rows->len, shown, "files");
}

static void print_causes(const struct report *r, const GPtrArray *rows, unsigned int shown)
{
	struct table *table = table_new("<file|>syscall|>fault|>irq|>blocked|>no CPU|>user");

	for (unsigned int i = 0; i < shown; i++) {
		const struct io_row *row = rows->pdata[i];
		const uint64_t *cause = &row->sums[IO_CAUSE];
		uint64_t ns = io_row_ns(row);

		if (row->has_kernel && ns)
			table_row(table, row->name, text_percent(cause[WRAP_SYSCALL], ns).s,
				  text_percent(cause[WRAP_FAULT], ns).s,
				  text_percent(cause[WRAP_IRQ], ns).s,
				  text_percent(cause[WRAP_BLOCKED], ns).s,
				  text_percent(cause[WRAP_RUNNABLE] + cause[WRAP_PREEMPTED], ns).s,
				  text_percent(row_user_ns(row), ns).s);
	}
	table_print(table, r->out);
}

static void print_unseen(const struct report *r, const struct io_totals *totals)
{
	g_autoptr(GString) list = g_string_new(NULL);
	const struct rd_row *row;

	rd_usage_for_each(row, &totals->unseen)
		g_string_append_printf(list, ", %" PRIu64 " %s", row->calls, row->cell->name);
	for (unsigned int i = 0; i < r->rec->lost->len; i++) {
		const struct rd_loss *loss = &g_array_index(r->rec->lost, struct rd_loss, i);

		if (g_str_has_prefix(loss->cause, IO_UNSEEN))
			g_string_append_printf(list, ", %" PRIu64 " %s", loss->count,
					       loss->cause + strlen(IO_UNSEEN));
	}

	fputc('\n', r->out);
	if (list->len)
		paragraph(r->out, 0, 2, "Unattributed I/O, whose bytes are not counted: %s.",
			  list->str + strlen(", "));
	else if (totals->has_kernel)
		paragraph(r->out, 0, 2, "The kernel saw no I/O call that went around the wrapper.");
	if (totals->early_calls)
		paragraph(r->out, 0, 2, "%" PRIu64 " call%s came before it started, as libraries were loaded.",
			  totals->early_calls, PLURAL(totals->early_calls));
	if (!totals->has_kernel)
		paragraph(r->out, 0, 2, "Without kernel data, I/O that goes around libc (io_uring, raw system calls, static programs) may be missing unnoticed.");
}

static void print_section(const struct report *r)
{
	struct io_totals totals;
	unsigned int shown;

	io_totals_load(&totals, r);
	shown = report_limit(r, totals.rows->len, FILES_SHOWN);
	if (io_recorded(r->rec))
		report_title(r, "I/O by file: bytes, and where the time of the calls went");
	else
		report_title(r, "I/O by file: no process had the wrapper. Use \"ktau run --io\", on a program that is neither static nor set-id.");
	print_bytes(r, totals.rows, shown);
	print_causes(r, totals.rows, shown);
	print_unseen(r, &totals);
	io_totals_clear(&totals);
}

void report_io(const struct report *r)
{
	if (io_recorded(r->rec) || r->io_expected)
		print_section(r);
}

void report_io_alone(const struct report *r)
{
	report_head(r);
	print_section(r);
	report_foot(r);
}

static struct json_object *direction_json(const struct io_row *row, enum io_direction direction)
{
	struct json_object *object = json_object_new_object();

	json_out_add_number(object, "calls", row->counts[IO_TIME + direction]);
	json_out_add_number(object, "ns", row->sums[IO_TIME + direction]);
	if (direction != IO_OTHER) {
		json_out_add_number(object, "bytes", row->sums[IO_BYTES + direction]);
		json_out_add(object, "mb_per_s", json_object_new_double(row_bandwidth(row, direction)));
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
		json_out_add_number(causes, "user", row_user_ns(row));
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
	io_totals_load(&totals, r);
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
