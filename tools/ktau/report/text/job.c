// SPDX-License-Identifier: MIT
/* The job's sections of the text report. */
#include "print.h"
#include "util/table.h"
#include "util/text.h"

#define DELAYS_SHOWN		8
#define COLLECTIVES_SHOWN	6
#define LATE_RANKS_SHOWN	2
#define REGIONS_SHOWN		10
/* Below this part of the job, unequal steps are the usual jitter. */
#define UNEVEN_SHOWN		0.05

#define add_note(notes, ...)	g_ptr_array_add(notes, g_strdup_printf(__VA_ARGS__))

static void note_other_threads(const struct report *r, const struct job *job, GPtrArray *notes)
{
	g_autoptr(GPtrArray) present = stretch_threads(r->rec);
	unsigned int left_out = rd_count(present).threads - rd_count(r->threads).threads;

	if (job->nr_analysed && job->worker_ns > JOB_NOTABLE * job->span_ns)
		add_note(notes,
			 "Thread %u of rank %d was preempted for %s. The ranking follows the thread that started MPI, where this may show as sleep or not at all; see --rank %d --thread %u.",
			 job->worker->tid, job->worker->process->rank,
			 text_duration(job->worker_ns).s,
			 job->worker->process->rank, job->worker->tid);
	if (left_out)
		add_note(notes, "Left out: %u thread%s that only slept, as MPI's own do (--all).",
			 left_out, PLURAL(left_out));
}

GPtrArray *report_job_caveats(const struct report *r, const struct job *job)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(notes, job_describe_clock(job));
	if (job->ambiguous)
		add_note(notes,
			 "Several processes have the same rank. To find stragglers, give each job a run of its own.");
	else if (r->rec->partial)
		add_note(notes,
			 "MPI calls are not kept by interval. So there is no ranking of stragglers, and a rank's waiting for others counts as its own code or system calls.");
	else if (!job->nr_analysed)
		add_note(notes,
			 "No MPI collectives were seen, so there is no ranking of stragglers. See ktau run --mpi.");
	else if (job->nr_analysed > 1 && !job->nr_steps)
		add_note(notes,
			 "No step was recorded by all ranks, so there is no ranking of stragglers.");
	if (job->nr_analysed < job->size)
		add_note(notes,
			 "Only %u of the job's %u ranks are analysed. The others were not traced, ended early, or wrote elsewhere (see ktau gather).",
			 job->nr_analysed, job->size);
	if (job->nr_analysed && job_lacks_kernel_time(job))
		add_note(notes,
			 "Where kernel time is absent, a rank's noise counts as its own work.");
	if (job->sampled)
		add_note(notes,
			 "Figures on collectives are estimated from a sample that holds all the long ones.");
	note_other_threads(r, job, notes);
	return notes;
}

static struct text rank_text(int32_t rank)
{
	struct text text;

	g_snprintf(text.s, sizeof(text.s), "%d", rank);
	return text;
}

static void print_delays(const struct report *r, const struct job *job, const GArray *delays,
			 const char *headings, const char *what)
{
	unsigned int shown = report_limit(r, delays->len, DELAYS_SHOWN);
	struct table *table = table_new(headings);

	for (unsigned int i = 0; i < shown; i++) {
		const struct job_delay *delay = &g_array_index(delays, struct job_delay, i);

		table_row(table, text_duration(delay->delay_ns).s,
			  text_percent(delay->delay_ns, job->span_ns).s, delay->cause,
			  rank_text(delay->rank->number).s, delay->rank->host, delay->culprit);
	}
	table_print(table, r->out);
	report_more(r, delays->len, shown, what);
}

static void print_findings(const struct report *r, const struct job *job)
{
	if (job->stragglers->len)
		paragraph(r->out, 0, 0,
			  "Stragglers, and how much sooner the job would have ended without each:");
	else if (!job_lacks_kernel_time(job))
		paragraph(r->out, 0, 0,
			  "No stragglers: the kernel held no rank back notably more than the others.");
	else if (job->nr_with_kernel)
		paragraph(r->out, 0, 0, "No stragglers among the ranks that have kernel time.");
	else
		paragraph(r->out, 0, 0, "Stragglers cannot be named without kernel time.");
	print_delays(r, job, job->stragglers, ">delay|>of job|<cause|>rank|<host|<culprit",
		     "stragglers");

	if (job->imbalance->len && job_lacks_kernel_time(job))
		fputs("\nRanks that took longer than the mean, through their own work or noise:\n",
		      r->out);
	else if (job->imbalance->len)
		fputs("\nLoad imbalance: ranks with more work of their own than the mean:\n",
		      r->out);
	print_delays(r, job, job->imbalance, ">delay|>of job|<cause|>rank|<host|<culprit", "ranks");
	if (job->uneven_ns > UNEVEN_SHOWN * job->span_ns) {
		fputc('\n', r->out);
		paragraph(r->out, 0, 0,
			  "Variation between steps cost %s (%s): each waits for whichever rank is slowest in it.",
			  text_duration(job->uneven_ns).s,
			  text_percent(job->uneven_ns, job->span_ns).s);
	}

	if (r->rows && r->rows <= FEW_ROWS)
		return;
	if (job->noise->len)
		fprintf(r->out, "\nKernel time on all ranks together cost %s (%s). By cause:\n",
			text_duration(job->noise_ns).s,
			text_percent(job->noise_ns, job->span_ns).s);
	print_delays(r, job, job->noise, ">delay|>of job|<cause|>most on rank|<host|<culprit",
		     "causes");
}

static void add_late_ranks(const struct report *r, struct table *table,
			   const struct job_collective *collective)
{
	unsigned int shown = r->all ? collective->late_ranks->len :
				      MIN(collective->late_ranks->len, LATE_RANKS_SHOWN);

	for (unsigned int i = 0; i < shown; i++) {
		const struct job_late_rank *last = collective->late_ranks->pdata[i];
		uint64_t late_ns = rd_round(job_late_rank_ns(last));

		table_row(table, i ? NULL : collective->name,
			  i ? NULL : text_count(rd_round(collective->calls)).s,
			  rank_text(last->rank->number).s, text_count(rd_round(last->times)).s,
			  text_duration(late_ns).s,
			  last->rank->thread->watch ?
				text_percent(rd_round(last->kernel_ns), late_ns).s : "-",
			  text_percent(rd_round(last->own_ns), late_ns).s,
			  text_percent(rd_round(last->waiting_ns), late_ns).s);
	}
}

static void print_collectives(const struct report *r, const struct job *job)
{
	unsigned int shown = report_limit(r, job->collectives->len, COLLECTIVES_SHOWN);
	struct table *table =
		table_new("<collective|>calls|>last|>times|>late by|>kernel|>own work|>waiting");

	if (shown)
		report_title(r, "Which rank came last to the collectives, and why");
	for (unsigned int i = 0; i < shown; i++)
		add_late_ranks(r, table, job->collectives->pdata[i]);
	table_print(table, r->out);
	report_more(r, job->collectives->len, shown, "collectives");
}

static void add_spread(struct table *table, const char *name, const struct job_spread *spread)
{
	table_row(table, name, text_duration(spread->min_ns).s,
		  text_duration(rd_round(spread->mean_ns)).s, text_duration(spread->max_ns).s,
		  rank_text(spread->max_rank).s);
}

static uint64_t range_of(const struct job_spread *spread)
{
	return spread->max_ns - spread->min_ns;
}

/* Without --all, only the causes that could explain a fifth of the region's spread. */
static void add_region(const struct report *r, struct table *table, const struct job_region *region)
{
	add_spread(table, region->name, &region->incl);
	for (int i = 0; i < REC_NOISE_MAX; i++) {
		const struct job_spread *spread = &region->causes[i];
		g_autofree char *name = g_strconcat("  ", job_cause_names[i], NULL);

		if (r->all ? spread->max_ns : range_of(spread) > MAX(range_of(&region->incl) / 5,
								     region->incl.max_ns / 20))
			add_spread(table, name, spread);
	}
}

static void print_spread(const struct report *r, const struct job *job)
{
	unsigned int shown = report_limit(r, job->regions->len, REGIONS_SHOWN);
	struct table *table = table_new("<region|>least|>mean|>most|>on rank");

	report_title(r, "Spread across ranks");
	for (unsigned int i = 0; i < shown; i++)
		add_region(r, table, job->regions->pdata[i]);
	table_print(table, r->out);
	report_more(r, job->regions->len, shown, "regions");

	table = table_new("<cause, but for MPI's start and end|>least|>mean|>most|>on rank");
	for (int i = 0; i < JOB_CAUSES; i++)
		if (job->causes[i].max_ns)
			add_spread(table, job_cause_names[i], &job->causes[i]);
	table_print(table, r->out);
}

static bool is_parallel(const struct job *job)
{
	return job && (job->ranks->len > 1 || job->size > 1);
}

void report_job(const struct report *r)
{
	g_autoptr(GPtrArray) caveats = NULL;
	const struct job *job = r->job;
	const char *caveat;

	if (!is_parallel(job))
		return;
	report_title(r, "Job: %u rank%s on %u host%s%s%s", job->ranks->len, PLURAL(job->ranks->len),
		     job->nr_hosts, PLURAL(job->nr_hosts),
		     job->span_ns ? "; from MPI_Init to the last collective " : "",
		     job->span_ns ? text_duration(job->span_ns).s : "");
	caveats = report_job_caveats(r, job);
	rd_for_each(caveat, caveats)
		paragraph(r->out, 0, 2, "%s", caveat);
	if (job_is_ranked(job)) {
		fputc('\n', r->out);
		print_findings(r, job);
	}
}

void report_job_details(const struct report *r)
{
	if (!is_parallel(r->job))
		return;
	print_collectives(r, r->job);
	if (r->job->ranks->len > 1 && !r->rows)
		print_spread(r, r->job);
}
