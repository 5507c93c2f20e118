// SPDX-License-Identifier: MIT
/*
 * Which threads set the length of the run.
 *
 * The end of the run waits for the first thread, that thread for those that woke it, and so on. A
 * sleep costs nothing unless its thread is awaited in this way and no other thread works meanwhile.
 * Totals do not say when a thread worked, so its work is taken to be spread over its life.
 */
#include "internal.h"

/* The share of a thread's spare time in which others work: up to here it counts as none. */
#define LITTLE_OVERLAP		0.25
/* From here on, its sleeps are only its way of waiting for them. */
#define MUCH_OVERLAP		0.75
/* A process sets the length with this part of the run, and this much more time than any other. */
#define LONGEST_SHARE		0.3
#define LONGEST_LEAD		1.5
#define BACKGROUND_WEIGHT	0.1

static double load_of(const struct thread_facts *t)
{
	return (double)t->busy_ns / findings_life_ns(t);
}

static void need(GQueue *queue, struct thread_facts *t, double share)
{
	if (!t || share <= 0)
		return;
	if (!t->needed)
		g_queue_push_tail(queue, t);
	t->needed = MIN(t->needed + share, 1);
}

/* A parent of many children knows only their names, and so has waited for all of them alike. */
static void need_children(struct search *s, GQueue *queue, const struct thread_facts *t, double ns)
{
	const struct process_node *child;
	double lives_ns = 1;

	if (!ns || t != t->process->main)
		return;
	rd_for_each(child, t->process->node->children)
		lives_ns += rd_minus(child->end_ns, child->start_ns);
	rd_for_each(child, t->process->node->children)
		need(queue, s->process_facts[child->index].main, 2 * ns / lives_ns);
}

static void need_wakers(struct search *s, GQueue *queue, const struct thread_facts *t)
{
	const struct rd_row *row;
	double nameless_ns = 0;

	rd_usage_for_each(row, &t->usage) {
		const struct rd_wait *wait = row->cell->kind == RD_WAIT ? row->cell->wait : NULL;
		struct thread_facts *waker = wait ? findings_thread_of(s, t, wait->waker) : NULL;
		bool for_child = wait && wait->reason == KTAU_WAIT_CHILD;
		double ns = t->needed * row->excl_ns;

		/* The last thread of a child wakes its parent, but the main one ended it. */
		if (waker && for_child && waker->process != t->process)
			waker = waker->process->main ?: waker;
		if (waker && waker != t) {
			need(queue, waker, ns / findings_life_ns(waker));
			waker->awaiters_ns += MIN(row->excl_ns, findings_life_ns(waker)) * load_of(t);
		} else if (for_child && !findings_timed_out(wait)) {
			nameless_ns += ns;
		}
	}
	need_children(s, queue, t, nameless_ns);
}

static void find_needed(struct search *s)
{
	struct thread_facts *t, *last = NULL;
	GQueue queue = G_QUEUE_INIT;
	uint64_t end_ns = 0;

	rd_for_each(t, s->threads) {
		if (!t->process->parent && (t->process->main ?: t) == t) {
			need(&queue, t, 1);
			end_ns = MAX(end_ns, t->end_ns);
		}
		if (!last || t->end_ns > last->end_ns)
			last = t;
	}
	if (last && rd_minus(last->end_ns, end_ns) > s->span_ns / 10)
		need(&queue, last, 1);
	while ((t = g_queue_pop_head(&queue)))
		need_wakers(s, &queue, t);
}

/* A moment at which a thread starts or ends. */
struct edge {
	uint64_t ns;
	double load;		/* the change in the number of threads at work */
	struct thread_facts *thread;
	int sign;
};

static int by_time(const void *a, const void *b)
{
	return rd_ascending(((const struct edge *)a)->ns, ((const struct edge *)b)->ns);
}

static void find_worked(const struct search *s)
{
	g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct edge));
	double load = 0, any_ns = 0, all_ns = 0;
	struct thread_facts *t;

	rd_for_each(t, s->threads) {
		struct edge both[] = {
			{ t->start_ns, load_of(t), t, -1 }, { t->end_ns, -load_of(t), t, 1 },
		};

		g_array_append_vals(edges, both, 2);
	}
	g_array_sort(edges, by_time);
	for (unsigned int i = 0; i < edges->len; i++) {
		const struct edge *edge = &g_array_index(edges, struct edge, i);

		any_ns += i ? CLAMP(load, 0, 1) * (edge->ns - edge[-1].ns) : 0;
		all_ns += i ? load * (edge->ns - edge[-1].ns) : 0;
		load += edge->load;
		edge->thread->worked_ns += edge->sign * any_ns;
		edge->thread->work_ns += edge->sign * all_ns;
	}
}

static void sum_busy(struct search *s)
{
	struct thread_facts *t;
	struct charge *c;

	rd_for_each(t, s->threads)
		t->busy_ns = 0;
	for_each_charge(c, s)
		c->thread->busy_ns += c->if_awaited ? 0 : c->ns;
}

/* The share of the idle waits of @t that made the run longer. */
static double awaited_share(const struct thread_facts *t, uint64_t most_busy_ns)
{
	double spare_ns = MAX(rd_minus(findings_life_ns(t), t->busy_ns), 1);
	double overlap = MIN(t->worked_ns, t->work_ns - t->busy_ns - t->awaiters_ns) / spare_ns;
	double needed = t->needed > MUCH_OVERLAP ? 1 : t->needed < LITTLE_OVERLAP ? 0 : t->needed;

	/* A thread that waits for the work of others in another way does not sleep through it. */
	if (overlap < LITTLE_OVERLAP || t->passed_ns > MUCH_OVERLAP * most_busy_ns)
		return needed;
	return overlap > MUCH_OVERLAP ? 0 : needed * (1 - overlap);
}

void findings_keep_awaited(struct search *s)
{
	uint64_t most_busy_ns = 0;
	struct thread_facts *t;
	struct charge *c;

	sum_busy(s);
	find_needed(s);
	find_worked(s);
	rd_for_each(t, s->threads)
		most_busy_ns = MAX(most_busy_ns, t->busy_ns);
	rd_for_each(t, s->threads)
		t->awaited = awaited_share(t, most_busy_ns);
	for_each_charge(c, s) {
		if (!c->if_awaited)
			continue;
		c->cut = c->thread->awaited < 1;
		c->ns = rd_round(c->thread->awaited * c->ns);
		c->calls = rd_round(c->thread->awaited * c->calls);
		c->thread->busy_ns += c->ns;
	}
}

static const struct process_facts *find_longest(const struct search *s)
{
	const struct process_facts *first = s->process_facts;
	uint64_t second_ns = 0;

	if (s->processes->nodes->len < 2)
		return NULL;
	for (unsigned int i = 1; i < s->processes->nodes->len; i++) {
		const struct process_facts *process = &s->process_facts[i];

		if (process->busy_ns > first->busy_ns) {
			second_ns = first->busy_ns;
			first = process;
		} else {
			second_ns = MAX(second_ns, process->busy_ns);
		}
	}
	if (first->serves || first->busy_ns < LONGEST_LEAD * second_ns ||
	    first->busy_ns < LONGEST_SHARE * s->span_ns)
		return NULL;
	return first->node->chain_ns >= LONGEST_SHARE * s->span_ns ? first : NULL;
}

/* Beside the process that set the length, all others weigh as much as the rest of the run. */
static void weigh_others(struct search *s)
{
	double rest_ns = rd_minus(s->span_ns, s->longest->node->chain_ns), others_ns = 1;
	struct thread_facts *t;

	rest_ns = MAX(rest_ns, BACKGROUND_WEIGHT * s->span_ns);
	rd_for_each(t, s->threads)
		others_ns += t->process == s->longest ? 0 : t->busy_ns;
	rd_for_each(t, s->threads)
		t->weight = t->process == s->longest ? 1 : MIN(rest_ns / others_ns, 1);
}

void findings_weigh_threads(struct search *s)
{
	struct thread_facts *t;

	rd_for_each(t, s->threads) {
		t->process->busy_ns += t->busy_ns;
		t->process->serving_ns += t->serves ? t->busy_ns : 0;
		/* No client waits for what a server does in the background. */
		if (t->process->helps && t->needed < LITTLE_OVERLAP)
			t->weight = BACKGROUND_WEIGHT;
	}
	s->longest = s->job ? NULL : find_longest(s);
	if (s->longest)
		weigh_others(s);
}
