// SPDX-License-Identifier: MIT
/* Ranks that wait for the slowest. The figures are those of the job's analysis. */
#include "internal.h"

/* Steps are never quite equal, so their variation counts only from this part of the job. */
#define UNEVEN_SHARE	0.25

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

	if (!s->job || !s->threads->len || !delay_ns(s->job))
		return;
	if (s->job->imbalance->len) {
		rank = g_strdup_printf("rank %d", delay_at(s->job, 0)->rank->number);
		c.object = rd_intern(s->rec, rank);
	}
	c.thread = s->threads->pdata[0];
	c.ns = delay_ns(s->job);
	g_array_append_val(s->charges, c);
	rd_for_each(t, s->threads)
		charge_places(s, t, c);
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
	if (g->placed)
		g_string_append(text, ". The others waited within MPI");
	findings_say_where(s, g, text);
	g_string_append(text, " Share the work out more evenly.");
}
