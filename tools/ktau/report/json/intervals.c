// SPDX-License-Identifier: MIT
/* The JSON of the chosen intervals. */
#include "parts.h"
#include "reader/intervals.h"

static void put_boundary(struct json_writer *w, const char *key, struct rd_recording *rec,
			 unsigned int boundary)
{
	int64_t unix_ns = boundary_unix_ns(rec, boundary), offset_ns = boundary_offset_ns(rec, boundary);
	g_autofree char *time = boundary_time_text(rec, boundary, true);
	g_autofree char *zone = stretch_clock_text(unix_ns + SECOND_NS / 2, "%:z");
	g_autofree char *iso = g_strdelimit(g_strconcat(time, zone, NULL), " ", 'T');

	json_put_open(w, key, '{');
	json_put_string(w, "time", iso);
	json_put_signed(w, "unix_ms", unix_ns / 1000000);
	json_put_signed(w, "offset_ns", offset_ns);
	json_put_close(w, '}');
}

void report_json_stretch(struct json_writer *w, struct rd_recording *rec, const struct stretch_fit *fit)
{
	struct rd_stretch chosen = rd_chosen(rec);

	json_put_open(w, "stretch", '{');
	put_boundary(w, "since", rec, chosen.first);
	put_boundary(w, "until", rec, chosen.first + chosen.count);
	json_put_boolean(w, "partial", rec->partial);
	json_put_boolean(w, "wider", fit->wider);
	json_put_boolean(w, "merged", fit->merged);
	json_put_boolean(w, "lacks_regions", stretch_lacks_regions(rec));
	json_put_close(w, '}');
}

void report_json_intervals(struct json_writer *w, const struct report *r)
{
	g_autoptr(GArray) usages = rd_intervals_load(r->rec, r->threads);
	const GArray *intervals = rd_intervals(r->rec);
	unsigned int first = rd_chosen(r->rec).first;
	const struct rd_thread *thread;
	bool known = !r->threads->len;

	rd_for_each(thread, r->threads)
		known |= !!thread->watch;
	report_json_stretch(w, r->rec, &r->fit);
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
