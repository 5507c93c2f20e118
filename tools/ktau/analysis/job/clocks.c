// SPDX-License-Identifier: MIT
/* One clock for all ranks, from the offsets that they measured at their start and end. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "util/text.h"

#define MAX_NS		(1ULL << 60)
/* A larger drift means that a clock was set or a machine was paused. */
#define MAX_DRIFT	0.01

static void load_offsets(struct job *job, struct job_rank *rank)
{
	const struct rd_blob *blob;

	rd_each_blob(blob, rank->process, REC_BLOB_OFFSET) {
		g_autofree struct rec_offset *offset = NULL;
		size_t size;

		if (rank->nr_offsets == G_N_ELEMENTS(rank->offsets))
			break;
		offset = rd_blob_load(job->rec, blob, &size);
		if (size >= sizeof(*offset) && offset->time_ns < MAX_NS &&
		    offset->error_ns < MAX_NS && offset->offset_ns + MAX_NS < 2 * MAX_NS)
			rank->offsets[rank->nr_offsets++] = *offset;
		else
			rd_problem(job->rec, "the clock of rank %d is damaged", rank->number);
	}
}

/*
 * Fit a line that converts a rank's stamps to rank 0's, and return its largest error between the
 * two measurements. A drift that their errors could explain is ignored, since it would stretch the
 * time before and after them.
 */
static uint64_t fit(const struct job_rank *rank, struct rd_clock *clock)
{
	const struct rec_offset *first = &rank->offsets[0];
	const struct rec_offset *last = &rank->offsets[rank->nr_offsets - 1];
	int64_t change_ns = last->offset_ns - first->offset_ns;
	uint64_t span_ns = rd_minus(last->time_ns, first->time_ns);
	uint64_t error_ns = MAX(first->error_ns, last->error_ns);
	uint64_t size_ns = llabs(change_ns);

	*clock = (struct rd_clock){ .offset_ns = first->offset_ns, .origin_ns = first->time_ns };
	if (size_ns > first->error_ns + last->error_ns && size_ns < MAX_DRIFT * span_ns) {
		clock->drift = (double)change_ns / span_ns;
		return error_ns + 1;
	}
	clock->offset_ns += change_ns / 2;
	return error_ns + (size_ns + 1) / 2;
}

/* A process that was started beside a rank, such as a script or a child, uses that rank's clock. */
static void share_with_other_processes(struct job *job)
{
	g_autoptr(GHashTable) clocks = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
	struct rd_process *process;
	struct job_rank *rank;

	job_for_each_rank(rank, job) {
		process = rank->process;
		g_hash_table_add(ranks, process);
		g_hash_table_insert(clocks, (void *)process->source, &process->clock);
		g_hash_table_insert(clocks, (void *)process->source->boot, &process->clock);
	}
	rd_for_each(process, job->rec->processes) {
		const struct rd_clock *clock = g_hash_table_lookup(clocks, process->source) ?:
					       g_hash_table_lookup(clocks, process->source->boot);

		if (clock && !g_hash_table_contains(ranks, process))
			process->clock = *clock;
	}
}

/* The first rank keeps the place on the time line that its wall clock gave it. */
static void fit_all(struct job *job, bool apply)
{
	const struct job_rank *first = (void *)job->ranks->data;
	int64_t place_ns = first->process->clock.offset_ns;
	uint64_t worst_ns = 0, second_ns = 0;
	struct rd_clock anchor, clock;
	struct job_rank *rank;

	fit(first, &anchor);
	job_for_each_rank(rank, job) {
		uint64_t error_ns = fit(rank, &clock);

		second_ns = MAX(second_ns, MIN(worst_ns, error_ns));
		worst_ns = MAX(worst_ns, error_ns);
		clock.offset_ns -= anchor.offset_ns;
		job->clock.max_offset_ns = MAX(job->clock.max_offset_ns,
					       (uint64_t)llabs(clock.offset_ns));
		job->clock.max_drift = MAX(job->clock.max_drift, fabs(clock.drift));
		if (apply && !__builtin_add_overflow(clock.offset_ns, place_ns, &clock.offset_ns))
			rank->process->clock = clock;
	}
	job->clock.error_ns = worst_ns + second_ns;
	if (apply)
		share_with_other_processes(job);
}

void job_find_clocks(struct job *job, bool apply)
{
	const struct job_rank *first = (void *)job->ranks->data;
	unsigned int fewest = job->ambiguous ? 0 : 2;
	struct job_rank *rank;
	bool one_node = true;

	job_for_each_rank(rank, job) {
		load_offsets(job, rank);
		fewest = MIN(fewest, rank->nr_offsets);
		one_node &= rank->process->source->boot == first->process->source->boot &&
			    (rank->process->watch || job->ranks->len == 1);
	}
	if (!fewest) {
		job->clock.state = one_node ? JOB_CLOCK_SHARED : JOB_CLOCK_WALL;
		return;
	}
	fit_all(job, apply);
	job->clock.state = fewest == 2 || !job->clock.error_ns ? JOB_CLOCK_MEASURED :
								 JOB_CLOCK_START_ONLY;
}

char *job_describe_clock(const struct job *job)
{
	const struct job_clock *clock = &job->clock;

	if (clock->state == JOB_CLOCK_WALL)
		return g_strdup("Clocks were not measured: the ranks' times agree only as well as their wall clocks.");
	if (clock->state == JOB_CLOCK_START_ONLY)
		return g_strdup_printf("Clocks agree within %s at the start; the end was not measured, so drift is not corrected.",
				       text_duration(clock->error_ns).s);
	if (!clock->error_ns)
		return g_strdup("All ranks share one clock.");
	return g_strdup_printf("Clocks agree within %s, after correcting offsets of up to %s and drift of up to %.1f ppm.",
			       text_duration(clock->error_ns).s,
			       text_duration(clock->max_offset_ns).s, clock->max_drift * 1e6);
}
