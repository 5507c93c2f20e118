// SPDX-License-Identifier: MIT
/* ktau report --json. Threads are printed one at a time. */
#include <math.h>

#include "io.h"
#include "job/job.h"
#include "json_rows.h"
#include "print.h"

static struct json_object *real(double number)
{
	if (!isfinite(number))
		return NULL;
	if (number == floor(number) && fabs(number) < 0x1p53)
		return json_object_new_int64(number);
	return json_object_new_double(number);
}

static struct json_object *add_array(struct json_object *object, const char *key)
{
	struct json_object *array = json_object_new_array_ext(1);

	json_out_add(object, key, array);
	return array;
}

static struct json_object *append_object(struct json_object *array)
{
	struct json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

static struct json_object *latency(const struct rd_region *region)
{
	struct json_object *object = region->latency.count ? json_object_new_object() : NULL;

	if (object) {
		json_out_add_number(object, "min_ns", region->latency.min_ns);
		json_out_add_number(object, "median_ns", rd_region_percentile(region, 50));
		json_out_add_number(object, "p99_ns", rd_region_percentile(region, 99));
		json_out_add_number(object, "max_ns", region->latency.max_ns);
	}
	return object;
}

static void add_region(struct json_object *object, const struct rd_thread *thread,
		       const struct rd_region *region)
{
	json_out_add_string(object, "name", region->name);
	json_out_add_number(object, "calls", region->calls);
	json_out_add_number(object, "incl_ns", region->incl_ns);
	json_out_add_number(object, "excl_ns", region->excl_ns);
	json_out_add(object, "events", json_readings(thread, &region->usage, RD_EVENTS));
	json_out_add(object, "self_events", json_readings(thread, &region->self, RD_EVENTS));
	json_out_add(object, "sums", json_readings(thread, &region->usage, RD_KIND(RD_SUM)));
	json_out_add(object, "culprits", json_culprits(thread, &region->usage));
	json_out_add(object, "latency", latency(region));
	json_out_add(object, "slowest", json_calls(region->slowest, region->nr_slowest));
	json_out_add_string(object, "group", region->detail.group);
	json_out_add_string(object, "file", region->detail.file);
	json_out_add(object, "line", region->detail.line ? real(region->detail.line) : NULL);
	json_out_add(object, "throttled", json_object_new_boolean(region->throttled));
	json_out_add_number(object, "skipped_calls", region->skipped);
}

static void add_paths(struct json_object *array, const struct rd_profile *p)
{
	for (const struct rd_node *node = p->nodes; node < p->nodes + p->nr_nodes; node++) {
		struct json_object *object = append_object(array);

		json_out_add(object, "parent", node->parent ? real(node->parent - p->nodes) : NULL);
		json_out_add_string(object, "name", node->region->name);
		json_out_add_number(object, "calls", node->calls);
		json_out_add_number(object, "incl_ns", node->incl_ns);
		json_out_add_number(object, "excl_ns", node->self_ns);
	}
}

static void add_figures(struct json_object *object, const struct rd_value *value)
{
	json_out_add_number(object, "count", value->count);
	json_out_add(object, "min", real(value->min));
	json_out_add(object, "max", real(value->max));
	json_out_add(object, "sum", real(value->sum));
	json_out_add(object, "mean", real(value->sum / value->count));
	json_out_add(object, "stddev", real(sqrt(value->deviance / value->count)));
}

static void put(void *object)
{
	json_object_put(object);
}

/* A value of the whole thread comes before its parts. */
static struct json_object *values(const struct rd_profile *p)
{
	g_autoptr(GHashTable) parts = g_hash_table_new_full(NULL, NULL, NULL, put);
	struct json_object *all = json_object_new_object();

	for (uint32_t i = 0; i < p->nr_values; i++) {
		const struct rd_value *value = &p->values[i];
		struct json_object *object = json_object_new_object();

		add_figures(object, value);
		if (value->node) {
			g_autofree char *path = summary_path(value->node);

			json_out_add_string(object, "path", path);
			json_object_array_add(g_hash_table_lookup(parts, value->name), object);
			continue;
		}
		json_out_add(object, "monotonic", json_object_new_boolean(value->monotonic));
		g_hash_table_insert(parts, (void *)value->name,
				    json_object_get(add_array(object, "by_region")));
		json_out_add(all, value->name, object);
	}
	return all;
}

static void add_marks(struct json_object *array, const struct rd_profile *p)
{
	for (uint32_t i = 0; i < p->nr_marks; i++) {
		struct json_object *object = append_object(array);
		const struct rd_mark *mark = &p->marks[i];

		json_out_add_string(object, "text", mark->text);
		json_out_add_string(object, "file", *mark->file ? mark->file : NULL);
		json_out_add(object, "line", mark->line ? real(mark->line) : NULL);
		json_out_add_number(object, "count", mark->count);
		json_out_add_number(object, "first_ns",
				    rd_time(p->thread->process, mark->first_ns));
		json_out_add_number(object, "last_ns", rd_time(p->thread->process, mark->last_ns));
	}
}

static void add_messages(struct json_object *array, const struct rd_profile *p)
{
	for (uint32_t i = 0; i < p->nr_traffic; i++) {
		struct json_object *object = append_object(array);
		const struct rec_traffic *traffic = &p->traffic[i];

		json_out_add_string(object, "kind", report_message_kinds[traffic->kind]);
		json_out_add(object, "peer", real(traffic->peer));
		json_out_add_number(object, "count", traffic->count);
		json_out_add_number(object, "bytes", traffic->bytes);
		json_out_add_number(object, "min_bytes", traffic->min_bytes);
		json_out_add_number(object, "max_bytes", traffic->max_bytes);
	}
}

static void add_identity(struct json_object *object, const struct rd_thread *thread)
{
	const struct rd_process *process = thread->process;
	struct json_object *metadata = json_object_new_object();

	json_out_add_number(object, "id", thread->index);
	json_out_add_string(object, "host", process->source->host);
	json_out_add(object, "rank", process->rank < 0 ? NULL : real(process->rank));
	json_out_add_number(object, "pid", process->pid);
	json_out_add_number(object, "tid", thread->tid);
	json_out_add_string(object, "comm", thread->comm);
	json_out_add_string(object, "run", process->source->run->name);
	json_out_add_number(object, "start_ns", rd_time(process, thread->start_ns));
	json_out_add_number(object, "end_ns", rd_time(process, thread->end_ns));
	json_out_add_string(object, "no_kernel", thread->watch ? NULL : process->source->no_kernel);
	json_out_add_number(object, "switched_off", process->switched_off);
	for (uint32_t i = 0; i < process->nr_metadata; i++)
		json_out_add_string(metadata, process->metadata[i].key, process->metadata[i].text);
	json_out_add(object, "metadata", metadata);
}

static struct json_object *thread_object(const struct report *r, const struct rd_thread *thread)
{
	struct json_object *object = json_object_new_object(), *regions;
	struct rd_profile *p = rd_profile_load(r->rec, thread);

	add_identity(object, thread);
	json_out_add_number(object, "cost_ns", p->cost_ns);
	regions = add_array(object, "regions");
	for (uint32_t i = 0; i < p->nr_regions; i++) {
		if (!i || report_wants(r, p->regions[i].name))
			add_region(append_object(regions), thread, &p->regions[i]);
	}
	add_paths(add_array(object, "paths"), p);
	json_out_add(object, "longest_syscalls", json_calls(p->syscalls, p->nr_syscalls));
	json_out_add(object, "values", values(p));
	add_marks(add_array(object, "marks"), p);
	add_messages(add_array(object, "messages"), p);
	rd_profile_free(p);
	return object;
}

/* These come last, because reading the threads may still find damage. */
static struct json_object *run_keys(const struct report *r)
{
	struct json_object *object = json_object_new_object(), *lost = json_object_new_object();
	struct json_object *array;
	const struct rd_cell *gone;
	const struct rd_run *run;
	const char *problem;

	json_out_add(object, "io", report_io_json(r));
	json_out_add(object, "complete", json_object_new_boolean(r->rec->complete));
	array = add_array(object, "problems");
	rd_for_each(problem, r->rec->problems)
		json_object_array_add(array, json_out_string(problem));
	for (unsigned int i = 0; i < r->rec->lost->len; i++) {
		const struct rd_loss *loss = &g_array_index(r->rec->lost, struct rd_loss, i);

		json_out_add_number(lost, loss->cause, loss->count);
	}
	json_out_add(object, "lost", lost);
	array = add_array(object, "gone");
	rd_for_each(gone, r->rec->gone)
		json_object_array_add(array, json_out_string(gone->name));
	array = add_array(object, "runs");
	rd_for_each(run, r->rec->runs)
		json_object_array_add(array, json_out_string(run->directory));
	job_add_json(object, r->job);
	return object;
}

void report_json(const struct report *r)
{
	const struct rd_thread *thread;
	struct json_object *rest;
	const char *separator = "";

	fprintf(r->out, "{\"version\":%d,\"threads\":[", JSON_OUT_VERSION);
	rd_for_each(thread, r->threads) {
		fprintf(r->out, "%s\n", separator);
		json_out_print(r->out, thread_object(r, thread));
		separator = ",";
	}
	rest = run_keys(r);
	fprintf(r->out, "\n],%s\n",
		json_object_to_json_string_ext(rest, JSON_C_TO_STRING_NOSLASHESCAPE) + 1);
	json_object_put(rest);
}
