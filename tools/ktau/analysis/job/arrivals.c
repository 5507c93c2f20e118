// SPDX-License-Identifier: MIT
/* Reads a rank's struct rec_arrivals, which like all of a recording is not trusted. */
#include "internal.h"

#define MAX_NS	0x1p61

static bool fits(const struct ktau_array *table, size_t row_size, size_t size)
{
	return rd_table_fits(table, size, row_size, sizeof(uint64_t));
}

/* A NaN fails too. */
static bool are_times(const float *ns, unsigned int count)
{
	bool ok = true;

	while (count--)
		ok &= ns[count] >= 0 && ns[count] < MAX_NS;
	return ok;
}

static bool check_arrival(const struct rec_arrivals *all, const struct rec_arrival *a)
{
	return a->start_ns <= a->enter_ns && a->enter_ns <= a->exit_ns && a->exit_ns < MAX_NS &&
	       a->name < all->names.count && are_times(&a->waited_ns, 1) &&
	       are_times(a->before_ns, REC_NOISE_MAX) && are_times(a->during_ns, REC_NOISE_FORCED) &&
	       are_times(a->carried_ns, REC_NOISE_FORCED);
}

static bool check_sample(const struct rec_arrivals *all, size_t size,
			 const struct rec_arrival_sample *sample)
{
	const struct rec_arrival *arrival;

	if (!fits(&sample->arrivals, sizeof(*arrival), size) ||
	    !(sample->threshold >= 0 && sample->threshold < MAX_NS))
		return false;
	rd_each_row(arrival, all, sample->arrivals) {
		if (!check_arrival(all, arrival))
			return false;
	}
	return true;
}

static bool check(const struct rec_arrivals *all, size_t size)
{
	const char *name;

	if (size < sizeof(*all) || all->start_ns > all->end_ns || all->end_ns >= MAX_NS ||
	    !fits(&all->names, REC_CALL_NAME_MAX, size) || all->names.count > UINT16_MAX ||
	    !fits(&all->cells, sizeof(struct rec_noise_cell), size))
		return false;
	rd_each_row(name, all, all->names) {
		if (name[REC_CALL_NAME_MAX - 1])
			return false;
	}
	return check_sample(all, size, &all->samples[REC_SAMPLE_STEPS]) &&
	       check_sample(all, size, &all->samples[REC_SAMPLE_OTHERS]);
}

struct rec_arrivals *job_arrivals_load(struct job *job, const struct job_rank *rank)
{
	struct rec_arrivals *all;
	size_t size;

	if (!rank->arrivals)
		return NULL;
	all = rd_blob_load(job->rec, rank->arrivals, &size);
	if (all && check(all, size))
		return all;
	rd_problem(job->rec, "the collectives of rank %d are damaged", rank->number);
	g_free(all);
	return NULL;
}

double job_arrival_chance(const struct rec_arrival_sample *sample,
			  const struct rec_arrival *arrival)
{
	double weight = arrival->exit_ns - arrival->start_ns + 1;

	return weight < sample->threshold ? weight / sample->threshold : 1;
}

/* The name that explains @noise in @cell, or NULL if the cell is about something else. */
static const char *name_in(const struct rd_cell *cell, enum rec_noise noise)
{
	if (!cell)
		return NULL;
	if (noise == REC_NOISE_CALLS)
		return cell->kind == RD_SYSCALL || cell->kind == RD_FUNCTION ? cell->name : NULL;
	return cell->kind == RD_CULPRIT && job_cause_of(cell->event) == noise ? cell->name : NULL;
}

/* Tasks of one name are one culprit. */
static const char *main_name(const struct rec_arrivals *all, const struct rd_profile *profile,
			     enum rec_noise noise)
{
	g_autoptr(GHashTable) totals = g_hash_table_new(NULL, NULL);
	const struct rec_noise_cell *row;
	const char *most = NULL;
	size_t most_ns = 0;

	rd_each_row(row, all, all->cells) {
		const char *name = name_in(rd_profile_cell(profile, row->cell), noise);
		size_t ns;

		if (!name)
			continue;
		ns = GPOINTER_TO_SIZE(g_hash_table_lookup(totals, name)) +
		     rd_minus(row->excl_ns, noise < REC_NOISE_FORCED ? 0 : row->in_mpi_ns);
		g_hash_table_insert(totals, (void *)name, GSIZE_TO_POINTER(ns));
		if (ns > most_ns) {
			most = name;
			most_ns = ns;
		}
	}
	return most;
}

void job_name_cause(struct job *job, enum rec_noise noise, struct job_delay *delay)
{
	g_autofree struct rec_arrivals *all = job_arrivals_load(job, delay->rank);
	struct rd_profile *profile = rd_profile_load_totals(job->rec, delay->rank->thread);
	const char *name = all ? main_name(all, profile, noise) : NULL;

	if (noise != REC_NOISE_CALLS)
		delay->culprit = name;
	else if (name)
		delay->cause = name;
	rd_profile_free(profile);
}
