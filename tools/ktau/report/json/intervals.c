// SPDX-License-Identifier: MIT
/* The JSON of the chosen intervals. */
#include "parts.h"
#include "reader/intervals.h"

void report_json_intervals(struct json_writer *w, const struct report *r)
{
	g_autoptr(GArray) usages = rd_intervals_load(r->rec, r->threads);
	const GArray *intervals = rd_intervals(r->rec);
	unsigned int first = rd_chosen(r->rec).first;
	const struct rd_thread *thread;
	bool known = !r->threads->len;

	rd_for_each(thread, r->threads)
		known |= !!thread->watch;
	json_put_open(w, "intervals", '[');
	for (unsigned int i = 0; i < usages->len; i++) {
		const struct rd_interval *interval = rd_interval_at(intervals, first + i);

		json_put_line(w, true);
		json_put_open(w, NULL, '{');
		json_put_number(w, "start_ns", interval->start_ns);
		json_put_number(w, "end_ns", interval->end_ns);
		json_put_signed(w, "unix_ms", interval->unix_ns / 1000000);
		report_json_usage(w, known, &g_array_index(usages, struct rd_usage, i));
		json_put_close(w, '}');
	}
	json_put_line(w, false);
	json_put_close(w, ']');
}
