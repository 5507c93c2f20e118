// SPDX-License-Identifier: MIT
/* ktau diff --json. */
#include "parts.h"
#include "report/diff.h"

static void put_change(struct json_writer *w, const struct diff *d, const struct change *change)
{
	json_put_number(w, "before_ns", change->ns[0]);
	json_put_number(w, "after_ns", change->ns[1]);
	json_put_signed(w, "change_ns", change->ns[1] - change->ns[0]);
	json_put_number(w, "before_ns_per_s", rd_round(diff_rate(d, 0, change->ns[0])));
	json_put_number(w, "after_ns_per_s", rd_round(diff_rate(d, 1, change->ns[1])));
	json_put_number_if(w, "noise", !isnan(change->noise), rd_round(change->noise));
	if (isnan(change->noise))
		json_put_null(w, "within_noise");
	else
		json_put_boolean(w, "within_noise", diff_is_noise(d, change));
}

static void put_rows(struct json_writer *w, const struct diff *d, const char *key, bool known,
		     const GPtrArray *rows)
{
	const struct diff_row *row;

	if (!json_put_open_if(w, key, known, '['))
		return;
	rd_for_each(row, rows) {
		/* All its time has gone to its callers. */
		if (row->event && !(row->change.ns[0] | row->change.ns[1] | row->calls[0] | row->calls[1]))
			continue;
		json_put_open(w, NULL, '{');
		json_put_string(w, "region", row->name);
		json_put_boolean(w, "root", row->root);
		if (row->event)
			json_put_string(w, "event", row->event);
		put_change(w, d, &row->change);
		json_put_number(w, "before_calls", row->calls[0]);
		json_put_number(w, "after_calls", row->calls[1]);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_run(struct json_writer *w, const struct diff_report *r, int side)
{
	const struct summary *run = r->diff->runs[side];

	json_put_open(w, side ? "after" : "before", '{');
	json_put_string(w, "run", report_diff_directory(r, side));
	json_put_boolean(w, "complete", run->rec->complete);
	report_json_lost(w, run->rec);
	json_put_number(w, "total_ns", run->total_ns);
	json_put_number(w, "elapsed_ns", r->diff->figures[DIFF_ELAPSED].ns[side]);
	report_json_stretch(w, run->rec, &r->fits[side]);
	json_put_close(w, '}');
}

static void put_findings(struct json_writer *w, const struct diff *d)
{
	const struct finding *finding;

	json_put_open(w, "findings", '[');
	rd_for_each(finding, d->findings) {
		json_put_open(w, NULL, '{');
		report_json_finding(w, finding);
		put_change(w, d, &(struct change){ { finding->before_ns, finding->after_ns }, finding->noise });
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_threshold(struct json_writer *w, const struct diff_report *r)
{
	enum diff_figure figure = diff_judge(r->diff, r->threshold);

	if (!json_put_open_if(w, "threshold", !isnan(r->threshold), '{'))
		return;
	json_put_real(w, "percent", r->threshold);
	json_put_string(w, "exceeded_by", figure < DIFF_FIGURES ? diff_figure_names[figure] : NULL);
	json_put_close(w, '}');
}

void report_diff_json(const struct diff_report *r)
{
	struct json_writer *w = json_begin(r->out);
	const struct diff *d = r->diff;

	put_run(w, r, 0);
	put_run(w, r, 1);
	json_put_string(w, "by", d->by_rate ? "rate" : "total");
	for (int figure = 0; figure < DIFF_FIGURES; figure++) {
		if (!json_put_open_if(w, diff_figure_names[figure], diff_has_figure(d, figure), '{'))
			continue;
		put_change(w, d, &d->figures[figure]);
		json_put_real(w, "percent", diff_percent(d, figure));
		json_put_close(w, '}');
	}
	put_threshold(w, r);
	put_findings(w, d);
	put_rows(w, d, "regions", true, d->regions);
	put_rows(w, d, "events", d->by_event, d->events);
	json_end(w);
}
