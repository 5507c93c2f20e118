// SPDX-License-Identifier: MIT
/* The sections about regions: where their time went, how long calls took, and the slowest. */
#include <math.h>

#include "analysis/cause.h"
#include "html.h"
#include "util/text.h"

#define BARS_SHOWN	20
#define CHARTS_SHOWN	9
#define CALLS_SHOWN	20
#define CALLS_OF_EACH	3
#define BINS		40

static int by_self_time(const void *left, const void *right)
{
	const struct summary_region *const *a = left, *const *b = right;

	return rd_descending((*a)->sum.excl_ns - (*a)->idle_self_ns,
			     (*b)->sum.excl_ns - (*b)->idle_self_ns);
}

/* The regions that were asked for and have completed @calls at least, most time first. */
static GPtrArray *choose(const struct report *r, uint64_t calls)
{
	GPtrArray *chosen = g_ptr_array_new();
	struct summary_region *region;

	rd_for_each(region, r->summary->regions) {
		if (report_wants(r, region->sum.name) && region->sum.latency.count >= calls &&
		    !(calls && region->sum.root))
			g_ptr_array_add(chosen, region);
	}
	return chosen;
}

static void segment(const struct report *r, const char *cause, uint64_t ns, uint64_t whole_ns)
{
	if (ns)
		html(r, "<div class='%s' style='width: %f%%' title='%s: %s, %s'></div>", cause,
		     html_percent(ns, whole_ns), cause, text_duration(ns).s,
		     text_percent(ns, whole_ns).s);
}

static uint64_t shown_ns(const struct report *r, const struct summary_region *region)
{
	return region->sum.excl_ns - (r->all ? 0 : region->idle_self_ns);
}

static void region_row(const struct report *r, const struct summary_region *region,
		       uint64_t longest_ns)
{
	const struct rd_region *sum = &region->sum;
	struct summary_shares shares = summary_less_idle(summary_shares(&sum->self),
							 region->idle_self_ns);
	uint64_t ns[NR_STATES] = {}, self_ns = shown_ns(r, region);
	const struct rd_row *row;

	html_states_add(&sum->self, ns);
	rd_usage_for_each(row, &sum->self) {
		if (rd_is_spinning(row->cell))
			ns[html_state_of(row->cell->event)] -= row->excl_ns;
	}
	ns[REC_NOISE_BLOCKED] = shares.blocked_ns;
	html(r, "<tr><td class='name' title='%s'>%s<td class='number'>%s<td class='number'>%s",
	     sum->name, sum->name, text_count(sum->calls).s, text_duration(self_ns).s);
	html(r, "<td class='track'><div class='bar' style='width: %f%%'>",
	     html_percent(self_ns, longest_ns));
	for (int i = 0; i < STATE_IDLE; i++)
		segment(r, html_state_name(html_states[i]), ns[html_states[i]], self_ns);
	segment(r, "spinning", shares.spinning_ns, self_ns);
	segment(r, "idle", r->all ? region->idle_self_ns : 0, self_ns);
	segment(r, "absent", region->absent_self_ns, self_ns);
	html(r, "</div>\n");
}

void html_bars(const struct report *r)
{
	g_autoptr(GPtrArray) regions = choose(r, 0);
	unsigned int shown = report_limit(r, regions->len, BARS_SHOWN);
	uint64_t longest_ns = 0;

	g_ptr_array_sort(regions, by_self_time);
	for (unsigned int i = 0; i < shown; i++)
		longest_ns = MAX(longest_ns, shown_ns(r, regions->pdata[i]));
	html(r, "<section id='regions'><h2>Time by region and cause</h2>\n");
	html(r, "<p class='note'>Without the regions inside each, summed over all threads.%s%s</p>\n",
	     r->all || !r->summary->idle_ns ? "" : " Idle waits are left out.",
	     r->summary->nr_absent ? " Hatched time has no kernel data." : "");
	html_legend(r, (const char *const[]){ r->openmp ? "spinning" : NULL, NULL });
	html(r, "<table><tr><th>region<th class='number'>calls<th class='number'>self<th>\n");
	for (unsigned int i = 0; i < shown; i++)
		region_row(r, regions->pdata[i], longest_ns);
	html(r, "</table>\n");
	html_more(r, regions->len, shown, "regions");
	html(r, "</section>\n");
}

/* Bins of equal ratio from the shortest call to the longest. */
struct histogram {
	double low, width;	/* as logarithms */
	uint64_t counts[BINS];
};

static double edge_ns(const struct histogram *h, int bin)
{
	return exp(h->low + bin * h->width);
}

static double place(const struct histogram *h, double ns)
{
	return CLAMP((log(MAX(ns, 1)) - h->low) / h->width, 0, BINS);
}

/* Share @count calls among the bins from place @from to place @to, splitting none. */
static void distribute(struct histogram *h, uint64_t count, double from, double to)
{
	uint64_t given = 0;

	count = MIN(count, 1ULL << 53);
	for (int bin = from; bin < MIN(to, BINS); bin++) {
		uint64_t due = round(count * (MIN(to, bin + 1) - from) / (MIN(to, BINS) - from));

		h->counts[bin] += due - given;
		given = due;
	}
}

static void fill(struct histogram *h, const struct rd_latency *latency)
{
	h->low = log(MAX(latency->min_ns, 1));
	h->width = MAX(log(MAX(latency->max_ns, 1)) - h->low, G_LN2) / BINS;
	for (unsigned int i = 0; latency->buckets && i < latency->buckets->len; i++) {
		const struct rd_bucket *b = &g_array_index(latency->buckets, struct rd_bucket, i);
		double from = MIN(place(h, b->from_ns), BINS - 1e-6);
		double to = MAX(place(h, MIN((double)b->from_ns + b->width_ns, latency->max_ns)),
				from + 1e-6);

		distribute(h, b->count, from, to);
	}
}

static struct text duration(double ns)
{
	return text_duration(MIN(round(ns), 0x1p62));
}

static void chart(const struct report *r, const struct rd_region *region)
{
	struct histogram h = {};
	uint64_t most = 0;

	fill(&h, &region->latency);
	for (int i = 0; i < BINS; i++)
		most = MAX(most, h.counts[i]);

	html(r, "<figure><figcaption><div class='name' title='%s'>%s</div>", region->name,
	     region->name);
	html(r, "<span class='note'>%s calls, median %s, p99 %s</span></figcaption>\n",
	     text_count(region->latency.count).s, text_duration(rd_region_percentile(region, 50)).s,
	     text_duration(rd_region_percentile(region, 99)).s);
	html(r, "<div class='bins'>");
	for (int i = 0; i < BINS; i++)
		html(r, "<div style='height: %f%%' title='%s calls of %s to %s'></div>",
		     html_percent(log1p(h.counts[i]), log1p(most)),
		     text_count(h.counts[i]).s, duration(edge_ns(&h, i)).s,
		     duration(edge_ns(&h, i + 1)).s);
	html(r, "</div>\n<div class='axis'>");
	for (int i = 0; i <= BINS; i += BINS / 2)
		html(r, "<span>%s</span>", duration(edge_ns(&h, i)).s);
	html(r, "</div></figure>\n");
}

void html_histograms(const struct report *r)
{
	g_autoptr(GPtrArray) regions = choose(r, 2);
	unsigned int shown = report_limit(r, regions->len, CHARTS_SHOWN);

	if (!shown)
		return;
	html(r, "<section id='latency'><h2>How long calls took</h2>\n<p class='note'>%s</p>\n",
	     "Both axes are logarithmic, so that a single slow call shows.");
	html(r, "<div class='charts'>\n");
	for (unsigned int i = 0; i < shown; i++)
		chart(r, regions->pdata[i]);
	html(r, "</div>\n");
	html_more(r, regions->len, shown, "regions");
	html(r, "</section>\n");
}

struct slow_call {
	const struct rd_region *region;
	const struct rd_call *call;
};

static int slowest_first(const void *left, const void *right)
{
	const struct slow_call *a = left, *b = right;

	return rd_descending(a->call->incl_ns, b->call->incl_ns);
}

/* The first row opens the section. */
static void slow_row(const struct report *r, unsigned int row, const char *name, const struct rd_call *call)
{
	g_autofree char *thread = thread_text(r->rec, call->thread);
	g_autofree char *why = cause_text(call);

	if (!row) {
		html(r, "<section id='slowest'><h2>The slowest calls</h2>\n<table><tr><th>of<th>thread");
		html(r, "<th class='number'>call<th class='number'>time<th>mostly\n");
	}
	html(r, "<tr><td class='name' title='%s'>%s<td class='name'>%s", name, name, thread);
	html(r, "<td class='number'>%s<td class='number'>%s<td>%s\n", text_index(call->index).s,
	     text_duration(call->incl_ns).s, why);
}

static unsigned int region_rows(const struct report *r)
{
	g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct slow_call));
	g_autoptr(GPtrArray) regions = choose(r, 1);
	const struct rd_region *region;

	rd_for_each(region, regions) {
		for (unsigned int i = 0; i < region->nr_slowest &&
		     (r->all || i < CALLS_OF_EACH); i++)
			g_array_append_vals(calls,
					    &(struct slow_call){ region, &region->slowest[i] }, 1);
	}
	g_array_sort(calls, slowest_first);
	for (unsigned int i = 0; i < report_limit(r, calls->len, CALLS_SHOWN); i++) {
		const struct slow_call *slow = &g_array_index(calls, struct slow_call, i);

		slow_row(r, i, slow->region->name, slow->call);
	}
	return calls->len;
}

/* A program without regions has the longest system calls of its busiest thread. */
static unsigned int syscall_rows(const struct report *r)
{
	const struct summary_thread *busiest = (void *)r->summary->threads->data;
	struct rd_profile *profile = rd_profile_load(r->rec, busiest->thread);
	unsigned int count = profile->nr_syscalls;

	for (unsigned int i = 0; i < count; i++)
		slow_row(r, i, profile->syscalls[i].syscall->name, &profile->syscalls[i]);
	rd_profile_free(profile);
	return count;
}

void html_slowest(const struct report *r)
{
	if (region_rows(r) || (r->summary->threads->len && syscall_rows(r)))
		html(r, "</table></section>\n");
}
