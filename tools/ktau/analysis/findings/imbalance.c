// SPDX-License-Identifier: MIT
/* Ranks that wait for the slowest, and what made it slow. The figures are those of the job's analysis. */
#include "internal.h"

/* Steps are never quite equal, so their variation counts only from this part of the job. */
#define UNEVEN_SHARE	0.25

bool findings_is_mpi_wait(const char *name)
{
	return g_str_has_prefix(name, "MPI_") && !g_str_has_prefix(name, "MPI_File_") &&
	       !is_one_of(name, "MPI_Init", "MPI_Init_thread", "MPI_Finalize");
}

static const char *longest_call(const struct job *job)
{
	const struct job_region *region;

	rd_for_each(region, job->regions) {
		if (!region->root && findings_is_mpi_wait(region->name))
			return region->name;
	}
	return "MPI calls";
}

static const struct job_delay *delay_at(const struct job *job, unsigned int i)
{
	return &g_array_index(job->imbalance, struct job_delay, i);
}

static uint64_t delay_ns(const struct job *job)
{
	uint64_t ns = job->uneven_ns > UNEVEN_SHARE * job->span_ns ? job->uneven_ns : 0;

	for (unsigned int i = 0; i < job->imbalance->len; i++)
		ns += delay_at(job, i)->delay_ns;
	return ns;
}

/* Samples and waits within MPI calls tell where the other ranks waited. */
static void charge_places(struct search *s, struct thread_facts *t, struct charge c)
{
	const struct rd_row *row;

	c.thread = t;
	c.ns = 0;
	rd_usage_for_each(row, &t->in_mpi) {
		c.stack = row->cell->kind == RD_WAIT ? row->cell->wait->stack : row->cell->stack;
		c.place = findings_place(s, c.stack);
		c.sample_ns = row->excl_ns;
		if (c.stack)
			g_array_append_val(s->charges, c);
	}
}

void findings_charge_imbalance(struct search *s)
{
	struct charge c = { .kind = FINDING_IMBALANCE, .cell = s->rec->builtin[KTAU_EV_USER] };
	g_autofree char *rank = NULL;
	struct thread_facts *t;

	if (!s->job || !s->threads->len || delay_ns(s->job) <= s->openmp_lead_ns)
		return;
	if (s->job->imbalance->len) {
		rank = g_strdup_printf("rank %d", delay_at(s->job, 0)->rank->number);
		c.object = rd_intern(s->rec, rank);
	}
	c.thread = s->threads->pdata[0];
	c.ns = delay_ns(s->job) - s->openmp_lead_ns;
	g_array_append_val(s->charges, c);
	rd_for_each(t, s->threads)
		charge_places(s, t, c);
}

/* The stragglers of each rank's thread, as a struct rd_thread -> GSList of struct job_delay. */
static GHashTable *list_stragglers(const struct job *job)
{
	GHashTable *lists = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);

	for (unsigned int i = 0; i < job->stragglers->len; i++) {
		struct job_delay *delay = &g_array_index(job->stragglers, struct job_delay, i);
		GSList *list = g_hash_table_lookup(lists, delay->rank->thread);

		g_hash_table_steal(lists, delay->rank->thread);
		g_hash_table_insert(lists, (void *)delay->rank->thread, g_slist_prepend(list, delay));
	}
	return lists;
}

static const struct job_delay *delay_of(GHashTable *lists, const struct charge *c)
{
	const struct rd_cell *event = c->cell->event ?: c->cell;

	for (GSList *item = g_hash_table_lookup(lists, c->thread->thread); item; item = item->next) {
		if (!g_strcmp0(((const struct job_delay *)item->data)->cause, event->name))
			return item->data;
	}
	return NULL;
}

void findings_weigh_stragglers(struct search *s)
{
	g_autoptr(GHashTable) lists = s->job ? list_stragglers(s->job) : NULL;
	const struct job_delay *first;
	struct charge *c;
	double *sums_ns;

	if (!s->job || !s->job->stragglers->len)
		return;
	first = &g_array_index(s->job->stragglers, struct job_delay, 0);
	sums_ns = g_new0(double, s->job->stragglers->len);
	for_each_charge(c, s) {
		c->delay = c->ns ? delay_of(lists, c) : NULL;
		if (c->delay)
			sums_ns[c->delay - first] += c->ns;
	}
	for_each_charge(c, s) {
		if (c->delay)
			c->delay_weight = s->job->ranks->len *
					  MIN(c->delay->delay_ns / sums_ns[c->delay - first], 1);
	}
	g_free(sums_ns);
}

void findings_describe_imbalance(struct search *s, struct group *g, GString *text)
{
	const struct job *job = s->job;
	unsigned int others = job->imbalance->len - 1;

	g_string_append_printf(text, "of the job waiting for %s",
			       g->object ?: "whichever rank was slowest in each step");
	if (g->object && others)
		g_string_append_printf(text, " and %u more", others);
	if (g->object)
		g_string_append_printf(text, ", which had more work than the mean of %u ranks",
				       job->nr_analysed);
	g_string_append_printf(text, ". The ranks waited longest in %s", longest_call(job));
	findings_say_where(s, g, text);
	g_string_append(text, " Share the work out more evenly.");
}
