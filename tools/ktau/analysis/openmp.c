// SPDX-License-Identifier: MIT
/* Sums the waits of OpenMP's threads by construct, and joins the gains of several teams into one. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "findings.h"
#include "openmp.h"

/* A smaller part of a primary thread's life is not worth a search for its cause. */
#define NOTABLE	0.002

struct builder {
	struct rd_recording *rec;
	struct openmp *openmp;
	GHashTable *waits;	/* struct rd_construct -> struct openmp_wait */
	GHashTable *ranks;	/* struct rd_process -> the most that a thread waited in MPI calls */
	bool has_mpi;
	uint64_t start_ns, end_ns;
};

const char *openmp_cause_word(enum openmp_cause cause)
{
	static const char *const words[] = { "more-work", "mpi-calls", "kernel-work", "stolen" };

	return words[cause];
}

static void wait_free(void *data)
{
	g_array_unref(((struct openmp_wait *)data)->teams);
	g_free(data);
}

static struct openmp_wait *get_wait(struct builder *b, const struct rd_region *region)
{
	struct openmp_wait *wait = g_hash_table_lookup(b->waits, region->construct);

	if (!wait) {
		wait = g_new0(struct openmp_wait, 1);
		wait->name = region->name;
		wait->construct = region->construct;
		wait->teams = g_array_new(FALSE, FALSE, sizeof(struct openmp_imbalance));
		g_hash_table_insert(b->waits, (void *)region->construct, wait);
		g_ptr_array_add(b->openmp->waits, wait);
	}
	return wait;
}

static void add_wait(struct builder *b, const struct rd_region *region)
{
	struct openmp_wait *wait = get_wait(b, region);
	const struct rd_row *row;

	wait->calls += region->calls;
	wait->wait_ns += region->excl_ns;
	wait->pure_ns += region->self.count ? 0 : region->excl_ns;
	rd_usage_for_each(row, &region->self)
		wait->pure_ns += row->cell->kind == RD_WAIT ? row->excl_ns : 0;
}

static int by_node(const void *left, const void *right)
{
	const struct rd_figure *a = left, *b = right;

	return (a->value.node > b->value.node) - (a->value.node < b->value.node);
}

static uint64_t gain_of(const struct openmp_imbalance *team)
{
	return team->work_gain_ns + team->stolen_gain_ns;
}

static void add_teams(struct builder *b, struct rd_profile *p)
{
	if (p->nr_figures)
		qsort(p->figures, p->nr_figures, sizeof(*p->figures), by_node);
	for (uint32_t first = 0, end = 0; first < p->nr_figures; first = end) {
		const struct rd_node *node = p->figures[first].value.node;
		struct openmp_imbalance team;

		while (end < p->nr_figures && p->figures[end].value.node == node)
			end++;
		if (!rd_is_construct(node->region, OMP_BARRIERS))
			continue;
		team = openmp_judge(b->rec, p, p->figures + first, end - first,
				    NOTABLE * p->regions[0].incl_ns);
		if (gain_of(&team))
			g_array_append_val(get_wait(b, node->region)->teams, team);
	}
}

static void note_rank(struct builder *b, const struct rd_process *process, uint64_t mpi_ns)
{
	uint64_t most_ns = GPOINTER_TO_SIZE(g_hash_table_lookup(b->ranks, process));

	b->has_mpi |= mpi_ns;
	if (process->rank >= 0 && (mpi_ns || process->has_openmp))
		g_hash_table_insert(b->ranks, (void *)process, GSIZE_TO_POINTER(MAX(mpi_ns, most_ns)));
}

static void add_profile(struct builder *b, struct rd_profile *p)
{
	const struct rd_thread *thread = p->thread;
	struct openmp_thread line = { thread, 0, 0, p->is_worker ? p->regions[0].excl_ns : 0 };
	bool has_constructs = false;
	uint64_t mpi_ns = 0;

	for (const struct rd_region *region = p->regions + 1; region < p->regions + p->nr_regions;
	     region++) {
		has_constructs |= !!region->construct;
		mpi_ns += findings_is_mpi_wait(region->name) ? region->excl_ns : 0;
		if (rd_is_construct(region, OMP_WAITS)) {
			add_wait(b, region);
			line.wait_ns += region->excl_ns;
		}
	}
	note_rank(b, thread->process, mpi_ns);
	if (!has_constructs)
		return;
	add_teams(b, p);
	line.work_ns = rd_minus(p->regions[0].incl_ns, line.wait_ns + line.idle_ns);
	g_array_append_val(b->openmp->threads, line);
	b->openmp->work_ns += line.work_ns;
	b->openmp->wait_ns += line.wait_ns;
	b->openmp->idle_ns += line.idle_ns;
	b->start_ns = MIN(b->start_ns, rd_time(thread->process, thread->start_ns));
	b->end_ns = MAX(b->end_ns, rd_time(thread->process, thread->end_ns));
}

#define for_each_team(team, wait) \
	for ((team) = (void *)(wait)->teams->data; \
	     (team) < (struct openmp_imbalance *)(wait)->teams->data + (wait)->teams->len; (team)++)

/* The gains of teams that follow each other add up. Those of teams side by side do not. */
static void join_teams(struct openmp_wait *wait)
{
	uint64_t start_ns = UINT64_MAX, end_ns = 0, own_ns = 0, most_ns = 0;
	double gains_ns = 0, lives_ns = 1, held_ns = 0;
	const struct openmp_imbalance *team;
	const struct rd_thread *last = NULL;

	for_each_team(team, wait) {
		const struct rd_thread *primary = team->primary;

		if (primary != last) {
			start_ns = MIN(start_ns, rd_time(primary->process, primary->start_ns));
			end_ns = MAX(end_ns, rd_time(primary->process, primary->end_ns));
			lives_ns += primary->end_ns - primary->start_ns;
			own_ns = 0;
			last = primary;
		}
		own_ns += gain_of(team);
		most_ns = MAX(most_ns, own_ns);
		gains_ns += gain_of(team);
		held_ns += (double)gain_of(team) * team->size;
		if (gain_of(team) > gain_of(&wait->worst))
			wait->worst = *team;
	}
	wait->gain_ns = MAX(most_ns, rd_round(gains_ns * MIN(rd_minus(end_ns, start_ns) / lives_ns, 1)));
	wait->nr_held = held_ns / wait->gain_ns;
}

/* A job goes at the pace of the rank that waits least for the others, be that another afterwards. */
static void join_ranks(const struct builder *b, struct openmp_wait *wait)
{
	g_autoptr(GHashTable) gains = g_hash_table_new(NULL, NULL);
	double before_ns = INFINITY, after_ns = INFINITY, gains_ns = 0, most_ns = 0;
	const struct openmp_imbalance *team;
	void *process, *mpi_ns;
	GHashTableIter iter;

	for_each_team(team, wait) {
		process = team->primary->process;
		g_hash_table_insert(gains, process, g_hash_table_lookup(gains, process) + gain_of(team));
	}
	g_hash_table_iter_init(&iter, b->ranks);
	while (g_hash_table_iter_next(&iter, &process, &mpi_ns)) {
		double gain_ns = GPOINTER_TO_SIZE(g_hash_table_lookup(gains, process));

		before_ns = MIN(before_ns, GPOINTER_TO_SIZE(mpi_ns));
		after_ns = MIN(after_ns, GPOINTER_TO_SIZE(mpi_ns) + gain_ns);
		gains_ns += gain_ns;
		most_ns = MAX(most_ns, gain_ns);
	}
	wait->gain_ns = rd_round(after_ns - before_ns);
	wait->nr_held = MAX(b->openmp->threads->len, g_hash_table_size(b->ranks));
	wait->rank_lead_ns = MIN(rd_round(most_ns - gains_ns / g_hash_table_size(b->ranks)),
				 wait->gain_ns);
}

static int by_time(const void *left, const void *right)
{
	const struct openmp_wait *a = *(struct openmp_wait **)left, *b = *(struct openmp_wait **)right;

	return rd_descending(a->wait_ns, b->wait_ns) ?: strcmp(a->name, b->name);
}

static bool any_has_openmp(const GPtrArray *threads)
{
	const struct rd_thread *thread;

	rd_for_each(thread, threads) {
		if (thread->process->has_openmp)
			return true;
	}
	return false;
}

struct openmp *openmp_analyse(struct rd_recording *rec, const GPtrArray *threads)
{
	g_autoptr(GHashTable) waits = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
	struct builder b = { .rec = rec, .waits = waits, .ranks = ranks, .start_ns = UINT64_MAX };
	const struct rd_thread *thread;
	struct openmp_wait *wait;

	/* Its figures come from regions, which are not kept by interval. */
	if (rec->partial || !any_has_openmp(threads))
		return NULL;
	b.openmp = g_new0(struct openmp, 1);
	b.openmp->threads = g_array_new(FALSE, FALSE, sizeof(struct openmp_thread));
	b.openmp->waits = g_ptr_array_new_with_free_func(wait_free);
	rd_for_each(thread, threads) {
		struct rd_profile *profile = thread->process->has_openmp || thread->process->rank >= 0 ?
					     rd_profile_load_totals(rec, thread) : NULL;

		if (profile)
			add_profile(&b, profile);
		rd_profile_free(profile);
	}
	rd_for_each(wait, b.openmp->waits) {
		if (wait->teams->len)
			join_teams(wait);
		if (wait->teams->len && b.has_mpi && g_hash_table_size(ranks) > 1)
			join_ranks(&b, wait);
	}
	g_ptr_array_sort(b.openmp->waits, by_time);
	b.openmp->span_ns = rd_minus(b.end_ns, b.start_ns);
	if (!b.openmp->threads->len)
		g_clear_pointer(&b.openmp, openmp_free);
	return b.openmp;
}

void openmp_free(struct openmp *openmp)
{
	if (!openmp)
		return;
	g_array_unref(openmp->threads);
	g_ptr_array_unref(openmp->waits);
	g_free(openmp);
}
