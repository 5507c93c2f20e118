// SPDX-License-Identifier: MIT
/*
 * Whether a team was unbalanced at a barrier, and why. Threads never arrive quite together. So a
 * gain counts only if one thread had more work beyond chance, or if most phases were far from even.
 */
#include <math.h>
#include <string.h>

#include "findings.h"
#include "openmp.h"

/* The extra work of one thread must be this many standard errors, and this share of the phases. */
#define LEAST_ERRORS		3
#define LEAST_SHARE		0.1
/* Work that falls to one thread and then another counts from this share on. */
#define LEAST_VARYING_SHARE	0.25
/* The lesser of the two gains is told from this part of the greater on. */
#define LEAST_OF_GREATER	0.2

struct member {
	struct rd_value figures[OMP_RELEASED];
};

struct team {
	struct rd_recording *rec;
	const struct rd_process *process;
	const struct rd_node *barrier;
	struct member *members;		/* the first also has the figures of the whole team */
	unsigned int size;
	double least_ns;
};

/* What one thread did in the construct before the barrier. */
struct doings {
	struct rd_usage work;
	struct rd_usage waits;		/* in its parallel region, or idle before that */
	uint64_t mpi_ns;
};

static double sum_of(const struct team *team, unsigned int number, enum omp_figure figure)
{
	return team->members[number].figures[figure].sum;
}

/* The thread with the greatest sum of @figure, or with a @sign of -1 the least. */
static unsigned int extreme(const struct team *team, enum omp_figure figure, int sign)
{
	unsigned int best = 0;

	for (unsigned int i = 1; i < team->size; i++) {
		if (sign * sum_of(team, i, figure) > sign * sum_of(team, best, figure))
			best = i;
	}
	return best;
}

static const struct rd_thread *thread_of(const struct team *team, unsigned int number)
{
	const struct rd_value *tid = &team->members[number].figures[OMP_TID];

	return tid->count ? rd_openmp_thread(team->rec, team->process, rd_round(tid->max)) : NULL;
}

static const struct rd_construct *around(const struct rd_node *node, unsigned int kinds)
{
	while (node && !rd_is_construct(node->region, kinds))
		node = node->parent;
	return node ? node->region->construct : NULL;
}

/* Only a work-sharing construct tells which part of a parallel region came before the barrier. */
static bool is_before_barrier(const struct team *team, const struct rd_node *node)
{
	const struct rd_construct *barrier = team->barrier->region->construct;
	const struct rd_construct *workshare = around(node, OMP_WORKSHARES);

	return !omp_is(barrier->kind, OMP_WORKSHARES << 1) ||
	       (workshare && workshare->place == barrier->place);
}

static void load_doings(const struct team *team, const struct rd_thread *thread, struct doings *doings)
{
	const struct rd_construct *parallel = around(team->barrier, OMP_SET(PARALLEL));
	struct rd_profile *p = thread ? rd_profile_load_totals(team->rec, thread) : NULL;

	for (uint32_t i = 0; p && i < p->nr_nodes; i++) {
		const struct rd_node *node = &p->nodes[i];

		if (i && around(node, OMP_SET(PARALLEL)) != parallel)
			continue;
		if (rd_node_waits(p, node))
			rd_usage_add(&doings->waits, &node->self, RD_KIND(RD_CULPRIT));
		else if (!i || !is_before_barrier(team, node))
			continue;
		else if (findings_is_mpi_wait(node->region->name))
			doings->mpi_ns += node->self_ns;
		else
			rd_usage_add(&doings->work, &node->self, ~RD_KIND(RD_PATH));
	}
	rd_profile_free(p);
}

static void doings_clear(struct doings *doings)
{
	rd_usage_clear(&doings->work);
	rd_usage_clear(&doings->waits);
}

static bool is_kernel_work(const struct rd_cell *cell)
{
	return (RD_KIND(cell->kind) & RD_EVENTS) && !rd_is_builtin(cell, KTAU_EV_USER) &&
	       (rd_is_own_work(cell) || rd_is_builtin(cell, KTAU_EV_BLOCKED));
}

/* Find what the @slow thread did more of than the @quick one, if that is most of @lead_ns. */
static void explain_work(const struct doings *slow, const struct doings *quick, double lead_ns,
			 struct openmp_imbalance *result)
{
	g_autoptr(GPtrArray) waits = rd_usage_ranked(&slow->work, RD_KIND(RD_WAIT));
	const struct rd_cell *event = NULL;
	uint64_t kernel_ns = 0, most_ns = 0;
	const struct rd_row *row;

	rd_usage_for_each(row, &slow->work) {
		uint64_t ns = rd_minus(row->excl_ns, rd_usage_get(&quick->work, row->cell)->excl_ns);

		if (!is_kernel_work(row->cell))
			continue;
		kernel_ns += ns;
		if (ns > most_ns && !rd_is_builtin(row->cell, RD_ENTRY)) {
			most_ns = ns;
			event = row->cell;
		}
	}
	if (rd_minus(slow->mpi_ns, quick->mpi_ns) > lead_ns / 2) {
		result->cause = OPENMP_MPI_CALLS;
	} else if (event && kernel_ns > lead_ns / 2) {
		row = rd_is_builtin(event, KTAU_EV_BLOCKED) && waits->len ? waits->pdata[0] : NULL;
		result->cause = OPENMP_KERNEL_WORK;
		result->blamed = row ? row->cell : event;
		result->blamed_ns = MIN(kernel_ns, rd_round(lead_ns));
	}
}

static void judge_work(const struct team *team, struct openmp_imbalance *result)
{
	unsigned int busiest = extreme(team, OMP_EXTRA, 1), lightest = extreme(team, OMP_EXTRA, -1);
	const struct rd_value *extra = &team->members[busiest].figures[OMP_EXTRA];
	const struct rd_value *whole = team->members[0].figures;
	bool is_steady = extra->sum > LEAST_ERRORS * sqrt(extra->deviance);
	bool is_usual = whole[OMP_CLEAR_GAIN].count > whole[OMP_GAIN].count / 2;
	double gain_ns = is_usual ? whole[OMP_GAIN].sum : MIN(whole[OMP_GAIN].sum, extra->sum);
	double work_ns = whole[OMP_WORK].sum + whole[OMP_GAIN].sum;
	struct doings slow = {}, quick = {};

	result->varies = !is_steady || extra->sum < gain_ns / 3;
	if ((!is_steady && !is_usual) || gain_ns <= team->least_ns ||
	    !(gain_ns > (result->varies ? LEAST_VARYING_SHARE : LEAST_SHARE) * work_ns))
		return;
	result->work_gain_ns = rd_round(gain_ns);
	result->number = busiest;
	result->slowest = thread_of(team, busiest);
	result->ratio = 1 + extra->sum / MAX(whole[OMP_WORK].sum, 1);
	if (result->varies)
		return;
	load_doings(team, result->slowest, &slow);
	load_doings(team, thread_of(team, lightest), &quick);
	explain_work(&slow, &quick, extra->sum - sum_of(team, lightest, OMP_EXTRA), result);
	doings_clear(&slow);
	doings_clear(&quick);
}

/* A team that is short of CPUs is oversubscribed, and not unbalanced. */
static bool is_foreign(const struct team *team, const struct rd_cell *culprit)
{
	const struct rd_thread *thread;

	if (culprit->culprit == KTAU_CULPRIT_IDLE || culprit->culprit == KTAU_CULPRIT_UNKNOWN)
		return false;
	if (culprit->culprit != KTAU_CULPRIT_TASK)
		return true;
	rd_for_each(thread, team->process->threads) {
		if (culprit->id ? thread->tid == culprit->id : thread->comm == culprit->name)
			return false;
	}
	return !findings_is_collector(culprit);
}

/* Returns the share of the stolen time of @thread that went to others than its process. */
static double blame(const struct team *team, const struct rd_thread *thread, struct rd_row *blamed)
{
	double all_ns = 1, foreign_ns = 0;
	struct doings doings = {};
	const struct rd_row *row;

	load_doings(team, thread, &doings);
	rd_usage_add(&doings.waits, &doings.work, RD_KIND(RD_CULPRIT));
	rd_usage_for_each(row, &doings.waits) {
		if (rd_is_builtin(row->cell->event, KTAU_EV_BLOCKED))
			continue;
		all_ns += row->excl_ns;
		if (!is_foreign(team, row->cell))
			continue;
		foreign_ns += row->excl_ns;
		if (row->excl_ns > blamed->excl_ns)
			*blamed = *row;
	}
	doings_clear(&doings);
	return foreign_ns / all_ns;
}

/* What is stolen from all threads alike slows the team, but does not unbalance it. */
static void judge_stolen(const struct team *team, struct openmp_imbalance *result)
{
	double least_ns = sum_of(team, extreme(team, OMP_STOLEN, -1), OMP_STOLEN), gain_ns = 0;
	double limit_ns = MAX(LEAST_SHARE * sum_of(team, 0, OMP_LENGTH), team->least_ns);
	unsigned int slowest = extreme(team, OMP_DELAY, 1);
	struct rd_row blamed = {};

	for (unsigned int i = 0; i < team->size; i++)
		gain_ns += sum_of(team, i, OMP_DELAY) * (1 - least_ns / MAX(sum_of(team, i, OMP_STOLEN), 1));
	if (least_ns > sum_of(team, slowest, OMP_STOLEN) / 2 || !(gain_ns > limit_ns))
		return;
	gain_ns *= blame(team, thread_of(team, slowest), &blamed);
	if (!(gain_ns > limit_ns) || gain_ns < LEAST_OF_GREATER * result->work_gain_ns)
		return;
	result->stolen_gain_ns = rd_round(gain_ns);
	if (result->work_gain_ns >= gain_ns)
		return;
	if (result->work_gain_ns < LEAST_OF_GREATER * gain_ns)
		result->work_gain_ns = 0;
	result->cause = OPENMP_STOLEN;
	result->varies = false;
	result->number = slowest;
	result->slowest = thread_of(team, slowest);
	result->ratio = 1 + sum_of(team, slowest, OMP_EXTRA) / MAX(sum_of(team, 0, OMP_WORK), 1);
	result->blamed = blamed.cell;
	result->blamed_ns = rd_round(sum_of(team, slowest, OMP_STOLEN));
}

struct openmp_imbalance openmp_judge(struct rd_recording *rec, const struct rd_profile *primary,
				     const struct rd_figure *figures, size_t count, double least_ns)
{
	struct team team = { rec, primary->thread->process, figures->value.node, NULL, 0, least_ns };
	struct openmp_imbalance result = { .primary = primary->thread };

	/* Each thread has a figure, so a damaged number cannot make a team larger than that. */
	for (size_t i = 0; i < count; i++)
		team.size += figures[i].figure == OMP_EXTRA;
	if (team.size < 2)
		return result;
	team.members = g_new0(struct member, team.size);
	for (const struct rd_figure *f = figures; f < figures + count; f++) {
		if (f->number < team.size && f->figure < OMP_RELEASED)
			team.members[f->number].figures[f->figure] = f->value;
	}
	result.size = team.size;
	judge_work(&team, &result);
	judge_stolen(&team, &result);
	g_free(team.members);
	return result;
}
