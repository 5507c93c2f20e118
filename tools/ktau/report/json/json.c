// SPDX-License-Identifier: MIT
/* ktau report --json. Threads are printed one at a time. */
#include <math.h>

#include "analysis/cause.h"
#include "analysis/unwrapped.h"
#include "sections.h"
#include "util/json_writer.h"

static void put_number_if(struct json_stream *s, const char *key, bool known, uint64_t number)
{
	if (known)
		json_put_number(s, key, number);
	else
		json_put_null(s, key);
}

/* Without kernel data it is null, and so not open. */
static bool open_kernel(struct json_stream *s, const char *key, char bracket,
			const struct rd_thread *thread)
{
	if (thread->watch)
		json_put_open(s, key, bracket);
	else
		json_put_null(s, key);
	return thread->watch;
}

static void put_readings(struct json_stream *s, const char *key, const struct rd_thread *thread,
			 const struct rd_usage *usage, unsigned int kinds)
{
	const struct rd_row *row;

	if (!open_kernel(s, key, '{', thread))
		return;
	rd_usage_for_each(row, usage) {
		if (!(kinds & RD_KIND(row->cell->kind)))
			continue;
		json_put_key(s, row->cell->name);
		json_put_open(s, NULL, '{');
		json_put_number(s, "calls", row->calls);
		json_put_number(s, "incl_ns", row->incl_ns);
		json_put_number(s, "excl_ns", row->excl_ns);
		json_put_close(s, '}');
	}
	json_put_close(s, '}');
}

static void put_culprit(struct json_stream *s, const struct rd_row *row)
{
	const struct rd_cell *cell = row->cell;

	json_put_open(s, NULL, '{');
	json_put_string(s, "event", cell->event->name);
	json_put_string(s, "kind", culprit_kind(cell));
	json_put_string(s, "name", cell->name);
	put_number_if(s, "id", cell->id || cell->culprit == KTAU_CULPRIT_IRQ, cell->id);
	json_put_number(s, "calls", row->calls);
	json_put_number(s, "excl_ns", row->excl_ns);
	json_put_close(s, '}');
}

static void put_culprits(struct json_stream *s, const struct rd_thread *thread,
			 const struct rd_usage *usage)
{
	if (!open_kernel(s, "culprits", '[', thread))
		return;
	if (rd_usage_culprit(usage, NULL)) {
		g_autoptr(GPtrArray) rows = rd_usage_ranked(usage, RD_KIND(RD_CULPRIT));
		const struct rd_row *row;

		rd_for_each(row, rows)
			put_culprit(s, row);
	}
	json_put_close(s, ']');
}

static void put_call(struct json_stream *s, const struct rd_call *call, GString *words)
{
	struct cause cause = cause_find(call);

	cause_append(g_string_truncate(words, 0), call, &cause);
	json_put_open(s, NULL, '{');
	json_put_number(s, "index", call->index);
	json_put_number(s, "start_ns", rd_time(call->thread->process, call->start_ns));
	json_put_number(s, "incl_ns", call->incl_ns);
	put_readings(s, "events", call->thread, &call->usage, RD_EVENTS);
	json_put_string(s, "cause", cause.event ? cause.event->name : NULL);
	json_put_string(s, "culprit", cause.culprit ? cause.culprit->name : NULL);
	json_put_string(s, "mostly", cause.event ? words->str : NULL);
	if (call->syscall)
		json_put_string(s, "name", call->syscall->name);
	else
		put_culprits(s, call->thread, &call->usage);
	json_put_close(s, '}');
}

static void put_calls(struct json_stream *s, const char *key, const struct rd_call *calls,
		      uint32_t count)
{
	g_autoptr(GString) words = g_string_new(NULL);

	json_put_open(s, key, '[');
	for (uint32_t i = 0; i < count; i++)
		put_call(s, &calls[i], words);
	json_put_close(s, ']');
}

static void put_latency(struct json_stream *s, const struct rd_region *region)
{
	if (!region->latency.count) {
		json_put_null(s, "latency");
		return;
	}
	json_put_open(s, "latency", '{');
	json_put_number(s, "min_ns", region->latency.min_ns);
	json_put_number(s, "median_ns", rd_region_percentile(region, 50));
	json_put_number(s, "p99_ns", rd_region_percentile(region, 99));
	json_put_number(s, "max_ns", region->latency.max_ns);
	json_put_close(s, '}');
}

static void put_region(struct json_stream *s, const struct rd_thread *thread,
		       const struct rd_region *region)
{
	json_put_open(s, NULL, '{');
	json_put_string(s, "name", region->name);
	json_put_number(s, "calls", region->calls);
	json_put_number(s, "incl_ns", region->incl_ns);
	json_put_number(s, "excl_ns", region->excl_ns);
	put_readings(s, "events", thread, &region->usage, RD_EVENTS);
	put_readings(s, "self_events", thread, &region->self, RD_EVENTS);
	put_readings(s, "sums", thread, &region->usage, RD_KIND(RD_SUM));
	put_culprits(s, thread, &region->usage);
	put_latency(s, region);
	put_calls(s, "slowest", region->slowest, region->nr_slowest);
	json_put_string(s, "group", region->detail.group);
	json_put_string(s, "file", region->detail.file);
	put_number_if(s, "line", region->detail.line, region->detail.line);
	json_put_boolean(s, "throttled", region->throttled);
	json_put_number(s, "skipped_calls", region->skipped);
	json_put_close(s, '}');
}

static void put_paths(struct json_stream *s, const struct rd_profile *p)
{
	json_put_open(s, "paths", '[');
	for (const struct rd_node *node = p->nodes; node < p->nodes + p->nr_nodes; node++) {
		json_put_open(s, NULL, '{');
		put_number_if(s, "parent", node->parent, (node->parent ?: node) - p->nodes);
		json_put_string(s, "name", node->region->name);
		json_put_number(s, "calls", node->calls);
		json_put_number(s, "incl_ns", node->incl_ns);
		json_put_number(s, "excl_ns", node->self_ns);
		json_put_close(s, '}');
	}
	json_put_close(s, ']');
}

static void open_figures(struct json_stream *s, const struct rd_value *value)
{
	json_put_open(s, NULL, '{');
	json_put_number(s, "count", value->count);
	json_put_real(s, "min", value->min);
	json_put_real(s, "max", value->max);
	json_put_real(s, "sum", value->sum);
	json_put_real(s, "mean", value->sum / value->count);
	json_put_real(s, "stddev", sqrt(value->deviance / value->count));
}

static void put_value(struct json_stream *s, const struct rd_value *whole)
{
	json_put_key(s, whole->name);
	open_figures(s, whole);
	json_put_boolean(s, "monotonic", whole->monotonic);
	json_put_open(s, "by_region", '[');
	for (const struct rd_value *part = whole->next; part; part = part->next) {
		g_autofree char *path = summary_path(part->node);

		open_figures(s, part);
		json_put_string(s, "path", path);
		json_put_close(s, '}');
	}
	json_put_close(s, ']');
	json_put_close(s, '}');
}

static void put_values(struct json_stream *s, const struct rd_profile *p)
{
	json_put_open(s, "values", '{');
	for (uint32_t i = 0; i < p->nr_values; i++) {
		if (!p->values[i].node)
			put_value(s, &p->values[i]);
	}
	json_put_close(s, '}');
}

static void put_marks(struct json_stream *s, const struct rd_profile *p)
{
	json_put_open(s, "marks", '[');
	for (uint32_t i = 0; i < p->nr_marks; i++) {
		const struct rd_mark *mark = &p->marks[i];

		json_put_open(s, NULL, '{');
		json_put_string(s, "text", mark->text);
		json_put_string(s, "file", *mark->file ? mark->file : NULL);
		put_number_if(s, "line", mark->line, mark->line);
		json_put_number(s, "count", mark->count);
		json_put_number(s, "first_ns", rd_time(p->thread->process, mark->first_ns));
		json_put_number(s, "last_ns", rd_time(p->thread->process, mark->last_ns));
		json_put_close(s, '}');
	}
	json_put_close(s, ']');
}

static void put_messages(struct json_stream *s, const struct rd_profile *p)
{
	json_put_open(s, "messages", '[');
	for (uint32_t i = 0; i < p->nr_traffic; i++) {
		const struct rec_traffic *traffic = &p->traffic[i];

		json_put_open(s, NULL, '{');
		json_put_string(s, "kind", rec_message_kind_name(traffic->kind));
		json_put_real(s, "peer", traffic->peer);
		json_put_number(s, "count", traffic->count);
		json_put_number(s, "bytes", traffic->bytes);
		json_put_number(s, "min_bytes", traffic->min_bytes);
		json_put_number(s, "max_bytes", traffic->max_bytes);
		json_put_close(s, '}');
	}
	json_put_close(s, ']');
}

static void put_identity(struct json_stream *s, const struct rd_thread *thread)
{
	const struct rd_process *process = thread->process;

	json_put_number(s, "id", thread->index);
	json_put_string(s, "host", process->source->host);
	put_number_if(s, "rank", process->rank >= 0, process->rank);
	json_put_number(s, "pid", process->pid);
	json_put_number(s, "tid", thread->tid);
	json_put_string(s, "comm", thread->comm);
	json_put_string(s, "run", process->source->run->name);
	json_put_number(s, "start_ns", rd_time(process, thread->start_ns));
	json_put_number(s, "end_ns", rd_time(process, thread->end_ns));
	json_put_string(s, "no_kernel", thread->watch ? NULL : process->source->no_kernel);
	json_put_number(s, "switched_off", process->switched_off);
	json_put_open(s, "metadata", '{');
	for (uint32_t i = 0; i < process->nr_metadata; i++) {
		json_put_key(s, process->metadata[i].key);
		json_put_string(s, NULL, process->metadata[i].text);
	}
	json_put_close(s, '}');
}

static void put_thread(struct json_stream *s, const struct report *r,
		       const struct rd_thread *thread)
{
	struct rd_profile *p = rd_profile_load(r->rec, thread);

	json_put_line(s, true);
	json_put_open(s, NULL, '{');
	put_identity(s, thread);
	json_put_number(s, "cost_ns", p->cost_ns);
	json_put_open(s, "regions", '[');
	for (uint32_t i = 0; i < p->nr_regions; i++) {
		if (!i || report_wants(r, p->regions[i].name))
			put_region(s, thread, &p->regions[i]);
	}
	json_put_close(s, ']');
	put_paths(s, p);
	put_calls(s, "longest_syscalls", p->syscalls, p->nr_syscalls);
	put_values(s, p);
	put_marks(s, p);
	put_messages(s, p);
	json_put_close(s, '}');
	rd_profile_free(p);
}

static void put_unwrapped(struct json_stream *s, struct rd_recording *rec)
{
	g_autoptr(GArray) all = job_find_unwrapped(rec);

	json_put_open(s, "unwrapped_mpi", '[');
	for (unsigned int i = 0; i < all->len; i++) {
		const struct job_unwrapped *unwrapped = &g_array_index(all, struct job_unwrapped, i);

		json_put_open(s, NULL, '{');
		json_put_string(s, "library", unwrapped->mpi.library);
		json_put_string(s, "reason", job_unwrapped_reason(unwrapped));
		json_put_number(s, "processes", unwrapped->nr_processes);
		json_put_close(s, '}');
	}
	json_put_close(s, ']');
}

static void put_recording(struct json_stream *s, const struct rd_recording *rec)
{
	const struct rd_cell *gone;
	const struct rd_run *run;
	const char *problem;

	json_put_boolean(s, "complete", rec->complete);
	json_put_open(s, "problems", '[');
	rd_for_each(problem, rec->problems)
		json_put_string(s, NULL, problem);
	json_put_close(s, ']');

	json_put_open(s, "lost", '{');
	for (unsigned int i = 0; i < rec->lost->len; i++) {
		const struct rd_loss *loss = &g_array_index(rec->lost, struct rd_loss, i);

		json_put_key(s, loss->cause);
		json_put_number(s, NULL, loss->count);
	}
	json_put_close(s, '}');

	json_put_open(s, "gone", '[');
	rd_for_each(gone, rec->gone)
		json_put_string(s, NULL, gone->name);
	json_put_close(s, ']');

	json_put_open(s, "runs", '[');
	rd_for_each(run, rec->runs)
		json_put_string(s, NULL, run->directory);
	json_put_close(s, ']');
}

void report_json(const struct report *r)
{
	g_autofree struct json_stream *s = g_new0(struct json_stream, 1);
	struct json_object *analyses = json_object_new_object();
	const struct rd_thread *thread;

	s->out = r->out;
	json_put_open(s, NULL, '{');
	json_put_number(s, "version", JSON_OUT_VERSION);
	json_put_open(s, "threads", '[');
	rd_for_each(thread, r->threads)
		put_thread(s, r, thread);
	json_put_line(s, false);
	json_put_close(s, ']');

	json_out_add(analyses, "io", report_io_json(r));
	job_add_json(analyses, r->job);
	json_put_members(s, analyses);
	put_unwrapped(s, r->rec);
	/* Last, because any reading may still find damage. */
	put_recording(s, r->rec);
	json_put_close(s, '}');
	json_put_line(s, false);
	json_flush(s);
}
