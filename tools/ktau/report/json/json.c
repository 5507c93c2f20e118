// SPDX-License-Identifier: MIT
/* ktau report --json. Threads are printed one at a time. */
#include <math.h>

#include "analysis/analysis.h"
#include "analysis/cause.h"
#include "analysis/cost.h"
#include "analysis/findings.h"
#include "parts.h"

static void put_readings(struct json_writer *w, const char *key, bool known,
			 const struct rd_usage *usage, unsigned int kinds)
{
	const struct rd_row *row;

	if (!json_put_open_if(w, key, known, '{'))
		return;
	rd_usage_for_each(row, usage) {
		if (kinds & RD_KIND(row->cell->kind))
			json_put_reading(w, row->cell->name, row->calls, row->incl_ns,
					 row->excl_ns);
	}
	json_put_close(w, '}');
}

static void put_culprit(struct json_writer *w, const struct rd_row *row)
{
	const struct rd_cell *cell = row->cell;

	json_put_open(w, NULL, '{');
	json_put_string(w, "event", cell->event->name);
	report_json_culprit(w, cell);
	json_put_number(w, "calls", row->calls);
	json_put_number(w, "excl_ns", row->excl_ns);
	json_put_close(w, '}');
}

static void put_culprits(struct json_writer *w, bool known, const struct rd_usage *usage)
{
	if (!json_put_open_if(w, "culprits", known, '['))
		return;
	if (rd_usage_culprit(usage, NULL)) {
		g_autoptr(GPtrArray) rows = rd_usage_ranked(usage, RD_KIND(RD_CULPRIT));
		const struct rd_row *row;

		rd_for_each(row, rows)
			put_culprit(w, row);
	}
	json_put_close(w, ']');
}

void report_json_usage(struct json_writer *w, bool known, const struct rd_usage *usage)
{
	put_readings(w, "events", known, usage, RD_EVENTS);
	put_readings(w, "sums", known, usage, RD_KIND(RD_SUM));
	put_culprits(w, known, usage);
	report_json_waits(w, known, usage);
}

static void put_call(struct json_writer *w, const struct rd_call *call, GString *words)
{
	struct cause cause = cause_find(call);

	cause_append(g_string_truncate(words, 0), call, &cause);
	json_put_open(w, NULL, '{');
	json_put_number(w, "index", call->index);
	json_put_number(w, "start_ns", rd_time(call->thread->process, call->start_ns));
	json_put_number(w, "incl_ns", call->incl_ns);
	put_readings(w, "events", call->thread->watch, &call->usage, RD_EVENTS);
	json_put_string(w, "cause", cause.event ? cause.event->name : NULL);
	json_put_string(w, "culprit", cause.culprit ? cause.culprit->name : NULL);
	json_put_string(w, "mostly", cause.event ? words->str : NULL);
	if (call->syscall)
		json_put_string(w, "name", call->syscall->name);
	else
		put_culprits(w, call->thread->watch, &call->usage);
	report_json_waits(w, call->thread->watch, &call->usage);
	json_put_close(w, '}');
}

static void put_calls(struct json_writer *w, const char *key, const struct rd_call *calls,
		      uint32_t count)
{
	g_autoptr(GString) words = g_string_new(NULL);

	json_put_open(w, key, '[');
	for (uint32_t i = 0; i < count; i++)
		put_call(w, &calls[i], words);
	json_put_close(w, ']');
}

static void put_latency(struct json_writer *w, const struct rd_region *region)
{
	if (!region->latency.count) {
		json_put_null(w, "latency");
		return;
	}
	json_put_open(w, "latency", '{');
	json_put_number(w, "min_ns", region->latency.min_ns);
	json_put_number(w, "median_ns", rd_region_percentile(region, 50));
	json_put_number(w, "p99_ns", rd_region_percentile(region, 99));
	json_put_number(w, "max_ns", region->latency.max_ns);
	json_put_close(w, '}');
}

static void put_region(struct json_writer *w, const struct rd_thread *thread,
		       const struct rd_region *region)
{
	json_put_open(w, NULL, '{');
	json_put_string(w, "name", region->name);
	json_put_number(w, "calls", region->calls);
	json_put_number(w, "incl_ns", region->incl_ns);
	json_put_number(w, "excl_ns", region->excl_ns);
	report_json_usage(w, thread->watch, &region->usage);
	put_readings(w, "self_events", thread->watch, &region->self, RD_EVENTS);
	report_json_samples(w, thread, &region->self);
	put_latency(w, region);
	put_calls(w, "slowest", region->slowest, region->nr_slowest);
	json_put_string(w, "group", region->detail.group);
	json_put_string(w, "file", region->detail.file);
	json_put_number_if(w, "line", region->detail.line, region->detail.line);
	json_put_boolean(w, "throttled", region->throttled);
	json_put_number(w, "skipped_calls", region->skipped);
	json_put_close(w, '}');
}

static void put_paths(struct json_writer *w, const struct rd_profile *p)
{
	json_put_open(w, "paths", '[');
	for (const struct rd_node *node = p->nodes; node < p->nodes + p->nr_nodes; node++) {
		json_put_open(w, NULL, '{');
		json_put_number_if(w, "parent", node->parent, (node->parent ?: node) - p->nodes);
		json_put_string(w, "name", node->region->name);
		json_put_number(w, "calls", node->calls);
		json_put_number(w, "incl_ns", node->incl_ns);
		json_put_number(w, "excl_ns", node->self_ns);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void open_figures(struct json_writer *w, const struct rd_value *value)
{
	json_put_open(w, NULL, '{');
	json_put_number(w, "count", value->count);
	json_put_real(w, "min", value->min);
	json_put_real(w, "max", value->max);
	json_put_real(w, "sum", value->sum);
	json_put_real(w, "mean", value->sum / value->count);
	json_put_real(w, "stddev", sqrt(value->deviance / value->count));
}

static void put_value(struct json_writer *w, const struct rd_value *whole)
{
	json_put_key(w, whole->name);
	open_figures(w, whole);
	json_put_boolean(w, "monotonic", whole->monotonic);
	json_put_open(w, "by_region", '[');
	for (const struct rd_value *part = whole->next; part; part = part->next) {
		g_autofree char *path = summary_path(part->node);

		open_figures(w, part);
		json_put_string(w, "path", path);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
	json_put_close(w, '}');
}

static void put_values(struct json_writer *w, const struct rd_profile *p)
{
	json_put_open(w, "values", '{');
	for (uint32_t i = 0; i < p->nr_values; i++) {
		if (!p->values[i].node)
			put_value(w, &p->values[i]);
	}
	json_put_close(w, '}');
}

static void put_marks(struct json_writer *w, const struct rd_profile *p)
{
	json_put_open(w, "marks", '[');
	for (uint32_t i = 0; i < p->nr_marks; i++) {
		const struct rd_mark *mark = &p->marks[i];

		json_put_open(w, NULL, '{');
		json_put_string(w, "text", mark->text);
		json_put_string(w, "file", *mark->file ? mark->file : NULL);
		json_put_number_if(w, "line", mark->line, mark->line);
		json_put_number(w, "count", mark->count);
		json_put_number(w, "first_ns", rd_time(p->thread->process, mark->first_ns));
		json_put_number(w, "last_ns", rd_time(p->thread->process, mark->last_ns));
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_messages(struct json_writer *w, const struct rd_profile *p)
{
	json_put_open(w, "messages", '[');
	for (uint32_t i = 0; i < p->nr_traffic; i++) {
		const struct rec_traffic *traffic = &p->traffic[i];

		json_put_open(w, NULL, '{');
		json_put_string(w, "kind", rec_message_kind_name(traffic->kind));
		json_put_signed(w, "peer", traffic->peer);
		json_put_number(w, "count", traffic->count);
		json_put_number(w, "bytes", traffic->bytes);
		json_put_number(w, "min_bytes", traffic->min_bytes);
		json_put_number(w, "max_bytes", traffic->max_bytes);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_metadata(struct json_writer *w, const struct rd_process *process)
{
	g_autoptr(GArray) all = rd_metadata_load(process);

	json_put_open(w, "metadata", '{');
	for (uint32_t i = 0; i < all->len; i++) {
		json_put_key(w, g_array_index(all, struct rd_metadata, i).key);
		json_put_string(w, NULL, g_array_index(all, struct rd_metadata, i).text);
	}
	json_put_close(w, '}');
}

static void put_identity(struct json_writer *w, const struct rd_thread *thread)
{
	const struct rd_process *process = thread->process;

	json_put_number(w, "id", thread->index);
	json_put_string(w, "host", process->source->host);
	json_put_number_if(w, "rank", process->rank >= 0, process->rank);
	json_put_number(w, "pid", process->pid);
	json_put_number(w, "tid", thread->tid);
	json_put_string(w, "comm", thread->comm);
	report_json_command(w, process);
	json_put_boolean(w, "continues", thread->continues);
	if (json_put_open_if(w, "summed", thread->summed, '{')) {
		json_put_number(w, "threads", thread->summed->nr_threads);
		json_put_number(w, "processes", thread->summed->nr_processes);
		json_put_close(w, '}');
	}
	json_put_string(w, "cgroup", thread->cgroup);
	json_put_string(w, "run", process->source->run->name);
	json_put_number(w, "start_ns", rd_time(process, thread->start_ns));
	json_put_number(w, "end_ns", rd_time(process, thread->end_ns));
	json_put_string(w, "no_kernel", thread->watch ? NULL : process->source->no_kernel);
	json_put_number(w, "switched_off", process->switched_off);
	put_metadata(w, process);
}

static void put_thread(struct json_writer *w, const struct report *r,
		       const struct rd_thread *thread, struct processes *processes, struct cost *cost)
{
	struct rd_profile *p = rd_profile_load(r->rec, thread);

	json_put_line(w, true);
	json_put_open(w, NULL, '{');
	put_identity(w, thread);
	json_put_number(w, "cost_ns", p->cost_ns);
	json_put_number_if(w, "idle_ns", thread->has_waits, p->idle_ns);
	json_put_open(w, "regions", '[');
	for (uint32_t i = 0; i < p->nr_regions; i++) {
		if (!i || report_wants(r, p->regions[i].name))
			put_region(w, thread, &p->regions[i]);
	}
	json_put_close(w, ']');
	put_paths(w, p);
	put_calls(w, "longest_syscalls", p->syscalls, p->nr_syscalls);
	report_json_syscall_latencies(w, p);
	put_calls(w, "stalls", p->stalls, p->nr_stalls);
	put_values(w, p);
	put_marks(w, p);
	put_messages(w, p);
	json_put_close(w, '}');
	processes_add(processes, p);
	cost_add(cost, p);
	rd_profile_free(p);
}

void report_json_finding(struct json_writer *w, const struct finding *finding)
{
	json_put_string(w, "kind", finding_kind_name(finding->kind));
	json_put_number(w, "ns", finding->ns);
	json_put_string(w, "object", finding->object);
	if (json_put_open_if(w, "where", finding->where, '{')) {
		report_json_frame(w, finding->where);
		json_put_close(w, '}');
	}
	json_put_string(w, "text", finding->text);
}

static void put_findings(struct json_writer *w, const GPtrArray *findings)
{
	const struct finding *finding;

	json_put_open(w, "findings", '[');
	rd_for_each(finding, findings) {
		json_put_open(w, NULL, '{');
		report_json_finding(w, finding);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_unwrapped(struct json_writer *w, struct rd_recording *rec)
{
	g_autoptr(GArray) all = job_find_unwrapped(rec);

	json_put_open(w, "unwrapped_mpi", '[');
	for (unsigned int i = 0; i < all->len; i++) {
		const struct job_unwrapped *unwrapped = &g_array_index(all, struct job_unwrapped, i);

		json_put_open(w, NULL, '{');
		json_put_string(w, "library", unwrapped->mpi.library);
		json_put_string(w, "reason", job_unwrapped_reason(unwrapped));
		json_put_number(w, "processes", unwrapped->nr_processes);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_unwrapped_programs(struct json_writer *w, const struct rd_recording *rec)
{
	json_put_open(w, "unwrapped_programs", '[');
	for (unsigned int i = 0; i < rec->unwrapped->len; i++) {
		const struct rd_unwrapped *u = &g_array_index(rec->unwrapped, struct rd_unwrapped, i);

		json_put_open(w, NULL, '{');
		json_put_string(w, "program", u->program);
		json_put_string(w, "reason", u->reason);
		json_put_number(w, "count", u->count);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

void report_json_lost(struct json_writer *w, const struct rd_recording *rec)
{
	json_put_open(w, "lost", '{');
	for (unsigned int i = 0; i < rec->lost->len; i++) {
		const struct rd_loss *loss = &g_array_index(rec->lost, struct rd_loss, i);

		json_put_key(w, loss->cause);
		json_put_number(w, NULL, loss->count);
	}
	json_put_close(w, '}');
}

static void put_recording(struct json_writer *w, const struct rd_recording *rec)
{
	const struct rd_cell *gone;
	const struct rd_run *run;
	const char *problem, *note;

	json_put_boolean(w, "complete", rec->complete);
	json_put_open(w, "problems", '[');
	rd_for_each(problem, rec->problems)
		json_put_string(w, NULL, problem);
	json_put_close(w, ']');

	json_put_open(w, "notes", '[');
	rd_for_each(note, rec->notes)
		json_put_string(w, NULL, note);
	json_put_close(w, ']');

	report_json_lost(w, rec);

	json_put_open(w, "gone", '[');
	rd_for_each(gone, rec->gone)
		json_put_string(w, NULL, gone->name);
	json_put_close(w, ']');

	json_put_open(w, "runs", '[');
	rd_for_each(run, rec->runs)
		json_put_string(w, NULL, run->directory);
	json_put_close(w, ']');
}

void report_json(const struct report *r)
{
	struct json_writer *w = json_begin(r->out);
	struct rd_count count = rd_count(r->threads);
	struct processes *processes = processes_new(r->rec);
	const struct rd_thread *thread;
	struct cost cost = {};

	put_findings(w, r->findings);
	report_json_episodes(w, r->episodes);
	json_put_number(w, "nr_threads", count.threads);
	json_put_number(w, "nr_processes", count.processes);
	json_put_open(w, "threads", '[');
	rd_for_each(thread, r->threads)
		put_thread(w, r, thread, processes, &cost);
	json_put_line(w, false);
	json_put_close(w, ']');
	cost_finish(&cost, r->rec);
	json_put_number(w, "cost_ns", cost.ns);

	report_json_intervals(w, r);
	processes_finish(processes);
	report_json_processes(w, processes);
	processes_free(processes);
	report_json_io(w, r);
	report_json_job(w, r->job);
	report_json_openmp(w, r);
	put_unwrapped(w, r->rec);
	put_unwrapped_programs(w, r->rec);
	/* This comes last, because each of the steps above may still find damage. */
	put_recording(w, r->rec);
	json_end(w);
}
