// SPDX-License-Identifier: MIT
/* The text of ktau diff. */
#include <string.h>

#include "analysis/noise.h"
#include "report/diff.h"
#include "util/table.h"
#include "util/text.h"

#define ROWS_SHOWN	15

static struct text value_text(const struct diff *d, int side, uint64_t ns)
{
	return text_duration(rd_round(diff_value(d, side, ns)));
}

static struct text growth_text(const struct diff *d, const struct change *change)
{
	double growth = diff_growth(d, change);
	struct text text;

	g_snprintf(text.s, sizeof(text.s), "%s%s%s", growth && diff_is_noise(d, change) ? "~" : "",
		   growth > 0 ? "+" : growth < 0 ? "-" : "", text_duration(rd_round(fabs(growth))).s);
	return text;
}

static struct text count_text(const struct diff *d, int side, uint64_t calls)
{
	double value = diff_value(d, side, calls);
	struct text text = text_count(rd_round(value));

	if (d->by_rate && value < 10)
		g_snprintf(text.s, sizeof(text.s), "%.2g", value);
	return text;
}

/* The calls of a program are its threads, which have no rate. */
static struct text calls_text(const struct diff *d, const struct diff_row *row)
{
	struct text text = count_text(d, 0, row->calls[0]);

	if (!(row->calls[0] | row->calls[1]) || (d->by_rate && row->root && !row->event))
		return (struct text){};
	if (diff_value(d, 0, row->calls[0]) != diff_value(d, 1, row->calls[1]))
		g_snprintf(text.s, sizeof(text.s), "%.8s -> %.8s", count_text(d, 0, row->calls[0]).s,
			   count_text(d, 1, row->calls[1]).s);
	return text;
}

static void print_rows(const struct diff_report *r, const GPtrArray *rows, const char *title)
{
	struct table *table = table_new("<region|<event|>before|>after|>change|>calls");
	const struct diff *d = r->diff;
	const struct diff_row *row;
	unsigned int changed = 0;

	rd_for_each(row, rows) {
		if (!diff_growth(d, &row->change) && !strstr(calls_text(d, row).s, "->"))
			continue;
		if (changed++ < ROWS_SHOWN || r->all)
			table_row(table, row->name, row->event,
				  row->region[0] ? value_text(d, 0, row->change.ns[0]).s : "-",
				  row->region[1] ? value_text(d, 1, row->change.ns[1]).s : "-",
				  growth_text(d, &row->change).s, calls_text(d, row).s);
	}
	fprintf(r->out, "\n%s%s%s\n", title, d->by_rate ? ", per second" : "", changed ? "" : ": no change");
	table_print(table, r->out);
	if (changed > ROWS_SHOWN && !r->all)
		fprintf(r->out, "  ... and %u more (--all)\n", changed - ROWS_SHOWN);
}

static void print_latencies(const struct diff_report *r)
{
	struct table *table = table_new("<region|>median|>becomes|>p99|>becomes|>maximum|>becomes");
	const struct diff_row *row;
	unsigned int shown = 0;

	rd_for_each(row, r->diff->regions) {
		const struct rd_region *a = row->region[0], *b = row->region[1];

		if (!a || !b || a->latency.count < 2 || b->latency.count < 2 ||
		    (shown++ >= ROWS_SHOWN && !r->all))
			continue;
		table_row(table, row->name, text_duration(rd_region_percentile(a, 50)).s,
			  text_duration(rd_region_percentile(b, 50)).s,
			  text_duration(rd_region_percentile(a, 99)).s,
			  text_duration(rd_region_percentile(b, 99)).s,
			  text_duration(a->latency.max_ns).s, text_duration(b->latency.max_ns).s);
	}
	if (shown)
		fputs("\nThe time of one call\n", r->out);
	table_print(table, r->out);
}

static void print_run(const struct diff_report *r, int side)
{
	const struct diff *d = r->diff;
	struct rd_recording *rec = d->runs[side]->rec;
	g_autofree char *wider = stretch_why_wider(rec, &r->fits[side]);
	g_autofree char *stretch = stretch_chosen_text(rec);

	paragraph(r->out, 0, 8, "%s %s: %s, %u thread%s%s", side ? "After: " : "Before:",
		  report_diff_directory(r, side), text_duration(d->figures[DIFF_ELAPSED].ns[side]).s,
		  d->nr_threads[side], PLURAL(d->nr_threads[side]), rec->complete ? "" : ", incomplete");
	if (r->fits[side].asked)
		paragraph(r->out, 8, 8, "%s", stretch);
	if (wider)
		paragraph(r->out, 8, 8, "%s", wider);
}

/* "+200 ns (12.5%)" */
static char *change_text(const struct diff *d, const struct change *change, uint64_t base_ns)
{
	return g_strdup_printf("%s%s (%s)", growth_text(d, change).s, d->by_rate ? "/s" : "",
			       text_percent(rd_round(fabs(diff_growth(d, change))),
					    rd_round(diff_value(d, 0, base_ns))).s);
}

static void print_change(const struct diff_report *r)
{
	const struct diff *d = r->diff;
	const struct change *elapsed = &d->figures[DIFF_ELAPSED], *busy = &d->figures[DIFF_BUSY];
	const struct change totals = { { d->runs[0]->total_ns, d->runs[1]->total_ns }, NAN };
	g_autofree char *first = NULL;
	g_autofree char *second = change_text(d, &totals, totals.ns[0]);

	/* More threads may take more time together, and still end sooner. */
	if (!d->by_rate) {
		first = change_text(d, elapsed, elapsed->ns[0]);
		fprintf(r->out, "Change: %s elapsed, %s summed over all threads\n", first, second);
	} else if (d->by_event) {
		first = change_text(d, busy, busy->ns[0]);
		paragraph(r->out, 0, 8, "Change: %s busy, from %s/s; of that, %s/s waiting", first,
			  value_text(d, 0, busy->ns[0]).s, growth_text(d, &d->figures[DIFF_WAITING]).s);
	} else {
		fprintf(r->out, "Change: %s summed over all threads\n", second);
	}
}

static void print_basis(const struct diff_report *r)
{
	const struct diff *d = r->diff;

	fputs(d->by_rate ? "By:     rate, as for two watches of a service (or --by total)\n" :
			   "By:     total, as for two runs of one job (or --by rate)\n", r->out);
	if (d->noise_known)
		fputs("Noise:  ~ marks a change within the variation between intervals\n", r->out);
	else
		fprintf(r->out, "Noise:  not known; that takes a run with at least %d intervals\n",
			NOISE_LEAST_INTERVALS);
	if (stretch_lacks_regions(d->runs[0]->rec) || stretch_lacks_regions(d->runs[1]->rec))
		paragraph(r->out, 0, 2, "%s", stretch_no_regions);
}

char *report_diff_verdict(const struct diff_report *r)
{
	const struct diff *d = r->diff;
	enum diff_figure figure = diff_judge(d, r->threshold);

	if (figure < DIFF_FIGURES)
		return g_strdup_printf("The threshold of %g%% is exceeded: the %s time grew by %.1f%%%s.%s",
				       r->threshold, diff_figure_names[figure], diff_percent(d, figure),
				       figure == DIFF_WAITING ? " of the busy time" : "",
				       d->noise_known ? "" : " It is not known how much of that is noise.");
	for (figure = 0; figure < DIFF_FIGURES; figure++) {
		if (diff_has_figure(d, figure) && diff_percent(d, figure) > r->threshold)
			return g_strdup_printf("The threshold of %g%% holds: the %s time grew by %.1f%%, but %s.",
					       r->threshold, diff_figure_names[figure], diff_percent(d, figure),
					       diff_is_noise(d, &d->figures[figure]) ?
					       "that is within the noise" : "the run ended sooner");
	}
	return g_strdup_printf("The threshold of %g%% holds.", r->threshold);
}

void report_diff_text(const struct diff_report *r)
{
	const struct diff *d = r->diff;

	print_run(r, 0);
	print_run(r, 1);
	print_change(r);
	print_basis(r);
	if (d->findings->len) {
		fputc('\n', r->out);
		report_list_findings(r->out, d->findings);
	}
	if (d->by_event)
		print_rows(r, d->events, "By region and event, in each region's own time");
	else
		fputs("\nKernel time is absent from a run, so only regions are compared.\n", r->out);
	print_rows(r, d->regions, "By region, in its own time");
	print_latencies(r);
	if (!isnan(r->threshold)) {
		g_autofree char *verdict = report_diff_verdict(r);

		fputc('\n', r->out);
		paragraph(r->out, 0, 2, "%s", verdict);
	}
}
