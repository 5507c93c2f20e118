// SPDX-License-Identifier: MIT
/*
 * Where the time of a cause stands out from the time before and after.
 *
 * Intervals are put into bins of about one unit of time, and then of ever longer units. A peak is a
 * run of bins whose rates are all above those of its two neighbours. What is usual on one side of it
 * is the median there, weighted by length. A peak must rise above both sides, so a step or a slope
 * is none.
 */
#include <math.h>
#include <stdlib.h>

#include "internal.h"

#define UNIT_GROWTH	4
/* A peak is at most so many units long. Beyond the first unit, it has at least so many. */
#define MOST_UNITS	15
#define LEAST_UNITS	2.7
/* It needs this share of one thread's time, or in long bins the next. A process needs a part of that. */
#define LEAST_RATE	0.1
#define LEAST_LONG_RATE	0.025
#define PROCESS_PART	0.3
/* It is so many times the usual. */
#define LEAST_RATIO		1.5
#define LEAST_EXTERNAL_RATIO	1.25
/* One bin is so many median deviations above that. Several are half as many, and each is a few. */
#define DEVIATIONS		7
#define FLOOR_DEVIATIONS	2
/* A batch job has a wait all along if that takes this share of a thread's time. */
#define LEAST_BATCH_RATE	0.002
/* These newest bins show how uneven a cause is, which merged intervals hide. */
#define RECENT_BINS	300
#define RECENT_QUANTILE	0.95

struct bin {
	unsigned int first, last;	/* its intervals */
	double ns;
	double load;			/* requests in a second */
	double rate;			/* of the series that is being searched */
};

struct weighted {
	double value, weight;
};

/* One series in bins of one unit. */
struct level {
	struct scan *scan;
	double unit_ns;
	struct bin *bins;
	int count;
	struct weighted *values;	/* room for all bins */

	int cause;
	const double *series;
	double least_rate;
	double recent_peak, recent_mean;
};

/* What is usual on one side of a peak. */
struct side {
	int end;			/* the farthest bin */
	double ns;			/* of the bins that count */
	double rate, deviation, load;
	bool merged;
};

struct peak {
	int first, last;
	double ns, floor, mean, load;
	struct side sides[2];
	double usual, noise;
};

static double sum_of(const double *series, unsigned int first, unsigned int last)
{
	double sum = 0;

	while (first <= last)
		sum += series[first++];
	return sum;
}

static void make_bins(struct level *l)
{
	const struct scan *scan = l->scan;

	l->count = 0;
	for (unsigned int first = 0, last; first < scan->count; first = last + 1) {
		double ns;

		for (last = first; last + 1 < scan->count; last++) {
			if (MAX(span_ns(scan, first, last), span_ns(scan, last + 1, last + 1)) >
			    0.9 * l->unit_ns)
				break;
		}
		ns = span_ns(scan, first, last);
		l->bins[l->count++] = (struct bin){
			first, last, ns, .load = sum_of(scan->requests, first, last) / ns * SECOND_NS,
		};
	}
}

static bool is_merged(const struct level *l, const struct bin *bin)
{
	return bin->ns > 2 * l->unit_ns;
}

static int by_value(const void *left, const void *right)
{
	const struct weighted *a = left, *b = right;

	return (a->value > b->value) - (a->value < b->value);
}

/* @count is above 0. */
static double quantile(struct weighted *values, int count, double share)
{
	double weight = 0;
	int at = 0;

	qsort(values, count, sizeof(*values), by_value);
	for (int i = 0; i < count; i++)
		weight += share * values[i].weight;
	while (at + 1 < count && weight >= values[at].weight)
		weight -= values[at++].weight;
	return values[at].value;
}

static void look_at_recent(struct level *l)
{
	double ns = 0, sum_ns = 0;
	int count = 0;

	for (int i = l->count; i-- && count < RECENT_BINS && !is_merged(l, &l->bins[i]);) {
		l->values[count++] = (struct weighted){ l->bins[i].rate, l->bins[i].ns };
		sum_ns += l->bins[i].rate * l->bins[i].ns;
		ns += l->bins[i].ns;
	}
	l->recent_peak = count >= CONTEXT_UNITS ? quantile(l->values, count, RECENT_QUANTILE) : 0;
	l->recent_mean = sum_ns / MAX(ns, 1);
}

/* Returns whether the peak whose lowest bin is @at has a length for this level. */
static bool find_peak(const struct level *l, int at, struct peak *p)
{
	const struct bin *bins = l->bins;
	double most_ns = MOST_UNITS * l->unit_ns;

	*p = (struct peak){ at, at, bins[at].ns, .floor = bins[at].rate };
	while (p->ns <= most_ns && p->first && bins[p->first - 1].rate >= p->floor)
		p->ns += bins[--p->first].ns;
	while (p->ns <= most_ns && p->last + 1 < l->count && bins[p->last + 1].rate >= p->floor)
		p->ns += bins[++p->last].ns;
	for (int i = p->first; i <= p->last; i++) {
		p->mean += bins[i].rate * bins[i].ns / p->ns;
		p->load += bins[i].load * bins[i].ns / p->ns;
	}
	return p->ns <= most_ns && (l->unit_ns == l->scan->unit_ns || p->ns >= LEAST_UNITS * l->unit_ns);
}

/* An idle time does not show what is usual under load. But no load makes a limit usual. */
static bool is_comparable(const struct level *l, const struct peak *p, const struct bin *bin)
{
	return l->cause == FINDING_CPU_QUOTA || l->cause == FINDING_MEMORY ||
	       l->cause == CAUSE_STOPPED || is_load_enough(bin->load, p->load);
}

static bool rises_above(const struct level *l, double rate, double usual)
{
	return rate - usual >= l->least_rate &&
	       rate >= usual * (cause_is_external(l->cause) ? LEAST_EXTERNAL_RATIO : LEAST_RATIO);
}

/* Near one end of the run, the other side reaches farther. */
static double reach_ns(const struct level *l, const struct peak *p, int step)
{
	const struct scan *scan = l->scan;
	double other_ns = step < 0 ? span_ns(scan, l->bins[p->first].first, scan->count - 1) :
				     span_ns(scan, 0, l->bins[p->last].last);

	return 2 * CONTEXT_UNITS * l->unit_ns - MIN(other_ns - p->ns, CONTEXT_UNITS * l->unit_ns);
}

/* Look at the side that @step, which is 1 or -1, leads to. Returns false if all of it is too high. */
static bool look_at_side(const struct level *l, const struct peak *p, int step, struct side *side)
{
	double left_ns = reach_ns(l, p, step), lowest = INFINITY;
	int count = 0;

	side->end = step < 0 ? p->first : p->last;
	while (left_ns > 0 && side->end + step >= 0 && side->end + step < l->count) {
		const struct bin *bin = &l->bins[side->end += step];
		double ns = MIN(bin->ns, left_ns);

		left_ns -= ns;
		if (!is_comparable(l, p, bin))
			continue;
		l->values[count++] = (struct weighted){ bin->rate, ns };
		lowest = MIN(lowest, bin->rate);
		side->ns += ns;
		side->load += bin->load * ns;
		side->merged |= is_merged(l, bin);
	}
	if (side->ns < LEAST_SIDE * l->unit_ns) {
		side->ns = 0;
		return true;
	}
	if (!rises_above(l, p->floor, lowest))
		return false;
	side->load /= side->ns;
	side->rate = quantile(l->values, count, 0.5);
	for (int i = 0; i < count; i++)
		l->values[i].value = fabs(l->values[i].value - side->rate);
	side->deviation = quantile(l->values, count, 0.5);
	return true;
}

/* The highest rate that a merged side is likely to have had now and then. */
static double hidden_peak(const struct level *l, double usual)
{
	double peak = l->recent_mean > 0 ? usual * l->recent_peak / l->recent_mean : 0;

	/* Threads take turns at being the worst, so merging lowers that series. */
	return l->series == l->scan->worst_ns[l->cause] ? MAX(peak, l->recent_peak) : peak;
}

/* More requests take more time, and that is as it should be. */
static bool rises_above_side(const struct level *l, struct peak *p, const struct side *side)
{
	double scale = MAX((p->load + FEW_REQUESTS) / (side->load + FEW_REQUESTS), 1);
	double noise = DEVIATIONS * side->deviation / MIN(sqrt(p->last - p->first + 1), 2);
	double usual = scale * side->rate;

	if (!side->ns)
		return true;
	/* If a batch job does something new, that is its next phase. */
	if (l->scan->is_batch && !cause_is_external(l->cause) && side->rate < LEAST_BATCH_RATE)
		return false;
	p->usual = MAX(p->usual, usual);
	p->noise = MAX(p->noise, DEVIATIONS * side->deviation);
	if (side->merged && p->mean < LEAST_RATIO * hidden_peak(l, usual))
		return false;
	return rises_above(l, p->floor, usual) && p->mean - usual >= noise &&
	       p->floor - usual >= FLOOR_DEVIATIONS * side->deviation;
}

/* A program, or its load, may begin and end in a way of its own. The end of an attach is not its. */
static bool has_context(const struct level *l, const struct peak *p)
{
	double ns = p->sides[0].ns + p->sides[1].ns;
	bool is_going_on = l->scan->search->open_ended && l->count - p->last <= 3;

	if (ns < MAX(p->ns, LEAST_CONTEXT * l->unit_ns))
		return false;
	if (p->sides[0].ns && p->sides[1].ns)
		return true;
	return ns >= 3 * p->ns &&
	       (cause_is_external(l->cause) || (is_going_on && !cause_is_ordinary(l->cause)));
}

/* How many peaks of the bins from @first to @last have at least half as much extra time as @p. */
static unsigned int count_alike(const struct level *l, const struct peak *p, int first, int last)
{
	double height = p->mean - p->usual, ns = 0;
	unsigned int count = 0;

	for (int i = first; i <= last + 1; i++) {
		double rate = i <= last ? l->bins[i].rate - p->usual : 0;

		if (rate > height / 4) {
			ns += rate * l->bins[i].ns;
		} else {
			count += ns >= height * p->ns / 2;
			ns = 0;
		}
	}
	return count;
}

static bool stands_out(const struct level *l, struct peak *p)
{
	for (int i = 0; i < 2; i++) {
		if (!look_at_side(l, p, 2 * i - 1, &p->sides[i]) || !rises_above_side(l, p, &p->sides[i]))
			return false;
	}
	if (!has_context(l, p) || (p->mean - p->usual) * p->ns < l->least_rate * l->unit_ns)
		return false;
	return !is_routine(count_alike(l, p, p->sides[0].end, p->first - 1) +
			   count_alike(l, p, p->last + 1, p->sides[1].end),
			   p->sides[0].ns + p->sides[1].ns, l->unit_ns);
}

/* If only the worst thread has more, the work may just have moved to it from the others. */
static bool raises_sum(const struct level *l, const struct peak *p)
{
	const double *sums = l->scan->sum_ns[l->cause];
	const struct bin *bins = l->bins;
	int count = 0;

	if (l->series == sums)
		return true;
	for (int i = p->sides[0].end; i <= p->sides[1].end; i++) {
		if ((i < p->first || i > p->last) && is_comparable(l, p, &bins[i]))
			l->values[count++] = (struct weighted){
				sum_of(sums, bins[i].first, bins[i].last) / bins[i].ns,
				MIN(bins[i].ns, CONTEXT_UNITS * l->unit_ns),
			};
	}
	return sum_of(sums, bins[p->first].first, bins[p->last].last) / p->ns -
	       quantile(l->values, count, 0.5) >= (p->mean - p->usual) / 4;
}

/* Whether the interval has a part of the peak, as one that it straddles does. */
static bool is_part(const struct level *l, const struct peak *p, unsigned int at)
{
	return l->series[at] / span_ns(l->scan, at, at) - p->usual >
	       MAX((p->mean - p->usual) / 10, p->noise / 2);
}

/* From the interval @end of a peak, go on by @step to its last part within a unit or so. */
static unsigned int widen(const struct level *l, const struct peak *p, unsigned int end, int step)
{
	const struct scan *scan = l->scan;
	double ns = 0;

	for (unsigned int at = end + step; at < scan->count; at += step) {
		ns += span_ns(scan, at, at);
		if (ns > 1.5 * l->unit_ns)
			break;
		if (at == end + step ? is_part(l, p, at) : l->series[at] > p->mean * span_ns(scan, at, at))
			end = at;
	}
	return end;
}

static void mark(const struct level *l, const struct peak *p)
{
	const struct scan *scan = l->scan;
	unsigned int first = widen(l, p, l->bins[p->first].first, -1);
	unsigned int last = widen(l, p, l->bins[p->last].last, 1);
	double *extra_ns = scan->extra_ns[l->cause];

	while (first < last && !is_part(l, p, first))
		first++;
	while (first < last && !is_part(l, p, last))
		last--;
	/* Shorter bursts may have told most of it already. */
	if (l->unit_ns > scan->unit_ns &&
	    sum_of(extra_ns, first, last) > (p->mean - p->usual) * p->ns * 2 / 3)
		return;
	for (unsigned int i = first; i <= last; i++)
		extra_ns[i] = MAX(extra_ns[i], MAX(l->series[i] - p->usual * span_ns(scan, i, i), 1));
}

static void search_series(struct level *l, int cause, const double *series)
{
	struct peak p;

	l->cause = cause;
	l->series = series;
	l->least_rate = MAX(LEAST_RATE * sqrt(SECOND_NS / l->unit_ns), LEAST_LONG_RATE) *
			(cause == CAUSE_PROCESS ? PROCESS_PART : 1);
	for (struct bin *bin = l->bins; bin < l->bins + l->count; bin++)
		bin->rate = sum_of(series, bin->first, bin->last) / bin->ns;
	look_at_recent(l);
	for (int i = 0; i < l->count; i++) {
		if (l->bins[i].rate >= l->least_rate && find_peak(l, i, &p) && stands_out(l, &p) &&
		    raises_sum(l, &p))
			mark(l, &p);
	}
}

void episodes_mark_bursts(struct scan *scan)
{
	struct level l = {
		scan, scan->unit_ns, g_new(struct bin, scan->count),
		.values = g_new(struct weighted, scan->count),
	};

	for (; LEAST_CONTEXT * l.unit_ns < span_ns(scan, 0, scan->count - 1); l.unit_ns *= UNIT_GROWTH) {
		make_bins(&l);
		for (int cause = 0; cause < NR_CAUSES; cause++) {
			search_series(&l, cause, scan->sum_ns[cause]);
			search_series(&l, cause, scan->worst_ns[cause]);
		}
	}
	g_free(l.bins);
	g_free(l.values);
}
