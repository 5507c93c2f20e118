// SPDX-License-Identifier: MIT
/* The text report's section on I/O. */
#include <inttypes.h>
#include <string.h>

#include "analysis/io.h"
#include "print.h"
#include "util/table.h"
#include "util/text.h"

#define FILES_SHOWN	12

static struct text bytes_text(const struct io_row *row, enum io_direction direction)
{
	if (row->counts[IO_TIME + direction])
		return text_count(row->sums[IO_BYTES + direction]);
	return (struct text){ .s = "-" };
}

static struct text bandwidth_text(const struct io_row *row, enum io_direction direction)
{
	double bandwidth = io_row_bandwidth(row, direction);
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
			  text_count(io_row_calls(row)).s, text_duration(io_row_ns(row)).s);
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
				  text_percent(io_row_user_ns(row), ns).s);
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
		paragraph(r->out, 0, 2,
			  "%" PRIu64 " call%s came before it started, or from the loader or malloc().",
			  totals->early_calls, PLURAL(totals->early_calls));
	if (!totals->has_kernel)
		paragraph(r->out, 0, 2,
			  "Without kernel data, I/O that goes around libc (io_uring, raw system calls, static programs) may be missing unnoticed.");
}

static void print_section(const struct report *r)
{
	struct io_totals totals;
	unsigned int shown;

	io_totals_load(&totals, r->rec, r->threads);
	shown = report_limit(r, totals.rows->len, FILES_SHOWN);
	if (io_recorded(r->rec))
		report_title(r, "I/O by file: bytes, and where the time of the calls went");
	else
		report_title(r,
			     "I/O by file: no process had the wrapper. Use \"ktau run --io\", on a program that is neither static nor set-id.");
	print_bytes(r, totals.rows, shown);
	print_causes(r, totals.rows, shown);
	print_unseen(r, &totals);
	io_totals_clear(&totals);
}

void report_io(const struct report *r)
{
	if (!r->rec->partial && (io_recorded(r->rec) || r->io_expected))
		print_section(r);
}

void report_io_alone(const struct report *r)
{
	report_header(r);
	print_section(r);
	report_footer(r);
}
