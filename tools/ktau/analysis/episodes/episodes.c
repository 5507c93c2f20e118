// SPDX-License-Identifier: MIT
/* Joins the marks of all causes into episodes, and keeps the costliest. */
#include <stdlib.h>

#include "internal.h"

/* The newest intervals have never been merged. The last may be short, and a late one long. */
#define NEWEST		9
/* A new process is the likely reason for what happens beside it, even if that has more time. */
#define PROCESS_WEIGHT	4

static int by_number(const void *a, const void *b)
{
	return rd_ascending(*(const uint64_t *)a, *(const uint64_t *)b);
}

static double find_unit(const struct scan *scan)
{
	unsigned int count = MIN(scan->count, NEWEST);
	uint64_t lengths[NEWEST];

	for (unsigned int i = 0; i < count; i++)
		lengths[i] = span_ns(scan, scan->count - 1 - i, scan->count - 1 - i);
	qsort(lengths, count, sizeof(*lengths), by_number);
	return MAX(lengths[count / 3], SECOND_NS);
}

static void candidate_free(void *data)
{
	struct candidate *c = data;

	g_clear_pointer(&c->usages, g_hash_table_unref);
	g_clear_pointer(&c->around, g_hash_table_unref);
	g_free(c);
}

/* Each run of marks is a candidate. A short pause does not end a long one. */
static void list_candidates(const struct scan *scan, int cause, GPtrArray *all)
{
	const double *extra_ns = scan->extra_ns[cause];
	struct candidate *c = NULL;

	for (unsigned int i = 0; i < scan->count; i++) {
		if (!extra_ns[i])
			continue;
		if (!c || (i > c->last + 1 && span_ns(scan, c->last + 1, i - 1) >
			   MIN(span_ns(scan, c->first, c->last) / 4, 2 * scan->unit_ns))) {
			c = g_new(struct candidate, 1);
			*c = (struct candidate){ .first = i, .cause = cause, .causes = 1U << cause };
			g_ptr_array_add(all, c);
		}
		c->last = i;
		c->extra_ns += extra_ns[i];
	}
}

static int compare(const struct candidate *a, const struct candidate *b, double process_weight)
{
	double a_ns = a->extra_ns * (a->cause == CAUSE_PROCESS ? process_weight : 1);
	double b_ns = b->extra_ns * (b->cause == CAUSE_PROCESS ? process_weight : 1);

	return (a_ns < b_ns) - (a_ns > b_ns) ?: rd_descending(a->first, b->first) ?: a->cause - b->cause;
}

static int by_lead(const void *a, const void *b)
{
	return compare(*(struct candidate **)a, *(struct candidate **)b, PROCESS_WEIGHT);
}

static int by_cost(const void *a, const void *b)
{
	return compare(*(struct candidate **)a, *(struct candidate **)b, 1);
}

static bool comes_with_fork(int cause)
{
	return cause == FINDING_SYSCALLS || cause == FINDING_FAULTS || cause == FINDING_OVERSUBSCRIBED ||
	       cause == FINDING_DISK;
}

/* Whether @c is only another side of @lead. What is done to a program is a cause in its own right. */
static bool follows(const struct scan *scan, const struct candidate *c, const struct candidate *lead)
{
	unsigned int first = MAX(c->first, lead->first), last = MIN(c->last, lead->last);
	double ns = span_ns(scan, c->first, c->last);

	if (first > last || c->cause == CAUSE_STOPPED)
		return false;
	if (lead->cause == CAUSE_PROCESS && comes_with_fork(c->cause))
		return span_ns(scan, first, last) > ns / 3;
	/* With one more process, the others have to share their CPUs. */
	if (lead->cause == CAUSE_PROCESS && c->cause == FINDING_NEIGHBOUR)
		return span_ns(scan, first, last) > ns / 2 && c->extra_ns < lead->extra_ns;
	if (span_ns(scan, first, last) < 0.6 * ns || ns < span_ns(scan, lead->first, lead->last) / 4)
		return false;
	return !cause_is_external(c->cause) || c->extra_ns < lead->extra_ns / 2;
}

/* @leads has the episode of each cause in each interval. Returns whether one took in @c. */
static bool join(const struct scan *scan, struct candidate **leads, const struct candidate *c)
{
	for (size_t i = (size_t)c->first * NR_CAUSES; i < (c->last + 1UL) * NR_CAUSES; i++) {
		if (leads[i] && follows(scan, c, leads[i])) {
			leads[i]->causes |= c->causes;
			leads[i]->extra_ns += c->extra_ns;
			/* A fork comes just before its child. */
			if (c->cause == FINDING_SYSCALLS && c->first + 1 == leads[i]->first)
				leads[i]->first--;
			return true;
		}
	}
	return false;
}

/* Returns those of @all that are episodes and reach into @chosen, the costliest first. */
static GPtrArray *choose(const struct scan *scan, GPtrArray *all, struct rd_stretch chosen)
{
	struct candidate **leads = g_new0(struct candidate *, (size_t)scan->count * NR_CAUSES);
	GPtrArray *kept = g_ptr_array_new();
	struct candidate *c;

	g_ptr_array_sort(all, by_lead);
	rd_for_each(c, all) {
		if (join(scan, leads, c))
			continue;
		for (size_t i = c->first; i <= c->last; i++)
			leads[i * NR_CAUSES + c->cause] = c;
		g_ptr_array_add(kept, c);
	}
	g_free(leads);
	for (unsigned int i = kept->len; i--;) {
		c = kept->pdata[i];
		if (c->last < chosen.first || c->first >= chosen.first + chosen.count)
			g_ptr_array_remove_index_fast(kept, i);
	}
	g_ptr_array_sort(kept, by_cost);
	return kept;
}

static void add_episode(struct scan *scan, const struct candidate *c, GPtrArray *list)
{
	const struct rd_interval *first = &scan->intervals[c->first];
	struct episode *episode = g_new(struct episode, 1);

	*episode = (struct episode){
		{ c->first, c->last - c->first + 1 }, first->start_ns, scan->intervals[c->last].end_ns,
		first->unix_ns, rd_round(c->extra_ns), .rank = list->len,
	};
	episodes_describe(scan, c, &episode->finding);
	episode->extra_ns = MAX(episode->extra_ns, episode->finding.ns);
	g_ptr_array_add(list, episode);
}

static void scan_run(struct scan *scan, struct rd_stretch chosen, struct episodes *episodes)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(candidate_free);
	g_autoptr(GPtrArray) kept = NULL;
	const struct candidate *c;

	scan->search = findings_search(scan->rec, scan->threads, NULL);
	episodes_load_causes(scan);
	episodes_mark_bursts(scan);
	episodes_mark_stalls(scan);
	for (int cause = 0; cause < NR_CAUSES; cause++)
		list_candidates(scan, cause, all);
	kept = choose(scan, all, chosen);
	episodes->count = kept->len;
	g_ptr_array_set_size(kept, MIN(kept->len, EPISODES_MAX));
	if (kept->len)
		episodes_measure(scan, kept);
	rd_for_each(c, kept)
		add_episode(scan, c, episodes->list);
	g_array_unref(scan->stalls);
	episodes_free_causes(scan);
	findings_search_free(scan->search);
}

static int by_start(const void *left, const void *right)
{
	const struct episode *a = *(struct episode **)left, *b = *(struct episode **)right;

	return rd_ascending(a->start_ns, b->start_ns) ?: rd_ascending(a->end_ns, b->end_ns) ?:
	       rd_ascending(a->rank, b->rank);
}

static void episode_free(void *data)
{
	g_free(((struct episode *)data)->finding.text);
	g_free(data);
}

struct episodes *episodes_find(struct rd_recording *rec, const GPtrArray *threads)
{
	const GArray *intervals = rd_intervals(rec);
	struct scan scan = { rec, threads, .intervals = rd_interval_at(intervals, 0), .count = intervals->len };
	struct episodes *episodes = g_new0(struct episodes, 1);
	struct rd_stretch chosen = rd_chosen(rec);
	bool partial = rec->partial;

	episodes->list = g_ptr_array_new_with_free_func(episode_free);
	scan.unit_ns = find_unit(&scan);
	if (span_ns(&scan, 0, scan.count - 1) <= LEAST_CONTEXT * scan.unit_ns)
		return episodes;
	if (partial)
		rd_choose(rec, (struct rd_stretch){ 0, scan.count });
	scan_run(&scan, chosen, episodes);
	if (partial)
		rd_choose(rec, chosen);
	g_ptr_array_sort(episodes->list, by_start);
	return episodes;
}

void episodes_free(struct episodes *episodes)
{
	if (!episodes)
		return;
	g_ptr_array_unref(episodes->list);
	g_free(episodes);
}
