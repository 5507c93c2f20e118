// SPDX-License-Identifier: MIT
/* The JSON of episodes. */
#include "parts.h"

static void put_time(struct json_writer *w, int64_t unix_ns)
{
	g_autofree char *text = stretch_clock_text(unix_ns, "%FT%T%:z");

	json_put_string(w, "time", text);
	json_put_signed(w, "unix_ms", unix_ns / 1000000);
}

void report_json_episodes(struct json_writer *w, const struct episodes *episodes)
{
	const struct episode *episode;

	json_put_open(w, "episodes", '[');
	rd_for_each(episode, episodes->list) {
		json_put_open(w, NULL, '{');
		json_put_number(w, "start_ns", episode->start_ns);
		json_put_number(w, "end_ns", episode->end_ns);
		put_time(w, episode->unix_ns);
		json_put_number(w, "extra_ns", episode->extra_ns);
		json_put_open(w, "finding", '{');
		report_json_finding(w, &episode->finding);
		json_put_close(w, '}');
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
	json_put_number(w, "nr_episodes", episodes->count);
}
