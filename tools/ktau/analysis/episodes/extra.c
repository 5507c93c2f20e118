// SPDX-License-Identifier: MIT
/* The rows that had more time within an episode than in the quiet intervals around it. */
#include <math.h>

#include "internal.h"

/* The most intervals on one side of an episode that it is compared with. */
#define AROUND		8

/* What an interval is to a candidate. */
struct role {
	struct candidate *candidate;
	bool within;
};

struct measuring {
	struct scan *scan;
	GSList **roles;		/* of each interval */
};

/* The time beyond the usual of some rows, and that of only those among them that had more. */
struct balance {
	double net_ns, gross_ns;
};

static void add_role(struct measuring *m, unsigned int at, struct candidate *c, bool within)
{
	struct role *role = g_new(struct role, 1);

	*role = (struct role){ c, within };
	m->roles[at] = g_slist_prepend(m->roles[at], role);
}

static double load_of(const struct scan *scan, unsigned int first, unsigned int last)
{
	double requests = 0;

	for (unsigned int i = first; i <= last; i++)
		requests += scan->requests[i];
	return requests / span_ns(scan, first, last) * SECOND_NS;
}

static bool is_quiet(const struct scan *scan, unsigned int at)
{
	for (int cause = 0; cause < NR_CAUSES; cause++) {
		if (scan->extra_ns[cause][at])
			return false;
	}
	return true;
}

static void add_side(struct measuring *m, struct candidate *c, unsigned int at, int step)
{
	const struct scan *scan = m->scan;
	double load = load_of(scan, c->first, c->last);
	unsigned int count = 0;

	for (at += step; at < scan->count && count < AROUND; at += step) {
		if (!is_quiet(scan, at) || !is_load_enough(load_of(scan, at, at), load))
			continue;
		add_role(m, at, c, false);
		c->around_ns += span_ns(scan, at, at);
		count += span_ns(scan, at, at) > AROUND * scan->unit_ns ? AROUND : 1;
	}
}

static void add_within(struct candidate *c, struct subject *subject, const struct rd_gain *gain)
{
	struct rd_usage *usage = g_hash_table_lookup(c->usages, subject);

	if (!usage) {
		usage = g_new0(struct rd_usage, 1);
		g_hash_table_insert(c->usages, subject, usage);
	}
	for (uint32_t i = 0; i < gain->count; i++)
		rd_usage_add_row(usage, &gain->rows[i]);
}

static void add_around(struct candidate *c, const struct subject *subject, const struct rd_gain *gain)
{
	for (const struct rd_row *row = gain->rows; row < gain->rows + gain->count; row++) {
		struct source *source = g_hash_table_lookup(subject->sources, row->cell);
		double *ns = source ? g_hash_table_lookup(c->around, source) : NULL;

		if (source && !ns) {
			ns = g_new0(double, 1);
			g_hash_table_insert(c->around, source, ns);
		}
		if (ns)
			*ns += row->excl_ns;
	}
}

static void add_gain(void *context, const struct rd_gain *gain)
{
	const struct measuring *m = context;
	struct subject *subject = subject_of(m->scan, gain->thread);

	for (const GSList *item = m->roles[gain->interval]; item; item = item->next) {
		const struct role *role = item->data;

		if (role->within)
			add_within(role->candidate, subject, gain);
		else
			add_around(role->candidate, subject, gain);
	}
}

static void usage_free(void *usage)
{
	rd_usage_clear(usage);
	g_free(usage);
}

void episodes_measure(struct scan *scan, const GPtrArray *candidates)
{
	g_autofree GSList **roles = g_new0(GSList *, scan->count);
	struct measuring m = { scan, roles };
	struct candidate *c;

	rd_for_each(c, candidates) {
		c->usages = g_hash_table_new_full(NULL, NULL, NULL, usage_free);
		c->around = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		for (unsigned int i = c->first; i <= c->last; i++)
			add_role(&m, i, c, true);
		add_side(&m, c, c->first, -1);
		add_side(&m, c, c->last, 1);
	}
	rd_intervals_visit(scan->rec, scan->threads, RD_SKIP_IDLE | RD_WITH_STACKS, add_gain, &m);
	for (unsigned int i = 0; i < scan->count; i++)
		g_slist_free_full(roles[i], g_free);
}

/* The families' descriptions look at the threads, and must see only the episode. */
static void narrow(struct scan *scan, const struct candidate *c)
{
	struct search *s = scan->search;
	const struct process_facts *process = NULL;
	struct thread_facts *t;
	const struct rd_row *row;

	s->process_is_known = true;
	s->span_ns = span_ns(scan, c->first, c->last);
	s->longest = NULL;
	rd_for_each(t, s->threads) {
		const struct subject *subject = subject_of(scan, t->thread);
		const struct rd_usage *usage = g_hash_table_lookup(c->usages, subject);

		t->start_ns = MAX(subject->start_ns, scan->intervals[c->first].start_ns);
		t->end_ns = MIN(subject->end_ns, scan->intervals[c->last].end_ns);
		t->weight = 1;
		t->cpu_ns = 0;
		rd_usage_clear(&t->usage);
		if (!usage)
			continue;
		s->process_is_known &= !process || process == t->process;
		process = t->process;
		findings_flatten(&t->usage, usage);
		rd_usage_for_each(row, usage) {
			if ((RD_KIND(row->cell->kind) & RD_EVENTS) && !rd_is_off_cpu(row->cell))
				t->cpu_ns += row->excl_ns;
		}
	}
	g_hash_table_unref(s->locks);
	findings_list_locks(s);
}

/* @scale turns a time around @c into the usual time within it. */
static void add_rows(const struct candidate *c, const struct subject *subject, double scale,
		     GArray *extras)
{
	const struct rd_usage *usage = g_hash_table_lookup(c->usages, subject);
	const struct rd_row *row;

	if (!usage)
		return;
	rd_usage_for_each(row, usage) {
		const struct source *source = g_hash_table_lookup(subject->sources, row->cell);
		const double *around_ns = g_hash_table_lookup(c->around, source);
		double ns = MAX(row->excl_ns - (around_ns ? scale * *around_ns : 0), 0);
		struct extra extra;

		if (!source)
			continue;
		extra = (struct extra){ source->charge, source, row->excl_ns };
		extra.charge.ns = rd_round(ns);
		/* A wait may end after the episode. */
		extra.charge.calls = source->charge.calls && ns ?
				     MAX(rd_round(row->calls * ns / row->excl_ns), 1) : 0;
		g_array_append_val(extras, extra);
	}
}

static struct balance *balance_of(GHashTable *balances, const struct source *source, bool by_object)
{
	const char *object = by_object ? source->charge.object : NULL;
	struct balance *all = g_hash_table_lookup(balances, object);

	if (!all) {
		all = g_new0(struct balance, 2 * FINDING_NR_KINDS);
		g_hash_table_insert(balances, (void *)object, all);
	}
	return &all[2 * source->charge.kind + (source->cause >= FINDING_NR_KINDS)];
}

/* What one row had more, another may have had less. Cut each kind, or each object, down to its net. */
static void settle(const struct candidate *c, double scale, GArray *extras, bool by_object)
{
	g_autoptr(GHashTable) balances = g_hash_table_new_full(rd_hash_pointer, NULL, NULL, g_free);
	GHashTableIter iter;
	void *source, *ns;

	for (g_hash_table_iter_init(&iter, c->around); g_hash_table_iter_next(&iter, &source, &ns);)
		balance_of(balances, source, by_object)->net_ns -= scale * *(double *)ns;
	for (unsigned int i = 0; i < extras->len; i++) {
		const struct extra *extra = &g_array_index(extras, struct extra, i);
		struct balance *balance = balance_of(balances, extra->source, by_object);

		balance->net_ns += extra->whole_ns;
		balance->gross_ns += extra->charge.ns;
	}
	for (unsigned int i = 0; i < extras->len; i++) {
		struct extra *extra = &g_array_index(extras, struct extra, i);
		const struct balance *balance = balance_of(balances, extra->source, by_object);
		double share = CLAMP(balance->net_ns / MAX(balance->gross_ns, 1), 0, 1);

		/* A fork is not made shorter by the system calls that it held up. */
		if (!by_object && findings_is_fork(extra->charge.object))
			continue;
		extra->charge.ns = rd_round(share * extra->charge.ns);
		extra->charge.calls = rd_round(ceil(share * extra->charge.calls));
	}
}

GArray *episodes_find_extras(struct scan *scan, const struct candidate *c)
{
	double scale = span_ns(scan, c->first, c->last) / MAX(c->around_ns, 1);
	GArray *extras = g_array_new(FALSE, FALSE, sizeof(struct extra));
	const struct thread_facts *t;

	narrow(scan, c);
	rd_for_each(t, scan->search->threads)
		add_rows(c, subject_of(scan, t->thread), scale, extras);
	settle(c, scale, extras, true);
	settle(c, scale, extras, false);
	return extras;
}
