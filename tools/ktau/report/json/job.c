// SPDX-License-Identifier: MIT
/* The job's keys of ktau report --json. */
#include "sections.h"

static const char *const clock_states[] = {
	[JOB_CLOCK_SHARED] = "shared",
	[JOB_CLOCK_MEASURED] = "measured",
	[JOB_CLOCK_START_ONLY] = "start_only",
	[JOB_CLOCK_WALL] = "unmeasured",
};

static struct json_object *rank_object(const struct job_rank *rank)
{
	struct json_object *object = json_object_new_object();

	json_out_add_number(object, "rank", rank->number);
	json_out_add_string(object, "host", rank->host);
	return object;
}

static struct json_object *delays(const GArray *list)
{
	struct json_object *array = json_object_new_array();

	for (unsigned int i = 0; i < list->len; i++) {
		const struct job_delay *delay = &g_array_index(list, struct job_delay, i);
		struct json_object *object = rank_object(delay->rank);

		json_out_add_string(object, "cause", delay->cause);
		json_out_add_string(object, "culprit", delay->culprit);
		json_out_add_number(object, "delay_ns", delay->delay_ns);
		json_object_array_add(array, object);
	}
	return array;
}

static struct json_object *latecomers(const struct job_collective *collective)
{
	struct json_object *array = json_object_new_array();
	const struct job_latecomer *last;

	rd_for_each(last, collective->latecomers) {
		struct json_object *object = rank_object(last->rank);

		json_out_add_number(object, "times", job_whole(last->times));
		json_out_add(object, "kernel_ns", last->rank->thread->watch ?
			     json_object_new_uint64(job_whole(last->kernel_ns)) : NULL);
		json_out_add_number(object, "own_ns", job_whole(last->own_ns));
		json_out_add_number(object, "waiting_ns", job_whole(last->waiting_ns));
		json_object_array_add(array, object);
	}
	return array;
}

static struct json_object *collectives(const struct job *job)
{
	struct json_object *array = json_object_new_array();
	const struct job_collective *collective;

	rd_for_each(collective, job->collectives) {
		struct json_object *object = json_object_new_object();

		json_out_add_string(object, "name", collective->name);
		json_out_add_number(object, "calls", job_whole(collective->calls));
		json_out_add_number(object, "late_ns", job_whole(collective->late_ns));
		json_out_add(object, "last", latecomers(collective));
		json_object_array_add(array, object);
	}
	return array;
}

static struct json_object *spread(const struct job_spread *figure)
{
	struct json_object *object = json_object_new_object();

	json_out_add_number(object, "min_ns", figure->min_ns);
	json_out_add_number(object, "mean_ns", job_whole(figure->mean_ns));
	json_out_add_number(object, "max_ns", figure->max_ns);
	json_out_add_number(object, "max_rank", figure->max_rank);
	return object;
}

static struct json_object *causes(const struct job *job, const struct job_spread *figures)
{
	struct json_object *object = job->nr_with_kernel ? json_object_new_object() : NULL;

	for (int i = 0; object && i < JOB_CAUSES; i++)
		if (figures[i].max_ns)
			json_out_add(object, job_cause_names[i], spread(&figures[i]));
	return object;
}

static struct json_object *regions(const struct job *job)
{
	struct json_object *array = json_object_new_array();
	const struct job_region *region;

	rd_for_each(region, job->regions) {
		struct json_object *object = json_object_new_object();

		json_out_add_string(object, "name", region->name);
		json_out_add(object, "root", json_object_new_boolean(region->root));
		json_out_add(object, "incl", spread(&region->incl));
		json_out_add(object, "causes", causes(job, region->causes));
		json_object_array_add(array, object);
	}
	return array;
}

static struct json_object *clock_object(const struct job_clock *clock)
{
	struct json_object *object = json_object_new_object();
	bool known = clock->state != JOB_CLOCK_WALL;

	json_out_add_string(object, "state", clock_states[clock->state]);
	json_out_add(object, "error_ns", known ? json_object_new_uint64(clock->error_ns) : NULL);
	json_out_add(object, "max_offset_ns",
		     known ? json_object_new_uint64(clock->max_offset_ns) : NULL);
	json_out_add(object, "max_drift_ppm", known && clock->state != JOB_CLOCK_START_ONLY ?
		     json_object_new_double(clock->max_drift * 1e6) : NULL);
	return object;
}

void job_add_json(struct json_object *outer, const struct job *job)
{
	bool has_noise = job && job->nr_analysed && job->nr_with_kernel;
	struct json_object *object = job ? json_object_new_object() : NULL;

	json_out_add(outer, "stragglers", has_noise ? delays(job->stragglers) : NULL);
	json_out_add(outer, "job", object);
	if (!job)
		return;

	json_out_add_number(object, "ranks", job->ranks->len);
	json_out_add_number(object, "hosts", job->nr_hosts);
	json_out_add(object, "size", job->size ? json_object_new_uint64(job->size) : NULL);
	json_out_add_number(object, "analysed_ranks", job->nr_analysed);
	json_out_add_number(object, "span_ns", job->span_ns);
	json_out_add(object, "sampled", json_object_new_boolean(job->sampled));
	json_out_add(object, "clock", clock_object(&job->clock));
	json_out_add(object, "noise_ns", has_noise ? json_object_new_uint64(job->noise_ns) : NULL);
	json_out_add(object, "noise", has_noise ? delays(job->noise) : NULL);
	json_out_add(object, "imbalance", job->nr_analysed ? delays(job->imbalance) : NULL);
	json_out_add(object, "collectives", collectives(job));
	json_out_add(object, "causes", causes(job, job->causes));
	json_out_add(object, "regions", regions(job));
}
