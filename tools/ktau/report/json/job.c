// SPDX-License-Identifier: MIT
/* The job's keys of ktau report --json. */
#include "report/report.h"

static const char *const clock_states[] = {
	[JOB_CLOCK_SHARED] = "shared",
	[JOB_CLOCK_MEASURED] = "measured",
	[JOB_CLOCK_START_ONLY] = "start_only",
	[JOB_CLOCK_WALL] = "unmeasured",
};

static void open_rank(struct json_writer *w, const struct job_rank *rank)
{
	json_put_open(w, NULL, '{');
	json_put_number(w, "rank", rank->number);
	json_put_string(w, "host", rank->host);
}

/* @delays is NULL if they are not known. */
static void put_delays(struct json_writer *w, const char *key, const GArray *delays)
{
	if (!delays) {
		json_put_null(w, key);
		return;
	}
	json_put_open(w, key, '[');
	for (unsigned int i = 0; i < delays->len; i++) {
		const struct job_delay *delay = &g_array_index(delays, struct job_delay, i);

		open_rank(w, delay->rank);
		json_put_string(w, "cause", delay->cause);
		json_put_string(w, "culprit", delay->culprit);
		json_put_number(w, "delay_ns", delay->delay_ns);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_late_ranks(struct json_writer *w, const struct job_collective *collective)
{
	const struct job_late_rank *last;

	json_put_open(w, "last", '[');
	rd_for_each(last, collective->late_ranks) {
		open_rank(w, last->rank);
		json_put_number(w, "times", rd_round(last->times));
		json_put_number_if(w, "kernel_ns", last->rank->thread->watch,
				   rd_round(last->kernel_ns));
		json_put_number(w, "own_ns", rd_round(last->own_ns));
		json_put_number(w, "waiting_ns", rd_round(last->waiting_ns));
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_collectives(struct json_writer *w, const struct job *job)
{
	const struct job_collective *collective;

	json_put_open(w, "collectives", '[');
	rd_for_each(collective, job->collectives) {
		json_put_open(w, NULL, '{');
		json_put_string(w, "name", collective->name);
		json_put_number(w, "calls", rd_round(collective->calls));
		json_put_number(w, "late_ns", rd_round(collective->late_ns));
		put_late_ranks(w, collective);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_spread(struct json_writer *w, const char *key, const struct job_spread *spread)
{
	json_put_open(w, key, '{');
	json_put_number(w, "min_ns", spread->min_ns);
	json_put_number(w, "mean_ns", rd_round(spread->mean_ns));
	json_put_number(w, "max_ns", spread->max_ns);
	json_put_number(w, "max_rank", spread->max_rank);
	json_put_close(w, '}');
}

static void put_causes(struct json_writer *w, const struct job *job,
		       const struct job_spread *causes)
{
	if (!json_put_open_if(w, "causes", job->nr_with_kernel, '{'))
		return;
	for (int i = 0; i < JOB_CAUSES; i++) {
		if (causes[i].max_ns)
			put_spread(w, job_cause_names[i], &causes[i]);
	}
	json_put_close(w, '}');
}

static void put_regions(struct json_writer *w, const struct job *job)
{
	const struct job_region *region;

	json_put_open(w, "regions", '[');
	rd_for_each(region, job->regions) {
		json_put_open(w, NULL, '{');
		json_put_string(w, "name", region->name);
		json_put_boolean(w, "root", region->root);
		put_spread(w, "incl", &region->incl);
		put_causes(w, job, region->causes);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_clock(struct json_writer *w, const struct job_clock *clock)
{
	bool known = clock->state != JOB_CLOCK_WALL;

	json_put_open(w, "clock", '{');
	json_put_string(w, "state", clock_states[clock->state]);
	json_put_number_if(w, "error_ns", known, clock->error_ns);
	json_put_number_if(w, "max_offset_ns", known, clock->max_offset_ns);
	if (known && clock->state != JOB_CLOCK_START_ONLY)
		json_put_double(w, "max_drift_ppm", clock->max_drift * 1e6);
	else
		json_put_null(w, "max_drift_ppm");
	json_put_close(w, '}');
}

void report_json_job(struct json_writer *w, const struct job *job)
{
	bool has_noise = job && job->nr_analysed && job->nr_with_kernel;

	put_delays(w, "stragglers", has_noise ? job->stragglers : NULL);
	if (!job) {
		json_put_null(w, "job");
		return;
	}
	json_put_open(w, "job", '{');
	json_put_number(w, "ranks", job->ranks->len);
	json_put_number(w, "hosts", job->nr_hosts);
	json_put_number_if(w, "size", job->size, job->size);
	json_put_number(w, "analysed_ranks", job->nr_analysed);
	json_put_number(w, "span_ns", job->span_ns);
	json_put_boolean(w, "sampled", job->sampled);
	put_clock(w, &job->clock);
	json_put_number_if(w, "noise_ns", has_noise, job->noise_ns);
	put_delays(w, "noise", has_noise ? job->noise : NULL);
	put_delays(w, "imbalance", job->nr_analysed ? job->imbalance : NULL);
	json_put_number_if(w, "uneven_ns", job->nr_analysed, job->uneven_ns);
	put_collectives(w, job);
	put_causes(w, job, job->causes);
	put_regions(w, job);
	json_put_close(w, '}');
}
